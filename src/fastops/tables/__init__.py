"""The parts of a HashTable: keys that resolve lookups to rows, and values that give those rows."""

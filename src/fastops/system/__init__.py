"""Everything that asks the operating system, or guards against what it does to a process."""

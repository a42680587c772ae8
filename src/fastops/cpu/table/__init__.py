"""Building a table's index, and finding integers and strings in it."""

"""What a kernel returns. Of the statuses of a call's tiles, the highest counts."""

DONE, BAD_DATA, NO_MEMORY = range(3)

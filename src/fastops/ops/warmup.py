"""warmup."""

from fastops.dispatch import backends


def warmup() -> None:
    """Compile every CPU kernel into the disk cache, so that no later call has to.

    >>> import fastops as fo
    >>> fo.warmup()

    With a cold cache this takes about a minute. ``python -m fastops warmup`` does the same with
    a progress line.

    Raises
    ------
    OSError
        If a kernel is missing from the cache and cannot be saved.
    """
    for _ in backends.cpu().cache_all():
        pass

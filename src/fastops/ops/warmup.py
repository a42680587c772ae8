"""warmup."""

from fastops import backends


def warmup() -> None:
    """Compile every CPU kernel into the disk cache, so that no later call has to.

    >>> import fastops as fo
    >>> fo.warmup()

    With a cold cache this takes about a minute. ``python -m fastops warmup`` does the same with
    a progress line.
    """
    for _ in backends.cpu().load_all():
        pass

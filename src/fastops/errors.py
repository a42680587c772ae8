"""The exceptions that fastops defines."""


class BackendError(RuntimeError):
    """The requested back end cannot run this call. The message says how to mend that."""

    __module__ = "fastops"


class BadDataError(Exception):
    """A kernel met data that it must refuse. The operator turns this into a public error."""

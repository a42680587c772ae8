"""Why a container cannot be used."""


class RefusalError(Exception):
    """Becomes a `kind` of error, whose message has the operator and the argument in front."""

    def __init__(self, kind: type[Exception], predicate: str) -> None:
        self.kind, self.predicate = kind, predicate

    def about(self, operator: str, name: str) -> Exception:
        space = "" if self.predicate.startswith("[") else " "
        return self.kind(f"{operator}: {name}{space}{self.predicate}")

"""What HashTable and MutableHashTable share."""

from collections.abc import Callable
from types import GenericAlias
from typing import Any, Self

from fastops.dispatch import transfers


def read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


class Table:
    """How both kinds of table are pickled, with a subclass's attributes."""

    _OWN_FIELDS: tuple[str, ...]
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    contains: Callable[..., Any]
    _stored: Callable[..., tuple[Any, Any]]

    @classmethod
    def _restore(cls, keys: Any, values: Any) -> Self:
        """Pickles of subclasses name this, since their own `__init__` may take anything."""
        table = cls.__new__(cls)
        cls._base().__init__(table, keys, values)
        return table

    def _attributes(self) -> Any:
        """The state that a subclass or a user added."""
        state = self.__getstate__()
        fields, slots = state if type(state) is tuple and len(state) == 2 else (state, None)
        if type(fields) is not dict or not fields.keys() & self._OWN_FIELDS:
            return state
        fields = {name: value for name, value in fields.items() if name not in self._OWN_FIELDS}
        if slots is not None:
            return fields, slots
        return fields if fields or hasattr(self, "__setstate__") else None

    @classmethod
    def _base(cls) -> Any:
        return next(base for base in cls.__mro__ if Table in base.__bases__)

    def __reduce__(self) -> tuple[Any, ...]:
        make = type(self) if type(self) is self._base() else self._restore
        return make, self._stored(), self._attributes()

    def __contains__(self, key: Any) -> bool:
        hit = transfers.on_host(self.contains(key))
        if hit.shape:
            raise TypeError(f"`in` takes one key, not an array of shape {hit.shape}; use contains")
        return bool(hit)

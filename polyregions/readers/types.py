"""Tables that choose by type, among libraries that may not be loaded."""

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

Entry = TypeVar("Entry")

# Overriding these changes how a model is made or shown, and not what it decides.
HARMLESS = (
    "fit",
    "_fit",
    "partial_fit",
    "score",
    "get_",
    "set_",
    "_repr",
    "__sklearn",
    "_more_tags",
    "__init",
    "__repr",
    "inverse_transform",
    "sparsify",
    "densify",
    "staged_",
)
PROBABILITIES = frozenset({"predict_proba", "predict_log_proba", "_predict_proba_lr"})


class ByType(Generic[Entry]):
    """Keys are a module and the names of some of its classes: "sklearn.svm: SVC NuSVC". Semicolons join such keys."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.by_name: dict[str, list[tuple[str, Entry]]] = {}
        for key, entry in entries.items():
            for module, names in (part.split(":") for part in key.split(";")):
                for name in names.split():
                    self.by_name.setdefault(name, []).append((module.strip(), entry))
        self._nearest: Callable[[type], tuple[type, Entry] | None] = functools.lru_cache(256)(self._search)

    def _search(self, kind: type) -> tuple[type, Entry] | None:
        for base in kind.__mro__:
            for module, entry in self.by_name.get(base.__name__, ()):
                if getattr(sys.modules.get(module), base.__name__, None) is base:
                    return base, entry
        return None

    def get(self, value: Any) -> Entry | None:
        """The entry of the nearest class that the value is an instance of."""
        found = self._nearest(type(value))
        return found[1] if found else None

    def unchanged(self, value: Any, unused: frozenset[str] = PROBABILITIES) -> Entry | None:
        """The same, but None if a subclass or the instance replaces a method of that class, other than the unused."""
        if (found := self._nearest(type(value))) is None:
            return None
        methods, overridden = _methods(found[0]), _overridden(type(value), found[0])
        return None if (overridden | (methods & vars(value).keys())) - unused else found[1]


@functools.cache
def _methods(base: type) -> frozenset[str]:
    members = (item for owner in base.__mro__[:-1] for item in vars(owner).items())
    names = (name for name, member in members if hasattr(member, "__get__") and not name.startswith(HARMLESS))
    return frozenset(names) - {"__dict__", "__weakref__", "__getstate__", "__setstate__"}


def _overridden(subclass: type, base: type) -> frozenset[str]:
    before = subclass.__mro__[: subclass.__mro__.index(base)]
    return frozenset(name for owner in before for name in vars(owner)) & _methods(base)

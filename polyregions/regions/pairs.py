"""Pairs of classes, and lines by pair."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, Set, ValuesView
from typing import Any

import numpy as np
import shapely

from ..basics.arrays import Array, Ints
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Pair, abridged

NO_LINE = shapely.LineString()


class Pairs(Set[Pair]):
    """A read-only set of pairs of labels. Either order of a pair is in it."""

    def __init__(self, classes: Classes, first: Ints, second: Ints) -> None:
        self._classes, self._first, self._second = classes, first, second
        keys = np.minimum(first, second).astype(np.int64) * len(classes) + np.maximum(first, second)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    @classmethod
    def _from_iterable(cls, pairs: Iterable[Any]) -> set[Any]:
        return set(pairs)

    def _find(self, pair: Any) -> int | None:
        first, second = sorted(self._classes.pair(pair))
        key = first * len(self._classes) + second
        place = self._keys.searchsorted(key)
        return self._order[place] if place < len(self._keys) and self._keys[place] == key else None

    def __contains__(self, pair: object) -> bool:
        try:
            return self._find(pair) is not None
        except KeyError:
            return False

    def __iter__(self) -> Iterator[Pair]:
        return zip(self._classes.take(self._first).tolist(), self._classes.take(self._second).tolist())

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"<{len(self):,} pairs: {abridged(self) or 'none'}>"


class GeometryByPair(Mapping[Pair, Any]):
    """A read-only mapping over the pairs that have a line. Either order looks up; other pairs give an empty line."""

    def __init__(self, classes: Classes, first: Ints, second: Ints, geometries: Array) -> None:
        self._pairs, self._geometries = Pairs(classes, first, second), geometries

    def __getitem__(self, pair: Pair) -> Any:
        place = self._pairs._find(pair)
        return NO_LINE if place is None else self._geometries[place]

    def __contains__(self, pair: object) -> bool:
        return pair in self._pairs

    def get(self, pair: Pair, default: Any = None) -> Any:
        return self[pair] if pair in self else default

    @collector_paused()
    def items(self) -> ItemsView[Pair, Any]:
        return dict(zip(self, self._geometries)).items()

    def values(self) -> ValuesView[Any]:
        return dict(enumerate(self._geometries)).values()

    def __iter__(self) -> Iterator[Pair]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __repr__(self) -> str:
        return f"<lines of the pairs: {abridged(self) or 'none'}>"

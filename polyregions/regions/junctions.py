"""The points where three or more regions meet."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..basics.arrays import Floats, Ints
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Label, abridged
from ..geometry.partition import split_runs


class Junction(NamedTuple):
    point: shapely.Point
    labels: tuple[Label, ...]


class Junctions(Sequence[Junction]):
    """A sequence of ``(point, labels)``, made on demand. ``.coordinates`` has all the points as an (n, 2) array."""

    def __init__(self, classes: Classes, coordinates: Floats, members: Ints, starts: Ints) -> None:
        self.coordinates = coordinates
        self.coordinates.flags.writeable = False
        self._classes, self._members, self._starts = classes, members, starts

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        members = self._members[self._starts[place] : self._starts[place + 1]]
        return Junction(shapely.points(self.coordinates[place]), tuple(self._classes.take(members).tolist()))

    @collector_paused()
    def __iter__(self) -> Iterator[Junction]:
        labels = tuple(self._classes.take(self._members).tolist())
        groups = split_runs(labels, self._starts)
        return iter(list(map(Junction, np.asarray(shapely.points(self.coordinates)), groups)))

    def __len__(self) -> int:
        return len(self.coordinates)

    def __repr__(self) -> str:
        return f"[{abridged(self[:5], 4, len(self))}]"

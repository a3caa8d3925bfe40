"""One class's region in the whole input space."""

from functools import cached_property
from typing import Any

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.classes import Label
from ..lines.lines import sum_text, term_specs
from .solids import Solid

MOST_ROWS, MOST_TERMS = 12, 8  # that are printed


class Polyhedron:
    """One class's region: the inputs within the bounds where ``A @ x <= b``. It prints as those inequalities.

    Attributes
    ----------
    label
    is_empty : bool
        Whether the class wins nowhere. It then has the one row ``0 <= -1``.
    """

    def __init__(self, whole: Any, index: int) -> None:
        """`whole` is the `Polyhedra` that it belongs to."""
        self._whole, self._index, self._row = whole, index, whole._row(index)
        self.label, self.is_empty = whole._classes.labels[index], self._row is None

    @cached_property
    def _neighbours(self) -> Ints:
        return np.zeros(0, int) if self._row is None else self._whole._neighbours(self._index, self._row)

    @property
    def neighbours(self) -> tuple[Label, ...]:
        """The label beyond each row, in class order."""
        return tuple(self._whole._classes.take(self._neighbours).tolist())

    @property
    def A(self) -> Floats:
        """A row for each neighbour, in raw units: its weights less this class's."""
        weight = self._whole._weight
        return np.zeros((1, weight.shape[1])) if self.is_empty else weight[self._neighbours] - weight[self._index]

    @property
    def b(self) -> Floats:
        """This class's bias less each neighbour's."""
        bias = self._whole._bias
        return -np.ones(1) if self.is_empty else bias[self._index] - bias[self._neighbours]

    @property
    def point(self) -> Floats | None:
        """An input well inside, or None if the region is empty."""
        return None if self._row is None else self._whole._input(self._row, self._row)

    @property
    def vertices(self) -> Floats:
        """With shape (vertices, features). It needs bounds on all features, of which there may be three."""
        solid = self._solid
        return np.zeros((0, len(self._whole.bounds))) if solid is None else solid.vertices()

    @property
    def volume(self) -> float:
        """Or the area or length, for two features or one. It needs what `vertices` needs."""
        return 0.0 if self._solid is None else self._solid.volume()

    @cached_property
    def _solid(self) -> Solid | None:
        bounds = self._whole.bounds
        if len(bounds) > 3 or not np.isfinite(bounds).all():
            raise ValueError(
                "Vertices and volumes need three features or fewer, with finite bounds on each, but there are "
                f"{len(bounds):,} features and {np.isfinite(bounds).all(axis=1).sum():,} have such bounds."
            )
        return None if self.is_empty else Solid(self.A, self.b, bounds.T)

    def __format__(self, spec: str) -> str:
        if self.is_empty:
            return f"{self.label!r} wins nowhere"
        whole, shown = self._whole, self._neighbours[:MOST_ROWS]
        within = " within the bounds" if np.isfinite(whole.bounds).any() else ""
        rows = [f"{self.label!r} wins{within} where" if len(shown) else f"{self.label!r} wins everywhere{within}"]
        for other in shown:
            terms = whole._weight[other] - whole._weight[self._index]
            used = np.flatnonzero(terms)
            factors, constant = terms[used[:MOST_TERMS]], whole._bias[self._index] - whole._bias[other]
            specs = term_specs([*factors, constant], spec)
            text = sum_text(factors, [f"*{whole.features[place]}" for place in used[:MOST_TERMS]], specs)
            text += f" + ... ({len(used):,} terms)" * (len(used) > MOST_TERMS)
            level = sum_text([constant], [""], specs[-1:])
            rows.append(f"  {text} <= {level}  (against {whole._classes.labels[other]!r})")
        if more := len(self._neighbours) - len(shown):
            rows.append(f"  and {more:,} more")
        return "\n".join(rows)

    def __repr__(self) -> str:
        return format(self)

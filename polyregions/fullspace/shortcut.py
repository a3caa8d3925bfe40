"""The check of the book's shortcut, in a window or in the whole input space."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.classes import Label, abridged
from ..lines.lines import cycle
from ..lines.shortcut import MOST_ROWS, Findings, check_window
from ..regions.pairs import Pairs
from ..regions.regions import Layer
from .polyhedra import Polyhedra, polyhedra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SpaceReport(Findings):
    """What the cyclic lines get right and wrong in the whole input space, or within bounds.

    Attributes
    ----------
    polyhedra : Polyhedra
    missed, complete, order
        As in a window.
    real, phantom : set of pairs
        The pairs of the cycle that share a facet, and those that are a boundary nowhere.
    """

    def __init__(self, regions: Polyhedra) -> None:
        classes, pairs = regions._classes, regions.pairs
        super().__init__(classes, pairs._first, pairs._second)
        first, second = (indices[int(len(classes) == 2) :] for indices in cycle(len(classes)))
        is_real = np.isin(second, self._found[1])
        self.polyhedra = regions
        self.real, self.phantom = (Pairs(classes, first[kept], second[kept]) for kept in (is_real, ~is_real))

    def plot(self, *, ax: "Axes | None" = None, colors: Any = None, names: Any = None, legend: Layer = True) -> "Axes":
        """Draw which classes touch, with the real, phantom and missed pairs told apart, and return the Axes.

        Returns
        -------
        matplotlib Axes

        Raises
        ------
        ValueError
            If `colors` or `names` has the wrong length, or if the Axes are polar or 3D.
        """
        from ..plot.touching import draw_report

        return draw_report(self, ax, colors, names, legend)

    def __repr__(self) -> str:
        regions = self.polyhedra
        where = "Within the bounds" if np.isfinite(regions.bounds).any() else "In the whole space"
        rows = self._summary(f"{where}, the")
        if self.phantom:
            rows.append(f"  no boundary anywhere: {abridged(self.phantom, MOST_ROWS)}")
        if losers := [label for label in regions.classes if label not in regions]:
            rows.append(f"  never win: {abridged(losers, MOST_ROWS)}")
        if not self.complete:
            cure = f"it is complete in the order {abridged(self.order, MOST_ROWS)}" if self.order else ""
            rows.append(f"  {cure or 'no order of the classes makes it complete'}")
        return "\n".join(rows)


def check_shortcut(
    model: Any,
    window: Any = None,
    *,
    bounds: Any = None,
    like: Any = None,
    labels: Iterable[Label] | None = None,
    threshold: float | None = None,
) -> Any:
    """Compare the book's cyclic lines with the true boundaries, in a window or in the whole input space.

    >>> compass = [[1, 0], [-1, 0], [0, 1], [0, -1]], [0, 0, 0, 0]
    >>> check_shortcut(compass)
    In the whole space, the shortcut is incomplete for these 4 classes: it finds 2 of 4 boundaries.
      missed: (0, 2), (1, 3)
      no boundary anywhere: (0, 1), (2, 3)
      it is complete in the order 0, 2, 1, 3
    >>> check_shortcut(compass, ((-1, 1), (-1, 1)))
    The shortcut is incomplete for these 4 classes: it finds 2 of 4 boundaries.
      missed: (0, 2), (1, 3)
      phantom: 50% of the line (3, 0)
      phantom: 100% of the line (0, 1)
      phantom: 50% of the line (1, 2)
      phantom: 100% of the line (2, 3)

    Parameters
    ----------
    model, window, labels, threshold
        As for `decision_regions`.
    bounds, like
        As for `polyhedra`, in place of a window.

    Returns
    -------
    A report with ``.missed``, ``.complete``, ``.order``, ``.real``, ``.phantom`` and ``.plot()``.

    Raises
    ------
    NotExactError
        If the model is not linear.
    """
    if window is None:
        return SpaceReport(polyhedra(model, bounds=bounds, like=like, labels=labels, threshold=threshold))
    if bounds is not None or like is not None:
        raise ValueError("bounds= and like= are for the whole input space. Pass them or a window, but not both.")
    return check_window(model, window, labels, threshold)

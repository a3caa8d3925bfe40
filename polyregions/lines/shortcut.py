"""Where the book's shortcut holds, and where it does not."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from ..basics.arrays import Array, Floats, Ints
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Label, Pair, abridged
from ..geometry.box import Box, grain
from ..geometry.partition import gather, run_starts
from ..readers.view import View
from ..regions.decide import verified_linear_partition
from ..regions.pairs import GeometryByPair
from ..regions.regions import MOST_SHOWN_UNASKED, Layer, Regions
from ..space.window import as_slice
from .clipping import SLACK
from .lines import PairwiseLines, cycle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 10


class Findings:
    """What the cycle finds and misses of the pairs that touch, each of which comes with its lower class first."""

    def __init__(self, classes: Classes, lower: Ints, higher: Ints) -> None:
        wraps = (higher - lower == len(classes) - 1) & (len(classes) > 2)
        self._classes, self._is_found = classes, (higher - lower == 1) | wraps
        self._found = np.where(wraps, higher, lower)[self._is_found], np.where(wraps, lower, higher)[self._is_found]
        with collector_paused():
            missed = (classes.take(side[~self._is_found]).tolist() for side in (lower, higher))
            self.missed: list[Pair] = list(zip(*missed))
        self.complete = not self.missed
        order = np.arange(len(classes)) if self.complete else _order_around(len(classes), lower, higher)
        self.order: list[Label] | None = None if order is None else classes.take(order).tolist()

    def _summary(self, opening: str) -> list[str]:
        found, missed = len(self._found[0]), len(self.missed)
        verdict = f"{opening} shortcut is {'complete' if self.complete else 'incomplete'}"
        rows = [
            f"{verdict} for these {len(self._classes):,} classes: it finds {found:,} of {found + missed:,} boundaries."
        ]
        return rows + [f"  missed: {abridged(self.missed, MOST_ROWS)}"] * bool(missed)


def _order_around(count: int, lower: Ints, higher: Ints) -> Ints | None:
    """The winners always hang together, so a cycle holds their pairs only if they form a chain, or a ring of all."""
    degrees = np.bincount(np.append(lower, higher), minlength=count)
    if degrees.max() > 2 or (1 not in degrees and 0 in degrees):
        return None
    beside: list[list[int]] = [[] for _ in range(count)]
    for one, other in zip(lower.tolist(), higher.tolist()):
        beside[one].append(other)
        beside[other].append(one)
    order = [int((degrees == 1).argmax())]
    for _ in range(np.count_nonzero(degrees) - 1):
        order.append(min(each for each in beside[order[-1]] if each not in order[-2:]))
    return np.append(order, np.flatnonzero(degrees == 0))


class ShortcutReport(Findings):
    """What the cyclic lines get right and wrong in a window.

    Attributes
    ----------
    regions : Regions
    missed : list of pairs
        The pairs that touch and are not in the cycle.
    complete : bool
        Whether none is missed.
    order : list of labels, or None
        An order of the classes whose cycle misses nothing, if there is one.
    real, phantom : mapping from cyclic pair to shapely lines
        The part of the pair's line in the window that is a boundary, and the part that is not.
    """

    @collector_paused()
    def __init__(self, lines: PairwiseLines, regions: Regions) -> None:
        classes, count = lines.classes, len(lines.classes)
        lower, higher, boundaries = regions._partition.boundaries()
        super().__init__(classes, lower, higher)
        (first, second), in_cycle = self._found, self._is_found
        self.regions = regions
        self.real = GeometryByPair(classes, first, second, boundaries[in_cycle])

        real = np.full(count, None)
        real[second] = boundaries[in_cycle]
        first, second = (indices[int(count == 2) :] for indices in cycle(count))  # two classes have one line, twice
        found, phantoms = _remainders(lines.coefficients(first, second), real[second], regions._plane.box)
        self.phantom = GeometryByPair(classes, first[found], second[found], phantoms)

    def plot(
        self,
        X: Any = None,
        y: Any = None,
        *,
        ax: "Axes | None" = None,
        colors: Any = None,
        names: Any = None,
        legend: Layer = True,
    ) -> "Axes":
        """Draw the regions, with the real, phantom and missed parts told apart. Options are as for `Regions.plot`.

        Returns
        -------
        matplotlib Axes

        Raises
        ------
        ValueError
            As `Regions.plot` does.
        """
        from ..plot.shortcut import draw_report

        return draw_report(self, X, y, ax, colors, names, legend)

    def _repr_png_(self) -> bytes | None:
        from ..plot.picture import as_png

        return as_png(self.plot) if len(self.regions) <= MOST_SHOWN_UNASKED else None

    def __repr__(self) -> str:
        rows = self._summary("The")
        for (pair, phantom), _ in zip(self.phantom.items(), range(MOST_ROWS)):
            share = phantom.length / (phantom.length + self.real[pair].length)
            rows.append(f"  phantom: {share:.0%} of the line {pair!r}")
        if len(self.phantom) > MOST_ROWS:
            rows.append(f"  and {len(self.phantom) - MOST_ROWS:,} more lines with a phantom")
        return "\n".join(rows)


def check_window(model: Any, window: Any, labels: Iterable[Label] | None, threshold: float | None) -> ShortcutReport:
    view = View(model, as_slice(window), labels, threshold)
    planes = view.linear_form()
    regions = Regions(verified_linear_partition(view, planes), view.model.classes, view.plane)
    return ShortcutReport(PairwiseLines(planes.rows, view), regions)


def _remainders(lines: Floats, boundaries: Array, box: Box) -> tuple[Ints, Array]:
    """The lines of which something is left in the box without their boundary, and those one or two pieces."""
    unit = np.array(grain(box))
    ends = _chords(lines, box)
    rows = np.arange(len(lines))
    # Order the chord's ends and the boundary's along the axis that the line follows more closely.
    axis = np.nan_to_num(abs(ends[:, 1] - ends[:, 0]) / unit).argmax(axis=1)
    backwards = ends[rows, 0, axis] > ends[rows, 1, axis]
    ends[backwards] = ends[backwards, ::-1]
    corners = shapely.bounds(boundaries).reshape(-1, 2, 2)
    falls = np.sign(lines[:, 0]) * np.sign(lines[:, 1]) > 0
    corners[rows[falls], :, 1 - axis[falls]] = corners[rows[falls], ::-1, 1 - axis[falls]]
    corners = np.where(np.isnan(corners), ends[:, 1:], corners)

    pieces = np.stack([ends[:, 0], corners[:, 0], corners[:, 1], ends[:, 1]], axis=1).reshape(-1, 2, 2, 2)
    lengths = pieces[rows, :, 1, axis] - pieces[rows, :, 0, axis]
    line, piece = np.nonzero(lengths > SLACK * unit[axis, None])
    starts = run_starts(line)
    return line[starts[:-1]], gather(shapely.linestrings(pieces[line, piece]), starts, shapely.multilinestrings)


def _chords(lines: Floats, box: Box) -> Floats:
    """The two ends of each line in the box, or NaN."""
    limits = np.reshape(box, (2, 2))
    rows = np.arange(len(lines))
    with np.errstate(all="ignore"):
        solved = (abs(lines[:, :2]) * np.ptp(limits, axis=1)).argmax(axis=1)  # the axis that is safer to solve for
        free = 1 - solved
        slope, offset = (
            (-lines[rows, free] / lines[rows, solved])[:, None],
            (-lines[:, 2] / lines[rows, solved])[:, None],
        )
        reached = slope * limits[free] + offset
        held = np.clip(reached, limits[solved, :1], limits[solved, 1:])
        along = np.where(held == reached, limits[free], (held - offset) / slope)
    ends = np.empty((len(lines), 2, 2))
    ends[rows, :, free], ends[rows, :, solved] = along, held
    ends[~((reached.max(axis=1) >= limits[solved, 0]) & (reached.min(axis=1) <= limits[solved, 1]))] = np.nan
    return ends

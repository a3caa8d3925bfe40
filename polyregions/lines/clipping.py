"""Lines clipped to where their pairs win."""

from collections.abc import Mapping

import numpy as np
import shapely

from ..basics.arrays import Bools, Floats, Ints
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Pair
from ..geometry.box import FRAME, Box, grain
from ..geometry.partition import gather, run_positions, run_starts
from ..regions.pairs import GeometryByPair
from ..regions.regions import Regions
from .lines import Line, PairwiseLines

SLACK = 16  # grains by which rounding and repair may have moved a vertex off its line


@collector_paused()
def clip_lines(lines: Mapping[Pair, Line], regions: Regions) -> GeometryByPair:
    """The part of each line that has one of its pair's two regions on each side.

    >>> import polyregions as pr
    >>> model = [[-1, 0], [0, 0], [1, 0]], [0, 0, 0]
    >>> clipped = clip_lines(pr.cyclic_lines(model), pr.decision_regions(model, ((-1, 1), (-1, 1))))
    >>> list(clipped), clipped[2, 0].length, clipped[0, 1].is_empty
    ([(2, 0)], 2.0, True)

    Returns
    -------
    mapping from pair of labels to shapely lines
        Like ``Regions.boundaries``, it iterates over the pairs that keep something of their line.

    Raises
    ------
    ValueError
        If the regions are traced, since those only come close to the lines.
    KeyError
        If a pair names a class that the regions do not have.
    """
    if not (isinstance(lines, Mapping) and isinstance(regions, Regions)):
        raise TypeError("Expected the lines and then the regions: clip_lines(pairwise_lines(model), regions).")
    if not regions.exact:
        raise ValueError("Traced boundaries only come close to the lines. Compute the regions with exact=True.")
    classes, edges = regions._classes, regions._partition.edges()
    inner = np.flatnonzero(edges.right != FRAME)
    keys = edges.right[inner].astype(np.int64) * len(classes) + edges.left[inner]
    order = np.argsort(keys, kind="stable")
    inner, keys = inner[order], keys[order]
    if isinstance(lines, PairwiseLines):  # of its N(N-1)/2 lines, only those of pairs that touch are worth computing
        first, second = np.divmod(keys[run_starts(keys)[:-1]], len(classes))
        coefficients = lines.coefficients(*(lines.classes.indices_of(classes, each) for each in (first, second)))
    else:
        first, second, coefficients = _listed(lines, classes)

    # A rounded line misses the rounded edge that it made, so take the pair's edges and keep those that are on the line.
    wanted = np.minimum(first, second) * len(classes) + np.maximum(first, second)
    runs = np.stack([keys.searchsorted(wanted), keys.searchsorted(wanted, "right")], axis=1).ravel()
    places, starts = run_positions(runs, np.arange(0, len(runs), 2))
    line, ends = np.arange(len(wanted)).repeat(np.diff(starts)), edges.take(inner[places]).segments()
    kept = _are_on(coefficients.take(line, axis=0), ends, regions._plane.box)
    starts = run_starts(line[kept])
    found = line[kept][starts[:-1]]
    clipped = gather(shapely.linestrings(ends.compress(kept, axis=0)), starts, shapely.multilinestrings)
    return GeometryByPair(classes, first[found], second[found], clipped)


def _listed(lines: Mapping[Pair, Line], classes: Classes) -> tuple[Ints, Ints, Floats]:
    """Each pair's two indices and its line. The cycle of two classes has a line twice, which counts once."""
    indices = np.array([classes.pair(pair) for pair in lines], np.int64).reshape(-1, 2)
    once = np.sort(np.unique(np.sort(indices) @ [len(classes), 1], return_index=True)[1])
    coefficients = np.array([(line.a, line.b, line.c) for line in lines.values()], float).reshape(-1, 3)
    return indices[once, 0], indices[once, 1], coefficients[once]


def _are_on(lines: Floats, ends: Floats, box: Box) -> Bools:
    with np.errstate(all="ignore"):  # equal weights make no line, and give NaN here
        a, b, c = lines.T / np.maximum(abs(lines[:, 0]), abs(lines[:, 1]))
        along_x, along_y = grain(box)
        tail, head = (abs(a * ends[:, end, 0] + b * ends[:, end, 1] + c) for end in range(2))
        return np.maximum(tail, head) <= SLACK * (abs(a) * along_x + abs(b) * along_y)

"""Lines clipped with shapely to where their pairs win: the general method in its readable form."""

from collections.abc import Mapping

import numpy as np
import shapely

from ..basics.arrays import Bools, Floats
from ..basics.classes import Pair
from ..geometry.box import Box, grain
from ..geometry.partition import gather, run_starts
from ..regions.pairs import GeometryByPair
from ..regions.regions import Regions
from .lines import Line, PairwiseLines

SLACK = 16  # grains by which rounding and repair may have moved a vertex off its line


def clip_lines(lines: Mapping[Pair, Line], regions: Regions) -> GeometryByPair:
    """The part of each line that has one of its pair's two regions on each side.

    >>> import polyregions as pr
    >>> model = [[-1, 0], [0, 0], [1, 0]], [0, 0, 0]
    >>> clipped = clip_lines(pr.cyclic_lines(model), pr.decision_regions(model, ((-1, 1), (-1, 1))))
    >>> list(clipped), clipped[2, 0].length, clipped[0, 1].is_empty
    ([(2, 0)], 2.0, True)

    Like ``Regions.boundaries``, the result iterates over the pairs that keep something of their line.
    """
    if not (isinstance(lines, Mapping) and isinstance(regions, Regions)):
        raise TypeError("Expected the lines and then the regions: clip_lines(pairwise_lines(model), regions).")
    if not regions.exact:
        raise ValueError("Traced boundaries only come close to the lines. Compute the regions with exact=True.")
    # Of N(N-1)/2 lines, only those of pairs that touch are worth computing.
    pairs = list(regions.boundaries if isinstance(lines, PairwiseLines) else lines)
    indices = np.array([regions._classes.pair(pair) for pair in pairs], int).reshape(-1, 2)
    once = np.sort(
        np.unique(np.sort(indices), axis=0, return_index=True)[1]
    )  # the cycle of two classes has a line twice
    pairs, (first, second) = [pairs[place] for place in once], indices[once].T
    if isinstance(lines, PairwiseLines):
        coefficients = lines.coefficients(*np.array([lines.classes.pair(pair) for pair in pairs], int).reshape(-1, 2).T)
    else:
        coefficients = np.array([(lines[pair].a, lines[pair].b, lines[pair].c) for pair in pairs]).reshape(-1, 3)

    # A rounded line misses the rounded edge that it made, so take what the regions share and keep what is on the line.
    sides = np.array([(regions[one], regions[other]) for one, other in pairs], object).reshape(-1, 2)
    shared = shapely.intersection(sides[:, 0], sides[:, 1])
    pieces, line = shapely.get_parts(shared, return_index=True)
    points, piece = shapely.get_coordinates(pieces, return_index=True)
    is_off = np.bincount(piece, ~_is_on(coefficients[line[piece]], points, regions._plane.box), len(pieces)) > 0
    kept = (shapely.length(pieces) > 0) & ~is_off
    starts = run_starts(line[kept])
    found, clipped = line[kept][starts[:-1]], gather(pieces[kept], starts, shapely.multilinestrings)
    return GeometryByPair(regions._classes, first[found], second[found], clipped)


def _is_on(lines: Floats, points: Floats, box: Box) -> Bools:
    with np.errstate(all="ignore"):  # equal weights make no line, and give NaN here
        a, b, c = (lines / abs(lines[:, :2]).max(axis=1, keepdims=True)).T
        along_x, along_y = grain(box)
        return abs(a * points[:, 0] + b * points[:, 1] + c) <= SLACK * (abs(a) * along_x + abs(b) * along_y)

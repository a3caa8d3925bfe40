"""Lines clipped with shapely to where their pairs win: the general method in its readable form."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from .arrays import Floats
from .classes import Pair
from .geometry.box import grain
from .lines import Line, PairwiseLines
from .pairs import GeometryByPair
from .regions import Regions
from .window import Window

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
    pairs = _neighbours(regions) if isinstance(lines, PairwiseLines) else list(lines)
    indices = np.array([regions._classes.pair(pair) for pair in pairs], int).reshape(-1, 2)
    clipped = np.empty(len(pairs), object)
    clipped[:] = [_clip(lines[pair], regions[pair[0]], regions[pair[1]], regions.window) for pair in pairs]
    kept = ~shapely.is_empty(clipped)
    return GeometryByPair(regions._classes, indices[kept, 0], indices[kept, 1], clipped[kept])


def _neighbours(regions: Regions) -> list[Pair]:
    """Of N(N-1)/2 pairs, only those whose regions meet are worth clipping."""
    first, second = shapely.STRtree(regions.polygons).query(regions.polygons, predicate="intersects").tolist()
    return [(regions.winners[i], regions.winners[j]) for i, j in sorted(zip(first, second)) if i < j]


def _clip(line: Line, first: Any, second: Any, window: Window) -> Any:
    # A rounded line misses the rounded edge it made, so take what the regions share and keep what is on the line.
    shared = shapely.get_parts(first.intersection(second))
    pieces = [piece for piece in shared if piece.length and _is_on(line, shapely.get_coordinates(piece), window)]
    return shapely.line_merge(shapely.MultiLineString(pieces))


def _is_on(line: Line, points: Floats, window: Window) -> bool:
    normal = np.array([line.a, line.b])
    size = abs(normal).max()
    if size == 0:
        return False
    return abs(points @ (normal / size) + line.c / size).max() <= SLACK * abs(normal / size) @ grain(window.box)

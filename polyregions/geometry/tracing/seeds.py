"""Giving each seed its own label, where tracing has not.

That happens where a seed lies on a tie of the model's, or closer to a boundary than the search went. Such a seed gets a
tiny rectangle, which is cut out of whatever lies there.
"""

import numpy as np
import shapely

from ...basics.arrays import Bools, Floats, Ints
from ..assembly import assemble
from ..box import FRAME, Box, grain
from ..partition import Edges, Partition, run_starts

REACH = 2.0**16  # grains from a seed to its rectangle's sides, which is about 1e-8 of the window
LEAST_REACH = 2.0**6
SIDES = np.array([[-0.9173, -0.8291], [0.7717, 0.9791]])  # uneven, so that no line through the seed meets a corner


def with_seeds(partition: Partition, seeds: Floats, labels: Ints, box: Box) -> Partition:
    if not len(seeds):
        return partition
    polygons, unit = partition.polygons(), np.array(grain(box))
    is_right = _are_inside(partition, polygons, seeds, labels, box)
    if is_right.all():
        return partition
    strays, first = np.unique(seeds[~is_right], axis=0, return_index=True)
    # Rectangles keep clear of all other seeds, and so of each other.
    points = shapely.points((np.unique(seeds, axis=0) - box[::2]) / unit)
    pairs, gaps = shapely.STRtree(np.asarray(points)).query_nearest(
        shapely.points((strays - box[::2]) / unit), REACH * 4, return_distance=True, exclusive=True, all_matches=False
    )
    reach = np.full(len(strays), min(REACH, *(np.subtract(box[1::2], box[::2]) / unit / 1000)))
    reach[pairs[0]] = np.minimum(reach[pairs[0]], gaps / 4)
    has_room = reach >= LEAST_REACH
    strays, labels, reach = strays[has_room], labels[~is_right][first][has_room], reach[has_room]
    limits = strays[:, None] + reach[:, None, None] * unit * SIDES

    around = np.full(len(strays), FRAME)
    stray, region = shapely.STRtree(polygons).query(shapely.points(strays), predicate="intersects")
    around[stray] = partition.winners[region]
    return assemble(_stamped(partition.edges(), limits, labels, around))


def _are_inside(partition: Partition, polygons: Floats, seeds: Floats, labels: Ints, box: Box) -> Bools:
    """Whether each seed's region holds it, with room for rounding."""
    shapely.prepare(polygons)
    own = np.append(polygons, [None])[
        np.where(np.isin(labels, partition.winners), partition.winners.searchsorted(labels), -1)
    ]
    unit = np.array(grain(box))
    # The steps alone would miss a thin wedge of another class that ends at the seed.
    is_inside = shapely.contains_xy(own, *seeds.clip(box[::2] + unit, box[1::2] - unit).T)
    for step in ([-1, -1], [1, -1], [1, 1], [-1, 1]):
        is_inside &= shapely.intersects_xy(own, *(seeds + 2 * unit * step).clip(box[::2], box[1::2]).T)
    return is_inside


def _stamped(edges: Edges, limits: Floats, labels: Ints, around: Ints) -> Edges:
    """`limits` are each rectangle's lower and upper corner. `around` is the class outside one that no edge crosses."""
    ends = edges.segments()
    tree = shapely.STRtree(np.asarray(shapely.box(*limits[:, 0].T, *limits[:, 1].T)))
    edge, stamp = tree.query(shapely.linestrings(ends), predicate="intersects")

    # Where each of these edges enters and leaves its rectangle, if it does.
    tail, run = ends[edge, :1], ends[edge, 1:] - ends[edge, :1]
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (limits[stamp] - tail) / run
    pair = np.arange(len(edge))
    axes = np.stack([shares.min(axis=1).argmax(axis=1), shares.max(axis=1).argmin(axis=1)], axis=1)
    sides = (run[pair[:, None], 0, axes] > 0) == [False, True]
    along = shares[pair[:, None], sides * 1, axes]
    pair, leaves = np.nonzero((along > 0) & (along < 1))
    crossings = tail[pair, 0] + along[pair, leaves, None] * run[pair, 0]
    axis = axes[pair, leaves]
    crossings[np.arange(len(pair)), axis] = limits[stamp[pair], sides[pair, leaves] * 1, axis]
    corners = limits[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]].reshape(-1, 2)
    vertices = np.vstack([edges.vertices, crossings, corners])
    added = np.arange(len(edges.vertices), len(vertices))

    # Split the edges there. A piece inside a rectangle has its label on both sides, so it cancels or is frame.
    count = len(edges.tails)
    starts_inside = np.full(count, -1)
    starts_inside[edge[along[:, 0] <= 0]] = stamp[along[:, 0] <= 0]
    source = np.append(np.arange(count), edge[pair])
    order = np.lexsort((np.append(np.zeros(count), along[pair, leaves]), source))
    source, tails = source[order], np.append(edges.tails, added[: len(pair)])[order]
    inside = np.append(starts_inside, np.where(leaves, -1, stamp[pair]))[order]
    heads = np.where(np.append(source[1:] == source[:-1], False), np.roll(tails, -1), edges.heads[source])
    left, right = (
        np.where((inside >= 0) & (side[source] != FRAME), labels[inside], side[source])
        for side in (edges.left, edges.right)
    )

    # Walk around each rectangle. The class outside changes at each crossing, to the one on that side of its edge.
    owner = np.append(stamp[pair], np.arange(len(limits)).repeat(4))
    spokes = (vertices[added] - limits.mean(axis=1)[owner]) / np.diff(limits, axis=1)[owner, 0]
    order = np.lexsort((np.arctan2(spokes[:, 1], spokes[:, 0]), owner))
    owner, rim, bounds = owner[order], added[order], run_starts(owner[order])
    beyond = np.append(np.where(leaves, edges.left[edge[pair]], edges.right[edge[pair]]), around.repeat(4))[order]
    latest = np.maximum.accumulate(np.where(order < len(pair), np.arange(len(order)), -1))
    latest = np.where(latest >= bounds[owner], latest, latest[bounds[owner + 1] - 1])
    beyond = beyond[np.where(latest >= bounds[owner], latest, np.arange(len(order)))]
    following = np.roll(rim, -1)
    following[bounds[1:] - 1] = rim[bounds[:-1]]
    kept = beyond != FRAME
    rims = rim[kept], following[kept], labels[owner][kept], beyond[kept]
    return Edges(vertices, *map(np.append, (tails, heads, left, right), rims))

"""Clearing away the specks that a model of low precision scatters along its boundaries."""

import numpy as np
import shapely

from ...basics.arrays import Floats, Ints
from ..assembly import assemble
from ..box import FRAME, Box
from ..partition import Edges, Partition

SPECK = 4e-4  # of the window's area
NEAR = 0.03  # of its side: how far from a larger piece of its own class a speck may lie


def without_specks(partition: Partition, box: Box) -> Partition:
    """Each goes to a class that it borders on. A small island that lies apart from the rest of its class stays."""
    shares = (partition.coordinates() - box[::2]) / np.subtract(box[1::2], box[::2])
    pieces = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, shares, (partition.ring_starts, partition.polygon_starts)
    )
    owners, areas = partition.winners.repeat(np.diff(partition.region_starts)), shapely.area(pieces)
    small = np.flatnonzero(areas < SPECK)
    speck, other = shapely.STRtree(pieces).query(pieces[small], "dwithin", NEAR)
    speck = small[speck]
    is_open = np.zeros(len(pieces) + 1, bool)  # the last stands for the frame
    is_open[speck[(owners[speck] == owners[other]) & (areas[other] > areas[speck])]] = True
    if not is_open.any():
        return partition

    edges = _edges_of_pieces(partition)
    by_length = np.argsort(_lengths(edges, box))
    one, other = edges.left[by_length], edges.right[by_length]
    while len(givers := np.flatnonzero(is_open[one] & ~is_open[other] & (other != FRAME))):
        owners[one[givers]], is_open[one[givers]] = owners[other[givers]], False  # the longest edge comes last
    once = edges.left > edges.right
    return assemble(Edges(edges.vertices, *(column[once] for column in edges[1:])).relabelled(owners))


def _lengths(edges: Edges, box: Box) -> Floats:
    return np.hypot(*((edges.vertices[edges.heads] - edges.vertices[edges.tails]) / np.subtract(box[1::2], box[::2])).T)


def _edges_of_pieces(partition: Partition) -> Edges:
    """Every edge as each of its rings has it, with polygons in place of classes on its sides."""
    places = np.delete(np.arange(len(partition.corners)), partition.ring_starts[1:] - 1)
    left: Ints = partition.ring_starts[partition.polygon_starts].searchsorted(places, "right") - 1
    tails, heads = (partition.corners[places + end].astype(np.int64) for end in (0, 1))
    order = np.argsort(tails << 32 | heads)
    twin = order[(tails << 32 | heads)[order][:-1].searchsorted(heads << 32 | tails)]
    return Edges(partition.vertices, tails, heads, left, np.where(partition.across[places] == FRAME, FRAME, left[twin]))

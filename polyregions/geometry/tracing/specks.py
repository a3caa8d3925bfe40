"""Clearing away the specks that a model of low precision scatters along its boundaries."""

import numpy as np
import shapely

from ..assembly import assemble
from ..box import Box
from ..overlay import given_away
from ..partition import Partition, edges_of_rings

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

    edges = edges_of_rings(partition.vertices, partition.corners, partition.ring_starts, partition.polygon_starts)
    return assemble(given_away(edges, owners, is_open, box))

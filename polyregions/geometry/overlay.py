"""The pieces into which several sets of lines cut a box, as labelled edges.

GEOS nodes the lines by snap rounding on a lattice that is about one grain wide, so the pieces are a true partition
however closely the lines run.
"""

from collections.abc import Callable, Sequence

import numpy as np
import shapely

from ..basics.arrays import Floats, Ints
from .assembly import assemble
from .box import FRAME, Box, grain
from .partition import Edges, Partition, edges_of_rings

SLIVER = 4  # steps of the lattice: a piece that is no wider has no inside to be labelled by


def overlaid(segments: Sequence[Floats], box: Box, classes_at: Callable[[Floats], Ints]) -> Partition | None:
    """Segments have the shape (n, 2, 2). A piece whose class is FRAME is left out. None if all are."""
    low, high = np.array(box[::2]), np.array(box[1::2])
    steps = 2.0 ** np.floor(np.log2((high - low) / grain(box)))

    def from_lattice(nodes: Floats) -> Floats:
        return np.where(nodes == steps, high, low + nodes / steps * (high - low))

    ends = np.concatenate(segments).clip(low, high)
    lines = shapely.union_all(shapely.multilinestrings((ends - low) / (high - low) * steps), grid_size=1)
    pieces = shapely.orient_polygons(shapely.get_parts(shapely.polygonize([lines])))
    is_open = np.append(2 * shapely.area(pieces) < SLIVER * shapely.length(pieces), False)  # the last is the frame
    owners = np.full(len(is_open), FRAME)
    inner = shapely.get_coordinates(shapely.point_on_surface(pieces[~is_open[:-1]]))
    owners[:-1][~is_open[:-1]] = classes_at(from_lattice(inner))
    if (owners == FRAME).all():
        return None

    _, corners, (ring_starts, piece_starts) = shapely.to_ragged_array(pieces)
    nodes, numbers = np.unique(corners[:, 0] + 1j * corners[:, 1], return_inverse=True)
    edges = edges_of_rings(from_lattice(np.column_stack([nodes.real, nodes.imag])), numbers, ring_starts, piece_starts)
    return assemble(given_away(edges, owners[:-1], is_open, box))


def given_away(edges: Edges, owners: Ints, is_open: np.ndarray, box: Box) -> Edges:
    """From the edges of pieces to those of their owners. An open piece goes to the one along its longest edge."""
    runs = (edges.vertices[edges.heads] - edges.vertices[edges.tails]) / np.subtract(box[1::2], box[::2])
    by_length = np.argsort(np.hypot(*runs.T))
    one, other = edges.left[by_length], edges.right[by_length]
    while len(givers := np.flatnonzero(is_open[one] & ~is_open[other] & (other != FRAME))):
        owners[one[givers]], is_open[one[givers]] = owners[other[givers]], False  # the longest edge comes last
    return edges.take(edges.left > edges.right).relabelled(owners)

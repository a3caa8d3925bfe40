"""A ReLU network's cells, tile by tile: a tile is quartered until the network is small there, or one class wins it."""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats
from ...basics.errors import NotExactError
from ...basics.progress import progress
from ...forms.planar import PlaneNetwork
from ..box import Box, at_shares
from .bounds import shrink
from .mesh import OWNER, Mesh
from .pieces import SmallNetwork, cut_pieces

SMALL = 110  # units that may switch
WORTH_BOUNDING = 15_000  # cells in a tile; with more, the bounds are too loose to shrink anything
LEAST_STEPS = 2**14  # of the slack, across a tile that is still divided
SEAM = 0.4903  # where a tile is divided: off its middle, so that no seam lies on a line of a symmetric network
SAMPLE_SIDE = 1 / 8
HOPELESS = 6  # times max_cells, by an estimate


class Tile(NamedTuple):
    cell: int
    box: Box
    source: PlaneNetwork | SmallNetwork  # the network on a tile that holds this one
    allowed: float  # units, for the tile to be cut as it is


@np.errstate(invalid="ignore", over="ignore")  # values that are not finite are refused by name
def cut_network(mesh: Mesh, network: PlaneNetwork, by_class: bool) -> None:
    """With `by_class`, cells get their winner, and are left whole where one class provably wins. Else all are cut."""
    if (estimate := _estimated_cells(network, mesh.box)) > HOPELESS * max(mesh.max_cells, 10_000):
        raise mesh.too_many(f"roughly {estimate:,}")
    pending, done = [Tile(0, mesh.box, network, SMALL)], 0.0
    with progress("Cutting cells", 100, "%") as advance:
        while pending:
            cell, box, source, allowed = pending.pop()
            share = (box[1] - box[0]) / (mesh.box[1] - mesh.box[0]) * (box[3] - box[2]) / (mesh.box[3] - mesh.box[2])
            can_divide = min((box[1] - box[0]) / mesh.slack[0], (box[3] - box[2]) / mesh.slack[1]) > LEAST_STEPS
            small = None if can_divide and share * estimate > WORTH_BOUNDING else shrink(source, box, by_class)
            if small is None:
                if not can_divide or share * max(mesh.max_cells, 10_000) < 8:
                    raise NotExactError("Too many of the network's units switch in one spot of the window.")
                pending += [Tile(*part, source, SMALL) for part in _quarters(mesh, cell, box)]
                advance(0)
                continue
            # Lines that coincide or meet in one point stay together however small the tile, so give in to them.
            is_stuck = isinstance(source, SmallNetwork) and small.units > 0.85 * source.units
            allowed = 1.7 * allowed if is_stuck else SMALL
            if by_class and len(small.classes) == 1:
                mesh.cells[cell, OWNER] = small.classes[0]
            elif small.units > allowed and can_divide and not small.is_fan():
                pending += [Tile(*part, small, allowed) for part in _quarters(mesh, cell, box)]
                continue
            else:
                cut_pieces(mesh, cell, small)
            done += share
            advance(100 * share)
            if len(mesh) > max(mesh.max_cells / 20, 10_000) and len(mesh) / done > HOPELESS * mesh.max_cells:
                raise mesh.too_many(f"roughly {len(mesh) / done:,.0f}")


def _quarters(mesh: Mesh, cell: int, box: Box) -> list[tuple[int, Box]]:
    x, y = box[0] + SEAM * (box[1] - box[0]), box[2] + SEAM * (box[3] - box[2])
    halves = mesh.split(cell, (1.0, 0.0, -x, mesh.slack[0]), is_seam=True)
    return [
        (quarter, (*across, *upright))
        for half, across in zip(halves, ((box[0], x), (x, box[1])))
        for quarter, upright in zip(mesh.split(half, (0.0, 1.0, -y, mesh.slack[1]), True), ((box[2], y), (y, box[3])))
    ]


def _estimated_cells(network: PlaneNetwork, box: Box) -> int:
    """Each crossing of two lines adds a cell, so count them in a few small squares, where units are nearly affine."""
    spots = np.array([[0.14, 0.21], [0.71, 0.12], [0.55, 0.32], [0.19, 0.68], [0.66, 0.74]])
    shares = (spots[:, None] + SAMPLE_SIDE * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).reshape(-1, 2)
    activations, carried = at_shares(box, shares), np.zeros((len(shares), 0))
    switching: list[list[Floats]] = [[] for _ in spots]
    for stage in network.stages[:-1]:
        inputs, carried = stage(activations, carried, np.ones(len(shares), bool))
        activations = inputs.clip(min=0)
        for found, at_corners in zip(switching, inputs.reshape(len(spots), 4, -1)):
            found.append(at_corners[:, (at_corners > 0).sum(axis=0) % 4 > 0].T)
    return int(np.median([_crossings(np.vstack(found)) for found in switching]) / SAMPLE_SIDE**2)


def _crossings(at_corners: Floats) -> float:
    """Two lines cross within a square if their ends alternate around it."""
    sample = at_corners[:: len(at_corners) // 300 + 1]
    following = np.roll(sample, -1, axis=1)
    unit, side = np.nonzero((sample > 0) != (following > 0))
    first, last = (side + sample[unit, side] / (sample - following)[unit, side]).reshape(-1, 2, 1).swapaxes(0, 1)
    alternating = (first + 1e-9 < first.T) & (last > first.T + 1e-9) & (last + 1e-9 < last.T)
    return np.count_nonzero(alternating) * (len(at_corners) / max(len(sample), 1)) ** 2

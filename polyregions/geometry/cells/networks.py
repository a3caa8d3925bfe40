"""A ReLU network's cells, tile by tile: a tile is quartered until the network is small there, or one class wins it."""

from typing import NamedTuple

import numpy as np

from ...forms import Network
from ...progress import progress
from ..box import Box
from .bounds import shrink
from .mesh import OWNER, Mesh
from .pieces import SmallNetwork, cut_pieces

SMALL = 110  # units that may switch
WORTH_BOUNDING = 15_000  # cells in a tile; with more, the bounds are too loose to shrink anything
LEAST_GRAINS = 2**12  # across a tile that is still divided
SEAM = 0.4903  # where a tile is divided: off its middle, so that no seam lies on a line of a symmetric network
HOPELESS = 6  # times max_cells, by an estimate


class Tile(NamedTuple):
    cell: int
    box: Box
    source: Network | SmallNetwork  # the network on a tile that holds this one
    allowed: float  # units, for the tile to be cut as it is


def cut_network(mesh: Mesh, network: Network, by_class: bool) -> None:
    """With `by_class`, cells get their winner, and are left whole where one class provably wins. Else all are cut."""
    if (estimate := _estimated_cells(network, mesh.box)) > HOPELESS * max(mesh.max_cells, 10_000):
        raise mesh.too_many(f"roughly {estimate:,}")
    pending, done = [Tile(0, mesh.box, network, SMALL)], 0.0
    with progress("Cutting cells", 100, "%") as advance:
        while pending:
            cell, box, source, allowed = pending.pop()
            share = (box[1] - box[0]) / (mesh.box[1] - mesh.box[0]) * (box[3] - box[2]) / (mesh.box[3] - mesh.box[2])
            can_divide = min((box[1] - box[0]) / mesh.grain[0], (box[3] - box[2]) / mesh.grain[1]) > LEAST_GRAINS
            small = None if can_divide and share * estimate > WORTH_BOUNDING else shrink(source, box, by_class)
            if small is None:
                if not can_divide:
                    raise mesh.too_many("too dense a knot of")
                pending += [Tile(*part, source, SMALL) for part in _quarters(mesh, cell, box)]
                advance(0)
                continue
            # Lines that coincide or meet in one point stay together however small the tile, so give in to them.
            is_stuck = isinstance(source, SmallNetwork) and small.units > 0.85 * source.units
            allowed = 1.7 * allowed if is_stuck else SMALL
            if by_class and len(small.classes) == 1:
                mesh.cells[cell, OWNER] = small.classes[0]
            elif small.units > allowed and can_divide:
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
    halves = mesh.split(cell, (1.0, 0.0, -x, mesh.grain[0] / 4), is_seam=True)
    return [
        (quarter, (*across, *upright))
        for half, across in zip(halves, ((box[0], x), (x, box[1])))
        for quarter, upright in zip(
            mesh.split(half, (0.0, 1.0, -y, mesh.grain[1] / 4), True), ((box[2], y), (y, box[3]))
        )
    ]


def _estimated_cells(network: Network, box: Box) -> int:
    """Lines make about as many cells as those that cross the window one way, times those that cross it the other."""
    steps, middle = np.linspace(0, 1, 4), np.full(4, 0.45)
    shares = np.vstack([np.c_[steps, middle], np.c_[middle, steps]])
    activations, carried = box[::2] + shares * np.subtract(box[1::2], box[::2]), np.zeros((len(shares), 0))
    crossings = np.zeros(2, int)
    for stage in network.stages[:-1]:
        inputs, carried = stage(activations, carried, np.ones(len(shares), bool))
        activations = inputs.clip(min=0)
        crossings += np.diff((inputs > 0).reshape(2, len(steps), -1), axis=1).sum(axis=(1, 2))
    return int(crossings.prod())

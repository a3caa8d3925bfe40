"""A ReLU network's cells, tile by tile: a tile is quartered until the network is small there, or one class wins it."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ...basics.arrays import Floats
from ...basics.errors import NotExactError
from ...forms.planar import PlaneNetwork
from ..box import Box, at_shares
from .bounds import shrink
from .mesh import OWNER, Mesh
from .pace import Judge, Pace, paced
from .pieces import SmallNetwork, cut_pieces, expect_pieces

SMALL = 70  # units that may switch
WORTH_BOUNDING = 15_000  # cells in a tile; with more, the bounds are too loose to shrink anything
LEAST_STEPS = 2**14  # of the slack, across a tile that is still divided
SEAM = 0.4903  # where a tile is divided: off its middle, so that no seam lies on a line of a symmetric network
SAMPLE_SIDE = 1 / 8
HOPELESS = 6  # times max_cells, by an estimate


# How a tile is cut: the class that wins all of it, the network to cut it by, or the plans of its quarters.
Plan: TypeAlias = "int | SmallNetwork | list[Plan]"


class Tile(NamedTuple):
    cell: int
    box: Box


class _Planner:
    """Touches no mesh, so that threads can share it."""

    def __init__(self, mesh: Mesh, network: PlaneNetwork, by_class: bool) -> None:
        self.window, self.slack, self.max_cells = mesh.box, mesh.slack, max(mesh.max_cells, 10_000)
        self.network, self.by_class = network, by_class

    def share(self, box: Box) -> float:
        window = self.window
        return (box[1] - box[0]) / (window[1] - window[0]) * (box[3] - box[2]) / (window[3] - window[2])

    def can_divide(self, box: Box) -> bool:
        return min((box[1] - box[0]) / self.slack[0], (box[3] - box[2]) / self.slack[1]) > LEAST_STEPS

    @np.errstate(all="ignore")  # values that are not finite are refused by name
    def plan(self, box: Box, pace: Pace) -> Plan:
        pace.begin(self.share(box))
        if shrunk := shrink(self.network, [box], self.by_class):
            return self._plan_small(shrunk[0], box, SMALL, 0, pace)
        if not self.can_divide(box) or self.share(box) * self.max_cells < 8:
            raise NotExactError("Too many of the network's units switch in one spot of the window.")
        return [self.plan(quarter, pace) for quarter in _quarters(box)]

    def _plan_small(self, small: SmallNetwork | int, box: Box, allowed: float, before: int, pace: Pace) -> Plan:
        """With up to `allowed` units, the tile is cut as it is. The tile around it had `before`."""
        if isinstance(small, int):
            pace.done.append(self.share(box))
            return small
        # Lines that coincide or meet in one point stay together however small the tile, so give in to them.
        allowed = 1.7 * allowed if before and small.units > 0.85 * before else SMALL
        if small.units <= allowed or not self.can_divide(box) or (small.units > 0.7 * before and small.is_fan()):
            pace.done.append(self.share(box))
            return small.straightened()
        pace.begin(self.share(box))
        quarters = _quarters(box)
        shrunk = shrink(small, quarters, self.by_class)
        assert shrunk is not None
        return [self._plan_small(each, quarter, allowed, small.units, pace) for each, quarter in zip(shrunk, quarters)]


def cut_network(mesh: Mesh, network: PlaneNetwork, by_class: bool, judge: Judge | None = None) -> None:
    """With `by_class`, cells get their winner, and are left whole where one class provably wins. Else all are cut."""
    planner, tiles = _Planner(mesh, network, by_class), [Tile(0, mesh.box)]
    if (estimate := _estimated_cells(network, mesh.box)) > HOPELESS * planner.max_cells:
        raise mesh.too_many(f"roughly {estimate:,}")
    while estimate > WORTH_BOUNDING * len(tiles) and planner.can_divide(tiles[0].box):
        tiles = [quarter for tile in tiles for quarter in _divided(mesh, tile)]
    with paced(lambda tile, pace: planner.plan(tile.box, pace), tiles, judge) as plans:
        for done, (tile, plan) in enumerate(plans, 1):
            leaves = list(_leaves(mesh, tile, plan))
            expect_pieces([small for _, small in leaves], len(tiles) - done + 1)
            for cell, small in leaves:
                cut_pieces(mesh, cell, small)
            cells = len(mesh) * len(tiles) / done
            if len(mesh) > max(mesh.max_cells / 20, 10_000) and cells > HOPELESS * mesh.max_cells:
                raise mesh.too_many(f"roughly {cells:,.0f}")


def _leaves(mesh: Mesh, tile: Tile, plan: Plan) -> Iterator[tuple[int, SmallNetwork]]:
    """Divide the tile as planned, and give the cells that are still to be cut."""
    if isinstance(plan, SmallNetwork):
        yield tile.cell, plan
    elif isinstance(plan, int):
        mesh.cells[tile.cell, OWNER] = plan
    else:
        for quarter, its_plan in zip(_divided(mesh, tile), plan):
            yield from _leaves(mesh, quarter, its_plan)


def _quarters(box: Box) -> list[Box]:
    x, y = box[0] + SEAM * (box[1] - box[0]), box[2] + SEAM * (box[3] - box[2])
    return [(*across, *upright) for across in ((box[0], x), (x, box[1])) for upright in ((box[2], y), (y, box[3]))]


def _divided(mesh: Mesh, tile: Tile) -> list[Tile]:
    boxes = _quarters(tile.box)
    return list(map(Tile, mesh.divide(tile.cell, [boxes[0][1]], [boxes[0][3]]), boxes))


@np.errstate(invalid="ignore", over="ignore")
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

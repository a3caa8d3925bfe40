"""A ReLU network's cells, tile by tile: a tile is quartered until the network is small there, or one class wins it."""

import math

import numpy as np

from ...basics.arrays import Floats
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel
from ...basics.errors import NotExactError
from ...forms.planar import Layer, PlaneNetwork
from ..box import Box, at_shares
from ..predicates import Point
from .bounds import Ranges, SmallNetwork, shrunk, small_network
from .mesh import OVERFLOWED, OWNER, Mesh, MeshArrays, split_cell
from .pieces import cut_pieces
from .tiles import HOPELESS, OFFSET, Judge, Pace, cut_in_tiles, divide, seams

SMALL = 18  # units that may switch
STUCK, GIVEN_IN = 0.7, 200.0  # a quarter that keeps this share of the units is cut with up to so many
WORTH_BOUNDING = 3_500  # cells in a tile; with more, the bounds are too loose to shrink anything
WORTH_REPLAYING = 14_000  # the same, where each tile costs a pass through torch
LEAST_STEPS = 2**14  # of the slack, across a tile that is still divided
SAMPLE_SIDE = 1 / 8


def cut_network(mesh: Mesh, network: PlaneNetwork, by_class: bool, judge: Judge | None = None) -> None:
    """With `by_class`, cells get their winner, and are left whole where one class provably wins. Else all are cut."""
    most_cells = max(mesh.max_cells, 10_000)
    if (estimate := _estimated_cells(network, mesh.box)) > HOPELESS * most_cells:
        raise mesh.too_many(f"roughly {estimate:,}")
    tiles = estimate / (WORTH_BOUNDING if isinstance(network.stages[-1], Layer) else WORTH_REPLAYING)
    side = max(round(math.sqrt(tiles)), 1) if _can_divide(mesh.box, mesh.slack) else 1

    @np.errstate(all="ignore")  # values that are not finite are refused by name
    def cut(part: Mesh, pace: Pace) -> None:
        pending = [(0, part.box, 1.0)]
        while pending:
            cell, box, share = pending.pop()
            pace.begin(share)
            if small := small_network(network, box, by_class):
                cut_by_units.expect(_interpreted_seconds(small) * (pace.tiles - pace.shown) / share)
                is_fan = estimate < len(small.slopes) and _is_fan(small)
                cut_small(part, cell, box, small, by_class, math.inf if is_fan else SMALL)
                pace.finish()
            elif _can_divide(box, mesh.slack) and share / pace.tiles * most_cells >= 8:
                pending += [(*quarter, share / 4) for quarter in divide(part, cell, box, *seams(box, 2))]
            else:
                raise NotExactError("Too many of the network's units switch in one spot of the window.")

    cut_in_tiles(mesh, *seams(mesh.box, side), lambda: cut, judge)


def cut_small(mesh: Mesh, cell: int, box: Box, network: SmallNetwork, by_class: bool = True, small: float = 0) -> None:
    terms, ranges = np.empty_like(network.weights), Ranges.empty(len(network.slopes), len(network.noise))
    cut_by_units(network, cell, box, by_class, float(small), mesh.slack, mesh.arrays, terms, ranges)
    mesh.check()


def _is_fan(network: SmallNetwork) -> bool:
    """Whether all units switch at one point, as they do without biases. Tiles would only add to its few cells."""
    slopes, constants = network.weights[:2, : len(network.slopes)].T, network.weights[2, : len(network.slopes)]
    point = np.linalg.lstsq(slopes, -constants)[0]
    return bool((abs(slopes @ point + constants) <= 1e-9 * abs(slopes).sum(axis=1) * abs(point).max()).all())


def _interpreted_seconds(network: SmallNetwork, *_: object) -> float:
    return 1e-4 + 3e-5 * len(network.slopes) ** 2


@inlined
def _can_divide(box: Box, slack: Point) -> bool:
    return min((box[1] - box[0]) / slack[0], (box[3] - box[2]) / slack[1]) > LEAST_STEPS


@kernel(_interpreted_seconds, compile_seconds=2.2)
def cut_by_units(
    whole: SmallNetwork,
    root: int,
    root_box: Box,
    by_class: bool,
    small: float,
    slack: Point,
    arrays: MeshArrays,
    terms: Floats,
    ranges: Ranges,
) -> None:
    pending = [(root, root_box, whole, small)]  # with the units that a tile may have, to be cut as it is
    steps = 0
    while len(pending) and not arrays.counts[OVERFLOWED]:
        cell, box, network, allowed = pending.pop()
        units = len(network.slopes)
        steps = heed_interrupt(steps, QUICK_STEPS, 32 + units * units // 4)
        if by_class and len(network.classes) == 1:
            arrays.cells[cell, OWNER] = network.classes[0]
        elif units <= allowed or not _can_divide(box, slack):
            cut_pieces(network, slack, arrays, cell)
        else:
            x, y = box[0] + (1 - OFFSET) / 2 * (box[1] - box[0]), box[2] + (1 - OFFSET) / 2 * (box[3] - box[2])
            halves = split_cell(arrays, cell, (1.0, 0.0, -x, 0.0), (0.0, 0.0), True)
            for right in range(0 if arrays.counts[OVERFLOWED] else 2):
                quarters = split_cell(arrays, halves[right], (0.0, 1.0, -y, 0.0), (0.0, 0.0), True)
                for up in range(2):
                    part = x if right else box[0], box[1] if right else x, y if up else box[2], box[3] if up else y
                    less = shrunk(network, part, terms, ranges)
                    # Lines that coincide, run side by side or meet in one point stay together however small the tile.
                    # So give in to them, once the tile is too small for loose bounds to be the cause.
                    is_stuck = len(less.slopes) > STUCK * units
                    is_deep = part[1] - part[0] < (root_box[1] - root_box[0]) / 6
                    more = max(1.7 * allowed, GIVEN_IN * is_deep) if is_stuck else small
                    pending.append((quarters[up], part, less, more))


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

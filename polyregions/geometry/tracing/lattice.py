"""A label for every node of a fine lattice: asked for along the boundaries, and inherited elsewhere."""

import math

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ..box import Box
from .plan import LEVELS, MOST_HALVINGS, Plan
from .sampler import Sampler

REPEATED_QUESTIONS, REPEATED_SHARE = 256, 1 / 64  # at most, and of a limit
HALVING_COST, SEARCH_COST = 3.5, 3.5  # evaluations for each crossed edge: to halve the cells, and to search it usefully


class Lattice:
    """Once settled, every cell whose corners differ has been evaluated at all four, unless the limit came first."""

    def __init__(self, sampler: Sampler, x: Floats, y: Floats) -> None:
        self.sampler, self.x, self.y = sampler, x, y
        self.labels = sampler(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(len(y), -1).astype(np.int32)
        self.known = np.ones(self.labels.shape, bool)

    def points(self, nodes: Ints) -> Floats:
        rows, columns = np.divmod(nodes, len(self.x))
        return np.stack([self.x[columns], self.y[rows]], axis=1)

    def mixed(self) -> Bools:
        """Which cells have corners that differ. A cell has the index of its lower left node."""
        labels, mixed = self.labels, np.zeros(self.labels.shape, bool)
        corner = labels[:-1, :-1]
        mixed[:-1, :-1] = (corner != labels[:-1, 1:]) | (corner != labels[1:, :-1]) | (corner != labels[1:, 1:])
        return mixed

    def crossed_edges(self) -> int:
        return sum(int(np.count_nonzero(lines[1:] != lines[:-1])) for lines in (self.labels, self.labels.T))

    def junctions(self) -> int:
        """Roughly how many cells have three labels."""
        a, b, c, d = self.labels.ravel()[self.corners(np.flatnonzero(self.mixed()))]
        return int(np.count_nonzero((a != b) * 1 + (b != d) + (d != c) + (c != a) > 2))

    def can_halve(self, times: int, after: int = 0, search_cost: float = SEARCH_COST) -> bool:
        """Whether the limit allows that, `after` other evaluations, and then a search of the crossed edges."""
        if self.sampler.limit == math.inf:
            return True
        each = HALVING_COST * (2**times - 1) + search_cost * 2**times
        return after + each * self.crossed_edges() <= self.sampler.left

    def corners(self, cells: Ints) -> Ints:
        return cells + np.array([0, 1, len(self.x), len(self.x) + 1])[:, None]

    def cells_at(self, points: Floats) -> Ints:
        columns, rows = (axis[1:-1].searchsorted(values, "right") for axis, values in zip((self.x, self.y), points.T))
        return rows * len(self.x) + columns

    def settle(self, nodes: Ints) -> None:
        """Ask at these nodes and around all mixed cells, and follow every surprise into the cells beside it."""
        labels, known, width = self.labels.ravel(), self.known.ravel(), len(self.x)
        nodes = np.append(nodes, self.corners(np.flatnonzero(self.mixed())))
        while len(nodes := _distinct(nodes[~known[nodes]])) and self.sampler.left:
            nodes = nodes[: self.sampler.affordable(len(nodes))]
            answers = self.sampler(self.points(nodes))
            surprises = nodes[answers != labels[nodes]]
            labels[nodes], known[nodes] = answers, True
            cells = (self.corners(surprises) - width - 1).ravel()
            corners = self.corners(cells[(cells >= 0) & (cells % width < width - 1) & (cells < len(labels) - width)])
            nodes = corners[:, (labels[corners] != labels[corners[0]]).any(axis=0)].ravel()

    def halve_cells(self, ask_all_centres: bool = False) -> None:
        """New nodes take the label of the node below and to the left of them, until they are asked."""
        rows, columns = np.nonzero(self.mixed()[:-1, :-1] | ask_all_centres)
        self.x, self.y = ((axis.repeat(2)[1:] + axis.repeat(2)[:-1]) / 2 for axis in (self.x, self.y))
        self.labels = self.labels.take(np.arange(len(self.x)) // 2, axis=1).take(np.arange(len(self.y)) // 2, axis=0)
        known, self.known = self.known, np.zeros(self.labels.shape, bool)
        self.known[::2, ::2] = known
        self.settle(2 * (rows * len(self.x) + columns) + len(self.x) + 1)

    def look_around(self, reach: int, reserve: float) -> None:
        """Ask up to `reach` nodes from the boundaries, where most small islands lie, as far as the budget allows.

        `reserve` is how many evaluations each crossed edge will need yet.
        """
        near, affordable = self.mixed(), self.sampler.spare - reserve * self.crossed_edges()
        near.ravel()[self.corners(np.flatnonzero(near))] = True
        nodes = np.zeros(0, int)
        for _ in range(reach):
            for lines in (near, near.T):
                lines[1:] |= lines[:-1].copy()
                lines[:-1] |= lines[1:].copy()
            if np.count_nonzero(near > self.known) > affordable:
                break
            nodes = np.flatnonzero(near > self.known)
        self.settle(nodes)

    def unexplained(self, seeds: Floats, answers: Ints) -> tuple[Floats, Ints]:
        """Look around the seeds whose cells do not have their label all over. Returns the rest, with labels."""
        corners = self.corners(self.cells_at(seeds))
        self.settle(corners[:, (self.labels.ravel()[corners] != answers).any(axis=0)].ravel())
        remain = (self.labels.ravel()[corners] != answers).any(axis=0)
        return seeds[remain], answers[remain]


def sample_lattice(sampler: Sampler, box: Box, plan: Plan) -> Lattice:
    columns, rows = plan.resolution
    lattice = Lattice(sampler, np.linspace(*box[:2], columns + 1), np.linspace(*box[2:], rows + 1))
    _require_steady(lattice)
    for levels in range(plan.levels, LEVELS, -1):
        if lattice.can_halve(LEVELS + 1):
            # What short boundaries leave over goes to looking for islands between the nodes.
            lattice.halve_cells(ask_all_centres=lattice.can_halve(levels, lattice.labels.size, MOST_HALVINGS))
    coarse_edges, is_jagged = lattice.crossed_edges(), False
    if lattice.can_halve(1):
        lattice.halve_cells()
        lattice.look_around(1, reserve=15)
        # Halving the cells just doubles the crossings of a smooth boundary. More than that promises more to find.
        is_jagged = lattice.crossed_edges() > 2.01 * coarse_edges
        lattice.look_around(8 * is_jagged, reserve=17)
    if lattice.can_halve(1):
        lattice.halve_cells()
    lattice.look_around(8 * is_jagged, reserve=6)
    if lattice.crossed_edges() > max(0.6 * lattice.labels.size, 20_000):
        raise ValueError(
            "The label changes between most neighbouring samples, as if the model answered at random. "
            "If its regions really are that small, raise resolution= or narrow the window."
        )
    return lattice


def _require_steady(lattice: Lattice) -> None:
    """Ask again near the boundaries, in another order."""
    nodes = _distinct(lattice.corners(np.flatnonzero(lattice.mixed())).ravel())
    most = int(min(REPEATED_QUESTIONS, 1 + REPEATED_SHARE * lattice.sampler.limit))
    nodes = nodes[:: -(len(nodes) // most + 1)]
    nodes = nodes[: lattice.sampler.affordable(len(nodes))]
    changed = np.count_nonzero(lattice.sampler(lattice.points(nodes)) != lattice.labels.ravel()[nodes])
    if changed > 0.02 * len(nodes):
        raise ValueError(
            f"The model answers at random: asked twice at {len(nodes)} points, it changed {changed} labels. "
            "It is not a function of one point. Switch off its noise, and anything that depends on the batch."
        )


def _distinct(nodes: Ints) -> Ints:
    nodes = np.sort(nodes)
    return nodes[np.diff(nodes, prepend=-1) > 0]

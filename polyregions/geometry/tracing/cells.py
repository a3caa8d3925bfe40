"""Joining the crossings on each cell's sides into edges.

Every edge stays inside its own rectangle and ends on points that the neighbours share, so no two can cross.
"""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ..box import FRAME
from ..partition import Edges, run_starts
from .lattice import Lattice
from .sampler import Sampler

MOST_SPLITS = 5
SEED_ROOM = 2**18  # ulps between a seed and the sides of its cell, for the searches and splits to come
BOXY_SHARE = 0.2  # of the chords; above this many axis-parallel ones, square corners are looked for


class Crossings(NamedTuple):
    """A row for each crossing and each of its two cells. Sides go anticlockwise from 0, the bottom."""

    cell: Ints
    side: Ints
    vertex: Ints
    before: Ints  # the labels, going anticlockwise
    after: Ints

    def take(self, rows: Ints | Bools) -> "Crossings":
        return Crossings(*(column[rows] for column in self))

    def plus(self, other: "Crossings") -> "Crossings":
        return Crossings(*map(np.concatenate, zip(self, other)))


class CellJoiner:
    """Cells are given as boxes: rows of (x_min, y_min, x_max, y_max)."""

    def __init__(self, sampler: Sampler, halvings: int, is_tight: bool) -> None:
        self.sampler, self.halvings, self.is_tight = sampler, halvings, is_tight
        self.vertices = np.zeros((0, 2))
        self.found: list[Ints] = []
        self.is_boxy: bool | None = None

    def edges(self, lattice: Lattice, seeds: Floats, seed_labels: Ints) -> Edges:
        crossings, homes = self._lattice_crossings(lattice), lattice.cells_at(seeds)
        cells = np.unique(np.append(crossings.cell, homes))
        boxes = np.hstack([lattice.points(cells), lattice.points(cells + len(lattice.x) + 1)])
        crossings = crossings._replace(cell=cells.searchsorted(crossings.cell))
        fills = lattice.labels.ravel()[cells]
        crossings, boxes = self._honour_seeds(crossings, boxes, fills, seeds, seed_labels, cells.searchsorted(homes))
        for depth in range(min(MOST_SPLITS, self.halvings) + 1):
            crossings, boxes = self._in_order(crossings, boxes)
            may_split = depth < min(MOST_SPLITS, self.halvings)
            joined = self._join_pairs(crossings, boxes, max(self.sampler.spare, 0) // (3 * self.halvings) * may_split)
            crossings, boxes = self._in_order(crossings.take(~joined), boxes)
            affordable = self.sampler.affordable(max(self.sampler.spare, 3000))
            if not (may_split and 0 < len(boxes) * 3 * (self.halvings - depth) <= affordable):
                break
            centres = (boxes[:, :2] + boxes[:, 2:]) / 2
            middle = self.sampler(centres)
            crossings, boxes = self._split(crossings, boxes, middle, centres, middle, self.halvings - depth - 1)
        hubs = self._add_vertices((boxes[:, :2] + boxes[:, 2:]) / 2)
        self._add_edges(hubs[crossings.cell], crossings.vertex, crossings.after, crossings.before)
        return Edges(self.vertices, *np.hstack(self.found))

    def _honour_seeds(
        self, crossings: Crossings, boxes: Floats, fills: Ints, seeds: Floats, labels: Ints, homes: Ints
    ) -> tuple[Crossings, Floats]:
        """Quarter cells at their seeds, so that each seed is a corner with its label and keeps its island.

        `homes` are the seeds' cells. `fills` are the cells' labels, which matter where they have no crossings.
        """
        room = SEED_ROOM * np.spacing(abs(self.vertices).max(axis=0))
        order = np.random.default_rng(0).permutation(len(seeds))  # so that a crowded cell takes few rounds
        seeds, labels, homes = seeds[order], labels[order], homes[order]
        while True:
            is_crossed = np.bincount(crossings.cell, minlength=len(boxes))[homes] > 0
            is_roomy = (boxes[homes, 2:] - boxes[homes, :2] > 2 * room).all(axis=1)
            if self.is_tight:  # a seed on a side would leave a sliver, and too few evaluations to resolve it
                is_roomy &= (np.minimum(seeds - boxes[homes, :2], boxes[homes, 2:] - seeds) > room).all(axis=1)
            waiting = (is_crossed | (fills[homes] != labels)) & is_roomy
            seeds, labels, homes = seeds[waiting], labels[waiting], homes[waiting]
            if not (len(seeds) and self.sampler.left):
                return crossings, boxes
            cells, chosen, group = np.unique(homes, return_index=True, return_inverse=True)
            # Never a whole number of rooms from a side, where a crossing could lie exactly.
            centres = seeds[chosen].clip(boxes[cells, :2] + 0.9371 * room, boxes[cells, 2:] - 0.9371 * room)
            inside = np.isin(crossings.cell, cells)
            own = crossings.take(inside)
            own = self._sorted(own._replace(cell=cells.searchsorted(own.cell)))
            own, quarters = self._split(own, boxes[cells], fills[cells], centres, labels[chosen], self.halvings)
            crossings = crossings.take(~inside).plus(own._replace(cell=own.cell + len(boxes)))
            homes = len(boxes) + 4 * group + (seeds > centres[group]) @ [1, 2]
            boxes, fills = np.vstack([boxes, quarters]), np.append(fills, labels[chosen].repeat(4))
            seeds, labels, homes = (np.delete(each, chosen, axis=0) for each in (seeds, labels, homes))

    def _add_vertices(self, points: Floats) -> Ints:
        self.vertices = np.vstack([self.vertices, points])
        return np.arange(len(self.vertices) - len(points), len(self.vertices))

    def _add_edges(self, tails: Ints, heads: Ints, left: Ints, right: Ints) -> None:
        self.found.append(np.stack([tails, heads, left, right]))

    def _search(self, start: Floats, end: Floats, labels: Ints, cells: Ints, halvings: int) -> Crossings:
        """Segments run right or up, with `labels` at their two ends and `cells` on their left and right."""
        segment, points, first, last = self.sampler.bisect(start, end, labels[0], labels[1], halvings)
        vertex, side = self._add_vertices(points), (start[segment, 0] == end[segment, 0]).astype(int)
        on_left = Crossings(cells[0, segment], side, vertex, first, last)
        return on_left.plus(Crossings(cells[1, segment], side + 2, vertex, last, first))

    def _lattice_crossings(self, lattice: Lattice) -> Crossings:
        """Also draws the frame."""
        labels, (height, width) = lattice.labels, lattice.labels.shape
        rows, columns = np.nonzero(labels[:, 1:] != labels[:, :-1])
        level = rows * width + columns
        beside_level = np.where(rows < height - 1, level, FRAME), np.where(rows > 0, level - width, FRAME)
        rows, columns = np.nonzero(labels[1:] != labels[:-1])
        upright = rows * width + columns
        beside_upright = np.where(columns > 0, upright - 1, FRAME), np.where(columns < width - 1, upright, FRAME)
        nodes = np.hstack([[level, level + 1], [upright, upright + width]])
        cells = np.hstack([beside_level, beside_upright])
        start, end = map(lattice.points, nodes)
        crossings = self._search(start, end, labels.ravel()[nodes], cells, self.halvings)

        # The frame is seen from the cell beyond it, so its sides and labels are turned round.
        outer = crossings.take(crossings.cell == FRAME)
        nodes = np.array([0, width - 1, height * width - 1, (height - 1) * width])
        at_corners = labels.ravel()[nodes]
        corners = Crossings(
            np.full(4, FRAME), np.arange(4), self._add_vertices(lattice.points(nodes)), at_corners, at_corners
        )
        frame = self._sorted(corners.plus(outer._replace(side=outer.side ^ 2, after=outer.before)))
        self._add_edges(frame.vertex, np.roll(frame.vertex, -1), frame.after, frame.cell)

        return crossings.take(crossings.cell != FRAME)

    def _sorted(self, crossings: Crossings) -> Crossings:
        along = self.vertices[crossings.vertex, crossings.side & 1] * np.where(crossings.side < 2, 1, -1)
        return crossings.take(np.lexsort((along, 4 * crossings.cell + crossings.side)))

    def _in_order(self, crossings: Crossings, boxes: Floats) -> tuple[Crossings, Floats]:
        """Sorted anticlockwise around each cell, with only the cells that are crossed."""
        crossings = self._sorted(crossings)
        starts = run_starts(crossings.cell)
        renumbered = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return crossings._replace(cell=renumbered), boxes[crossings.cell[starts[:-1]]]

    def _join_pairs(self, crossings: Crossings, boxes: Floats, spare_splits: int) -> Bools:
        """Draw the cells that hold one boundary, or two that cannot meet. Returns which crossings are used up."""
        starts = run_starts(crossings.cell)
        lone, double = starts[:-1][np.diff(starts) == 2], starts[:-1][np.diff(starts) == 4]
        # Of four crossings, the arc from one to the next can be cut off if one label lies on both sides of it.
        first_closes, second_closes = (crossings.before[double + i] == crossings.after[double + i + 1] for i in (0, 1))
        even, odd = double[first_closes & ~second_closes], double[second_closes & ~first_closes]
        heads = np.concatenate([lone, even, even + 2, odd + 1, odd + 3])
        tails = np.concatenate([lone + 1, even + 1, even + 3, odd + 2, odd])
        head, tail = crossings.take(heads), crossings.take(tails)
        is_parallel = (self.vertices[head.vertex] == self.vertices[tail.vertex]).any(axis=1)
        if self.is_boxy is None:
            self.is_boxy = int(is_parallel.sum()) > BOXY_SHARE * len(heads)

        left_open = head.side == tail.side
        squared = np.zeros(len(heads), bool)
        if self.is_boxy:
            turning = np.flatnonzero((head.side ^ tail.side)[: len(lone)] & 1)
            squared[turning] = self._square_corners(head.take(turning), tail.take(turning))
            steps = ~is_parallel & ~squared
            left_open |= steps & (np.count_nonzero(steps) <= spare_splits)
        is_open = np.zeros(len(boxes), bool)
        is_open[head.cell[left_open]] = True
        drawn = ~is_open[head.cell] & ~squared
        self._add_edges(tail.vertex[drawn], head.vertex[drawn], head.after[drawn], head.before[drawn])
        joined = np.zeros(len(crossings.cell), bool)
        joined[heads], joined[tails] = ~is_open[head.cell], ~is_open[head.cell]
        return joined

    def _square_corners(self, head: Crossings, tail: Crossings) -> Bools:
        """Draw a right angle between crossings on adjacent sides wherever the model confirms it."""
        ends = self.vertices[head.vertex], self.vertices[tail.vertex]
        apex = np.where((head.side & 1)[:, None] == [0, 1], *ends)
        inside = np.where(tail.side == head.side + 1, head.after, head.before)
        confirmed, asked = np.zeros(len(apex), bool), slice(self.sampler.affordable(len(apex)))
        confirmed[asked] = self.sampler((apex + 0.1 * ((ends[0] + ends[1]) / 2 - apex))[asked]) == inside[asked]
        head, tail, corner = head.take(confirmed), tail.take(confirmed), self._add_vertices(apex[confirmed])
        self._add_edges(tail.vertex, corner, head.after, head.before)
        self._add_edges(corner, head.vertex, head.after, head.before)
        return confirmed

    def _split(
        self, crossings: Crossings, boxes: Floats, fills: Ints, centres: Floats, middle: Ints, halvings: int
    ) -> tuple[Crossings, Floats]:
        """Quarter cells at centres with the labels `middle`. Sides keep their crossings, so neighbours agree."""
        low, high, cells = boxes[:, :2], boxes[:, 2:], np.arange(len(boxes))
        beyond = self.vertices[crossings.vertex] > centres[crossings.cell]
        past_middle = beyond[np.arange(len(beyond)), crossings.side & 1] == (crossings.side < 2)
        eighths = 8 * crossings.cell + 2 * crossings.side + past_middle
        first, stop = crossings.cell.searchsorted([cells, cells + 1])
        following = eighths.searchsorted(8 * cells + np.array([[1], [3], [5], [7]]))
        places = np.where(first == stop, len(eighths) + cells, np.where(following < stop, following, first))
        bottom, right, top, left = np.append(crossings.before, fills)[places]

        def toward(corner: Floats, axis: int) -> Floats:
            return np.where(np.arange(2) == axis, corner, centres)

        start = np.vstack([toward(low, 0), centres, toward(low, 1), centres])
        end = np.vstack([centres, toward(high, 0), centres, toward(high, 1)])
        labels = np.array([[left, middle, bottom, middle], [middle, right, middle, top]]).reshape(2, -1)
        quarters = (4 * cells + np.array([[2, 3, 0, 2], [0, 1, 1, 3]])[:, :, None]).reshape(2, -1)
        inherited = crossings._replace(cell=4 * crossings.cell + beyond @ [1, 2])
        is_upper = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)
        lows = np.where(is_upper, centres[:, None], low[:, None])
        highs = np.where(is_upper, high[:, None], centres[:, None])
        found = self._search(start, end, labels, quarters, halvings)
        return inherited.plus(found), np.dstack([lows, highs]).reshape(-1, 4)

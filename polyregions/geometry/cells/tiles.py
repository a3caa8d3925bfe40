"""Cutting a window's tiles on all cores, with progress, and giving up where that would take too long.

Each tile is cut in a mesh of its own. Its cuts are then repeated in the window's mesh, tile after tile, so the result
does not depend on which thread did what.
"""

import threading
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.errors import NotExactError
from ...basics.progress import Advance, progress
from ...basics.threads import MOST_THREADS, in_order
from ..box import Box
from .mesh import NO_CELL, OVERFLOWED, OWNER, Mesh

OFFSET = 0.0193  # of a tile, so that no seam lies on a round number or a line of symmetry
HOPELESS = 6  # times max_cells, by an estimate

# Is told the seconds so far and an estimate of those to come, and may raise NotExactError.
Judge = Callable[[float, float], None]


class Pace:
    """Counts in shares of a tile."""

    def __init__(self, tiles: int, judge: Judge | None, advance: Advance) -> None:
        self.tiles, self.judge, self.advance, self.caller = tiles, judge, advance, threading.current_thread()
        self.start, self.shown, self.is_over = time.perf_counter(), 0.0, False
        self.done: list[float] = []  # any thread may append
        self.begun: dict[int, float] = {}  # by thread

    def begin(self, share: float) -> None:
        """For the work to call before each step, on any thread."""
        if self.is_over:
            raise NotExactError("The cutting was given up.")
        self.begun[threading.get_ident()] = share
        if threading.current_thread() is self.caller:
            self.look()

    def finish(self) -> None:
        self.done.append(self.begun.pop(threading.get_ident()))

    def look(self) -> None:
        more = sum(self.done.pop() for _ in range(len(self.done)))
        self.shown += more
        self.advance(100 * more / self.tiles)
        # A step counts as soon as it is begun, so that the estimate errs on the short side.
        if self.judge and (share := (self.shown + sum(self.begun.copy().values())) / self.tiles):
            seconds = time.perf_counter() - self.start
            self.judge(seconds, seconds * (1 / share - 1))


Cut = Callable[[Mesh, Pace], None]


def in_one_step(cut: Callable[[Mesh, float], None]) -> Cut:
    """From a function of a tile's mesh and its share of the window."""

    def step(part: Mesh, pace: Pace) -> None:
        pace.begin(1)
        cut(part, 1 / pace.tiles)
        pace.finish()

    return step


def seams(box: Box, side: int) -> tuple[Floats, Floats]:
    """The x and the y between so many tiles a side."""
    shares = (np.arange(1, side) - OFFSET) / side
    return box[0] + shares * (box[1] - box[0]), box[2] + shares * (box[3] - box[2])


def divide(mesh: Mesh, cell: int, box: Box, xs: Floats, ys: Floats) -> list[tuple[int, Box]]:
    across, upright = [box[0], *xs.tolist(), box[1]], [box[2], *ys.tolist(), box[3]]
    boxes = [(*xlim, *ylim) for xlim in pairwise(across) for ylim in pairwise(upright)]
    return list(zip(mesh.divide(cell, across[1:-1], upright[1:-1]), boxes))


def cut_in_tiles(
    mesh: Mesh, xs: Floats, ys: Floats, new_cut: Callable[[], Cut], judge: Judge | None, threads: int = MOST_THREADS
) -> None:
    """`new_cut` is called once for each thread."""
    tiles = divide(mesh, 0, mesh.box, xs, ys)
    # Scattered over the window, so that the first stand for all.
    tiles = [tiles[place] for place in sorted(range(len(tiles)), key=lambda place: (place + 1) * 0.6180339887 % 1)]
    own, parts = threading.local(), []

    def cut_tile(tile: tuple[int, Box]) -> tuple[Floats, Ints]:
        if not hasattr(own, "cut"):
            own.cut, own.mesh = new_cut(), Mesh(mesh.box, len(mesh.cells), mesh.max_cells, keeps_cuts=True)
            own.mesh.slack = mesh.slack
            parts.append(own.mesh)
        part = own.mesh
        part.box = tile[1]
        part.clear()
        own.cut(part, pace)
        return part.arrays.cuts[1 : len(part)].copy(), part.cells[: len(part), OWNER].copy()

    with progress("Cutting cells", 100, "%") as advance:
        pace = Pace(len(tiles), judge, advance)
        if len(tiles) == 1:
            return new_cut()(mesh, pace)
        with in_order(cut_tile, tiles, pace.look, threads) as results:
            try:
                for done, ((cell, _), (cuts, owners)) in enumerate(zip(tiles, results), 1):
                    places = mesh.repeat(cell, cuts)
                    mesh.cells[places[places != NO_CELL], OWNER] = owners[places != NO_CELL]
                    cells = len(mesh) * len(tiles) / done
                    if len(mesh) > max(mesh.max_cells / 20, 10_000) and cells > HOPELESS * mesh.max_cells:
                        raise mesh.too_many(f"roughly {cells:,.0f}")
            finally:
                pace.is_over = True
                for part in parts:  # which stops the kernels that are still at work
                    part.counts[OVERFLOWED] = 1

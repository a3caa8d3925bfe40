"""A partition from labels alone: sample a lattice along the boundaries, search its edges, and join the crossings."""

import math
from collections.abc import Callable

import numpy as np

from ...basics.arrays import Floats, Ints
from ..box import Box
from ..partition import Edges
from .cells import CellJoiner
from .lattice import REFINEMENT, sample_lattice
from .sampler import Sampler

RESOLUTION = 176
EVALUATIONS_PER_CELL = 3.3  # of the coarse grid; intricate boundaries take more
LEAST_HALVINGS, MOST_HALVINGS = 2, 10


def trace(decide: Callable[[Floats], Ints], box: Box, resolution: tuple[int, int], seeds: Floats) -> tuple[Edges, int]:
    """The edges between the classes that `decide` gives for (n, 2) points, and the number of evaluations."""
    room = min(
        (high - low) / (REFINEMENT * cells) / math.ulp(max(-low, high))
        for low, high, cells in zip(box[::2], box[1::2], resolution)
    )
    if room < 16:
        raise ValueError("float64 cannot hold this resolution so far from the origin. Lower it, or widen the window.")
    # Below the default resolution, the boundaries' share outweighs the coarse grid's, and it falls only linearly.
    side = math.sqrt(math.prod(resolution))
    sampler = Sampler(decide, box, int(EVALUATIONS_PER_CELL * side * max(side, RESOLUTION)))
    lattice = sample_lattice(sampler, box, resolution)
    strays, their_labels = lattice.unexplained(seeds)
    affordable = int(0.95 * sampler.spare) // max(lattice.crossed_edges(), 1)
    halvings = min(int(np.clip(affordable, LEAST_HALVINGS, MOST_HALVINGS)), int(math.log2(room)) - 3)
    return CellJoiner(sampler, halvings).edges(lattice, strays, their_labels), sampler.evaluations

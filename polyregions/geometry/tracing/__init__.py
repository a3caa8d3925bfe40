"""A partition from labels alone: sample a lattice along the boundaries, search its edges, and join the crossings."""

import math
from collections.abc import Callable

import numpy as np

from ...basics.arrays import Floats, Ints
from ..box import Box
from ..partition import Edges
from .cells import CellJoiner
from .lattice import sample_lattice
from .plan import LEAST_HALVINGS, MOST_HALVINGS, Plan
from .sampler import Sampler

JUNCTION_SEARCHES = 6  # what closing in on one costs, in searches along an edge


def trace(
    decide: Callable[[Floats], Ints], box: Box, plan: Plan, seeds: Floats, seed_labels: Ints
) -> tuple[Edges, int]:
    """The edges between the classes that `decide` gives for (n, 2) points, and the number of evaluations."""
    room = min(
        (high - low) / (2**plan.levels * cells) / math.ulp(max(-low, high))
        for low, high, cells in zip(box[::2], box[1::2], plan.resolution)
    )
    if room < 16:
        raise ValueError("float64 cannot hold this resolution so far from the origin. Lower it, or widen the window.")
    sampler = Sampler(decide, box, plan.budget, plan.limit)
    lattice = sample_lattice(sampler, box, plan)
    # Asking again steps off any tie that a seed lies on, which is not worth much of a limit.
    strays, their_labels = lattice.unexplained(seeds, sampler(seeds) if len(seeds) <= sampler.left / 8 else seed_labels)
    searches = max(lattice.crossed_edges(), 1)
    affordable = int(0.95 * sampler.spare) // searches
    if plan.limit < math.inf:  # seeds and junctions cannot overrun it, so their share is kept back
        later = 4 * len(strays) + JUNCTION_SEARCHES * lattice.junctions()
        affordable = min(affordable, int(sampler.left) // (searches + later))
    halvings = min(int(np.clip(affordable, LEAST_HALVINGS, MOST_HALVINGS)), int(math.log2(room)) - 3)
    return CellJoiner(sampler, halvings, plan.is_tight).edges(lattice, strays, their_labels), sampler.evaluations

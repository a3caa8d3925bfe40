"""How finely to trace, and with how many evaluations."""

import math
from typing import NamedTuple

RESOLUTION = 176
LEVELS = 2  # how often the coarse cells are halved along the boundaries
LEAST_HALVINGS, MOST_HALVINGS = 2, 10  # of a crossed edge, in search of the boundary
EVALUATIONS_PER_CELL = 3.3  # of the coarse grid; intricate boundaries take more
COARSE_SHARE = 0.4  # of a limit, at most


class Plan(NamedTuple):
    resolution: tuple[int, int] = (RESOLUTION, RESOLUTION)
    limit: float = math.inf  # of evaluations, which is never passed
    levels: int = LEVELS

    @classmethod
    def within(cls, limit: float) -> "Plan":
        """A low limit starts from a coarser grid, and refines it towards the default's finest cells while it lasts."""
        side, levels = RESOLUTION, LEVELS
        fitting = max(int(math.sqrt(min(COARSE_SHARE * max(limit, 0), (side + 1) ** 2))) - 1, 1)
        while side > fitting and side % 2 == 0:  # so that a higher limit asks at the same nodes, and more
            side, levels = side // 2, levels + 1
        return cls((min(side, fitting),) * 2, limit, levels)

    @property
    def coarse_nodes(self) -> int:
        return (self.resolution[0] + 1) * (self.resolution[1] + 1)

    @property
    def is_tight(self) -> bool:
        """Whether the limit is too low for the default resolution."""
        return COARSE_SHARE * self.limit < Plan().coarse_nodes

    @property
    def budget(self) -> int:
        """The evaluations to aim for."""
        # Below the default resolution, the boundaries' share outweighs the coarse grid's, and it falls only linearly.
        side = math.sqrt(math.prod(self.resolution)) * 2 ** (self.levels - LEVELS)
        return int(min(EVALUATIONS_PER_CELL * side * max(side, RESOLUTION), self.limit))

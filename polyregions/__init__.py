"""The decision regions and boundaries of an N-class classifier, as shapely geometry."""

from .basics.errors import NotExactError
from .fullspace.changes import nearest_boundary
from .fullspace.crossings import crossings
from .fullspace.polyhedra import Polyhedra, polyhedra
from .fullspace.polyhedron import Polyhedron
from .fullspace.shortcut import check_shortcut
from .grid import Grid, evaluate_grid
from .lines.clipping import clip_lines
from .lines.lines import Line, cyclic_lines, pairwise_lines
from .plot.entrance import plot_regions
from .regions.decide import decision_regions, linear_cells
from .regions.regions import Regions
from .regions.voronoi import voronoi_regions
from .space.window import Window

__all__ = [
    "Grid",
    "Line",
    "NotExactError",
    "Polyhedra",
    "Polyhedron",
    "Regions",
    "Window",
    "check_shortcut",
    "clip_lines",
    "crossings",
    "cyclic_lines",
    "decision_regions",
    "evaluate_grid",
    "linear_cells",
    "nearest_boundary",
    "pairwise_lines",
    "plot_regions",
    "polyhedra",
    "voronoi_regions",
]


def __dir__() -> list[str]:
    return __all__

"""The decision regions and boundaries of an N-class classifier, as shapely geometry."""

from .clipping import clip_lines
from .decide import decision_regions, linear_cells
from .distances import nearest_boundary
from .errors import NotExactError
from .grid import Grid, evaluate_grid
from .lines import Line, cyclic_lines, pairwise_lines
from .plotting import plot_regions
from .regions import Regions
from .shortcut import check_shortcut
from .voronoi import voronoi_regions
from .window import Window

__all__ = [
    "Grid",
    "Line",
    "NotExactError",
    "Regions",
    "Window",
    "check_shortcut",
    "clip_lines",
    "cyclic_lines",
    "decision_regions",
    "evaluate_grid",
    "linear_cells",
    "nearest_boundary",
    "pairwise_lines",
    "plot_regions",
    "voronoi_regions",
]

"""The decision regions and boundaries of an N-class classifier, as shapely geometry."""

from .clipping import clip_lines
from .decide import decision_regions
from .lines import Line, cyclic_lines, pairwise_lines
from .regions import Regions
from .shortcut import check_shortcut
from .window import Window

__all__ = [
    "Line",
    "Regions",
    "Window",
    "check_shortcut",
    "clip_lines",
    "cyclic_lines",
    "decision_regions",
    "pairwise_lines",
]

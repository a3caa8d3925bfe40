"""The decision regions and boundaries of an N-class classifier, as shapely geometry."""

from .decide import decision_regions
from .regions import Regions
from .window import Window

__all__ = ["Regions", "Window", "decision_regions"]

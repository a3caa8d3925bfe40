"""The window's rectangle as kernels see it."""

import math

import numpy as np

from ..basics.arrays import Floats
from ..basics.compiling import jitable
from .predicates import Point

Box = tuple[float, float, float, float]  # x_min, x_max, y_min, y_max

FRAME = -1  # stands in for the class, or the edge, beyond the window's frame


def at_shares(box: Box, shares: Floats) -> Floats:
    """The points at these shares of the width and height, from the lower left corner."""
    return box[::2] + shares * np.subtract(box[1::2], box[::2])


def grain(box: Box) -> Point:
    """The distances along x and y below which two vertices count as one."""
    x_min, x_max, y_min, y_max = box
    return (
        max((x_max - x_min) * 2.0**-43, 4 * math.ulp(max(-x_min, x_max))),
        max((y_max - y_min) * 2.0**-43, 4 * math.ulp(max(-y_min, y_max))),
    )


def slack(box: Box) -> Point:
    """How far along x and y a computed vertex may lie from its true place."""
    along_x, along_y = grain(box)
    return along_x / 4, along_y / 4


@jitable
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)

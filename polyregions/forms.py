"""The neutral forms: what an exact model is on a window's plane, with nothing of its library left."""

from typing import NamedTuple

from .arrays import Floats


class Planes(NamedTuple):
    """Rows (a, b, c, c_low) that score a·x + b·y + c + c_low. The largest wins, and ties go to the first."""

    rows: Floats


Form = Planes

"""The tie lines of linear scores: the book's cycle of pairs, and all pairs."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from ..basics.arrays import Floats, Ints, as_floats
from ..basics.bulk import collector_paused
from ..basics.classes import Label, Pair
from ..readers.view import View
from ..space.window import as_slice


@dataclass(frozen=True)
class Line:
    """The line ``a*x + b*y + c = 0``. The left side is positive where the pair's second class scores higher.

    >>> line = Line(3, 4, -12)
    >>> print(line)
    3*x + 4*y - 12 = 0
    >>> line.y_at(2), f"{line:.1f}"
    (1.5, '3.0*x + 4.0*y - 12.0 = 0')
    >>> f"{Line(0.5, 0.000042, -3):.2f}"
    '0.50*x + 4.2e-05*y - 3.00 = 0'

    Where two scores have equal weights, ``a`` and ``b`` are both zero and there is no line to draw.
    """

    a: float
    b: float
    c: float
    names: tuple[str, ...] = field(default=("x", "y"), compare=False)

    def y_at(self, x: Any) -> Any:
        """The y of the line at a number or an array of x.

        Returns
        -------
        float, or array of the shape of x

        Raises
        ------
        ValueError
            If the line is vertical, or if the two classes have equal weights.
        """
        if self.b == 0:
            advice = "is vertical. Use x_at(y)" if self.a else "is no line: the two classes have equal weights"
            raise ValueError(f"There is no y to give, because {self} {advice}.")
        return _solve(self.a, as_floats(x, "x"), self.c, self.b)

    def x_at(self, y: Any) -> Any:
        """The x of the line at a number or an array of y.

        Returns
        -------
        float, or array of the shape of y

        Raises
        ------
        ValueError
            If the line is horizontal, or if the two classes have equal weights.
        """
        if self.a == 0:
            advice = "is horizontal. Use y_at(x)" if self.b else "is no line: the two classes have equal weights"
            raise ValueError(f"There is no x to give, because {self} {advice}.")
        return _solve(self.b, as_floats(y, "y"), self.c, self.a)

    def __format__(self, spec: str) -> str:
        values, suffixes = (self.a, self.b, self.c), (f"*{self.names[0]}", f"*{self.names[1]}", "")
        return f"{sum_text(values, suffixes, term_specs(values, spec))} = 0"

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"Line({self})"


def term_specs(values: Sequence[float], spec: str) -> list[str]:
    """A format for each factor, and last the constant.

    Fixed decimals would lose the small factor of a large feature, so such a factor keeps two significant digits.
    """
    if not (fixed := re.fullmatch(r"(.*?)(?:\.(\d+))?[fF]", spec)):
        return [spec or ".6g"] * len(values)
    decimals = int(fixed[2] or 6)
    least = 10.0 ** ((decimals > 1) - decimals)
    is_lost = [abs(value) < least and value != round(value, decimals) for value in values]
    is_lost[-1] &= any(is_lost[:-1])
    return [f"{fixed[1]}.2g" if each else spec for each in is_lost]


def sum_text(values: Iterable[float], suffixes: Iterable[str], specs: Iterable[str]) -> str:
    text = ""
    for value, suffix, spec in zip(values, suffixes, specs):
        if value:
            sign = (" - " if value < 0 else " + ") if text else "-" * bool(value < 0)
            text += f"{sign}{abs(value):{spec}}{suffix}"
    return text or "0"


def _solve(factor: float, known: Floats, constant: float, divisor: float) -> Any:
    unknown = -(factor * known + constant) / divisor + 0.0
    return unknown if known.ndim else float(unknown)


class PairwiseLines(Mapping[Pair, Line]):
    """The line of every pair, computed when it is looked up. The reversed pair gives the negated line."""

    def __init__(self, planes: Floats, view: View) -> None:
        self.planes, self.classes, self.names = planes, view.model.classes, view.plane.names or Line.names

    def coefficients(self, first: Ints, second: Ints) -> Floats:
        """Rows (a, b, c) of the second classes' scores less the first's."""
        with np.errstate(over="ignore", invalid="ignore"):
            minuend, subtrahend = self.planes.take(second, axis=0), self.planes.take(first, axis=0)
            overflows = (np.isinf(minuend - subtrahend) & np.isfinite(minuend) & np.isfinite(subtrahend)).any(axis=1)
            factor = np.where(overflows, 0.5, 1)[:, None]
            rows = np.where(minuend == subtrahend, 0, minuend * factor - subtrahend * factor)  # two masked classes tie
        rows[:, 2] += rows[:, 3]
        return rows[:, :3]

    @collector_paused()
    def select(self, first: Ints, second: Ints) -> dict[Pair, Line]:
        pairs = zip(self.classes.take(first).tolist(), self.classes.take(second).tolist())
        rows = self.coefficients(first, second).tolist()
        return {pair: Line(a, b, c, self.names) for pair, (a, b, c) in zip(pairs, rows)}

    def __getitem__(self, pair: Pair) -> Line:
        first, second = self.classes.pair(pair)
        if first == second:
            raise KeyError(f"{pair!r} is not a pair of two different classes")
        (a, b, c, c_low), (less_a, less_b, less_c, less_low) = self.planes[second].tolist(), self.planes[first].tolist()
        a, b, c = a - less_a, b - less_b, (c - less_c) + (c_low - less_low)
        if not math.isfinite(a + b + c):
            a, b, c = self.coefficients(np.array([first]), np.array([second]))[0].tolist()
        return Line(a, b, c, self.names)

    def __iter__(self) -> Iterator[Pair]:
        return combinations(self.classes.labels, 2)

    def __len__(self) -> int:
        return math.comb(len(self.classes), 2)

    def __repr__(self) -> str:
        return f"<the {len(self):,} pairwise lines of {len(self.classes):,} classes>"


def cycle(count: int) -> tuple[Ints, Ints]:
    """Each class after the one before it: what rolling the rows by one pairs up. One class has no pair."""
    second = np.arange(count if count > 1 else 0)
    return np.roll(second, 1), second


def pairwise_lines(
    model: Any, window: Any = None, *, labels: Iterable[Label] | None = None, threshold: float | None = None
) -> PairwiseLines:
    """The tie line of every pair of classes, as a lazy mapping from a pair of labels to its `Line`.

    >>> lines = pairwise_lines(([[0, 0], [1, 0], [0, 1], [1, 1]], [0, -1, -1, -3]))
    >>> len(lines), lines[0, 3]
    (6, Line(1*x + 1*y - 3 = 0))

    The lines are in the window's coordinates. A model with two features needs no window.

    Returns
    -------
    mapping from pair of labels to Line
        The reversed pair gives the negated line.

    Raises
    ------
    NotExactError
        If the model is not linear.
    ValueError
        If the model does not fit the window, or has more than two features and no window.
    """
    view = View(model, as_slice(((0, 1), (0, 1)) if window is None else window), labels, threshold)
    return PairwiseLines(view.planes(), view)


def cyclic_lines(
    model: Any, window: Any = None, *, labels: Iterable[Label] | None = None, threshold: float | None = None
) -> dict[Pair, Line]:
    """The book's shortcut: roll the rows of the weight and bias by one, and subtract. N lines for N classes.

    >>> cyclic_lines(([[0, 0], [1, 0], [0, 1]], [0, -1, -2]))
    {(2, 0): Line(-1*y + 2 = 0), (0, 1): Line(1*x - 1 = 0), (1, 2): Line(-1*x + 1*y - 1 = 0)}

    Returns
    -------
    dict from pair of labels to Line
        Each class is paired with the one before it, and the first with the last.

    Raises
    ------
    NotExactError
        If the model is not linear.
    ValueError
        If the model does not fit the window, or has more than two features and no window.
    """
    lines = pairwise_lines(model, window, labels=labels, threshold=threshold)
    return lines.select(*cycle(len(lines.classes)))

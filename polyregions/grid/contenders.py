"""Which linear scores matter in a part of the window. This is planned on the host, so that no device is waited for.

Planes have the shape (4, classes), and none is masked.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..basics.arrays import Floats, Ints
from ..geometry.box import Box

ROUNDING = 2.0**-48  # of a score's terms
MOST_SCORES = 2**16  # that are computed without a look for classes to drop


def contenders(planes: Floats, classes: Ints, box: Box, leaders: int = 1, reach: float = 0.0) -> Ints:
    """The classes that may come within `reach` of one of the best few at the middle of the box."""
    (a, b, c), (x_min, x_max, y_min, y_max) = planes[:3, classes], box
    middle = a * ((x_min + x_max) / 2) + b * ((y_min + y_max) / 2) + c
    noise = ROUNDING * (abs(a) * max(-x_min, x_max) + abs(b) * max(-y_min, y_max) + abs(c))
    best = middle.argpartition(-min(leaders, len(classes)))[-leaders:, None]
    spread = abs(a - a[best]) * ((x_max - x_min) / 2) + abs(b - b[best]) * ((y_max - y_min) / 2)
    return classes[(middle - middle[best] + spread + noise + noise[best]).max(axis=0) >= -reach]


def blocks(
    planes: Floats, x: Floats, y: Floats, leaders: int, reach: float, is_quick: Callable[[Ints, Floats, Floats], bool]
) -> Iterator[tuple[slice, slice, Ints]]:
    """The rows, columns and contenders of blocks that are quick to fill."""
    pending: list[tuple[slice, slice, Ints]] = [(slice(0, len(y)), slice(0, len(x)), np.arange(planes.shape[1]))]
    while pending:
        rows, columns, classes = pending.pop()
        some_x, some_y = x[columns], y[rows]
        classes = contenders(planes, classes, (some_x[0], some_x[-1], some_y[0], some_y[-1]), leaders, reach)
        if len(some_x) == len(some_y) == 1 or is_quick(classes, some_x, some_y):
            yield rows, columns, classes
        elif len(some_x) > len(some_y):
            pending += [(rows, half, classes) for half in _halves(columns)]
        else:
            pending += [(half, columns, classes) for half in _halves(rows)]


def _halves(part: slice) -> list[slice]:
    middle = (part.start + part.stop) // 2
    return [slice(part.start, middle), slice(middle, part.stop)]


def winners_at(planes: Floats, points: Floats) -> Ints:
    """With exact ties to the first class."""
    winners = np.empty(len(points), np.int64)
    pending: list[tuple[Ints, Ints, int]] = [(np.arange(len(points)), np.arange(planes.shape[1]), 0)]
    while pending:
        places, classes, axis = pending.pop()
        x, y = points[places].T
        classes = contenders(planes, classes, (x.min(), x.max(), y.min(), y.max()))
        if len(places) > 1 and len(places) * len(classes) > MOST_SCORES:
            order = places[points[places, axis].argpartition(len(places) // 2)]
            pending += [(half, classes, 1 - axis) for half in np.array_split(order, 2)]
            continue
        few, leader = planes[:, classes], np.zeros(len(places), int)
        for _ in range(2):  # scores less that of a near rival keep their digits, far from the origin too
            a, b, c, c_low = few[:, None] - few[:, leader, None]
            leader = (a * x[:, None] + b * y[:, None] + (c + c_low)).argmax(axis=1)
        winners[places] = classes[leader]
    return winners

"""Confidence and margin for linear scores, block by block, with only the classes that matter in each block.

Planes have the shape (4, classes), as in `winners`.
"""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ..basics.progress import Advance
from .devices import chunk_values

NEGLIGIBLE = 38.0  # how far below the winner's a score changes no bit of the sum
REACH = 300.0  # how far a score may move along a row, so that the winner's term cannot underflow
FLOOR = -350.0  # exponents stop here: negligible beside the winner's, and never slow subnormal numbers
MOST_FACTORS = 2**23


def dense_scores(planes: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(pixels, classes). Few classes are laid out class by class, which reduces much faster."""
    a, b, c, _ = planes
    if len(a) < 64:
        return ((a[:, None] * x)[:, None] + (b[:, None] * y + c[:, None])[:, :, None]).flatten(1).T
    return (x[:, None] * a + (y[:, None] * b + c)[:, None]).flatten(0, 1)


def margin_of(scores: Tensor) -> Tensor:
    """The best score less the second. Overwrites the scores."""
    best, winner = scores.max(1, keepdim=True)
    return best[:, 0] - scores.scatter_(1, winner, -torch.inf).amax(1)


def fill_margin(planes: Tensor, x: Tensor, y: Tensor, out: Tensor, advance: Advance) -> None:
    for rows, columns, classes in _blocks(planes, x, y, 2, 0.0, lambda *_: False):
        block = out[rows, columns]
        block.copy_(margin_of(dense_scores(planes[:, classes], x[columns], y[rows])).view(block.shape))
        advance(block.numel())


def fill_confidence(planes: Tensor, x: Tensor, y: Tensor, winners: Tensor, out: Tensor, advance: Advance) -> None:
    places = torch.empty(planes.shape[1], dtype=torch.int64, device=x.device)
    for rows, columns, classes in _blocks(planes, x, y, 1, NEGLIGIBLE + math.log(len(places)), _factors_well):
        block, few = out[rows, columns], planes[:, classes]
        if len(classes) == 1:
            advance(block.fill_(1).numel())
        elif _factors_well(few, x[columns]):
            places[classes] = torch.arange(len(classes), device=x.device)
            width = max(1, MOST_FACTORS // len(classes))
            strips = x[columns].split(width), winners[rows, columns].split(width, 1), block.split(width, 1)
            for some_x, winner, strip in zip(*strips):
                _factored(few, some_x, y[rows], winner, places, strip)
                advance(strip.numel())
        else:
            scores = dense_scores(few, x[columns], y[rows])
            terms = scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=FLOOR).exp_()
            block.copy_(terms.sum(1).reciprocal_().view(block.shape))
            advance(block.numel())


def _blocks(
    planes: Tensor, x: Tensor, y: Tensor, leaders: int, reach: float, is_quick: Callable[[Tensor, Tensor], bool]
) -> Iterator[tuple[slice, slice, Tensor]]:
    """Blocks that are quick or small, each with the classes that come within `reach` of one of its best few."""
    pending = [(slice(0, len(y)), slice(0, len(x)), (planes[2] > -torch.inf).nonzero()[:, 0])]
    while pending:
        rows, columns, classes = pending.pop()
        some_x, some_y, (a, b, c, _) = x[columns], y[rows], planes[:, classes]
        middle = a * ((some_x[0] + some_x[-1]) / 2) + b * ((some_y[0] + some_y[-1]) / 2) + c
        best = middle.topk(min(leaders, len(classes))).indices[:, None]
        spread = (a - a[best]).abs() * (some_x[-1] - some_x[0]) + (b - b[best]).abs() * (some_y[-1] - some_y[0])
        kept = (middle - middle[best] + spread / 2).amax(0) > -reach
        kept[best] = True
        classes = classes[kept]
        pixels = len(some_x) * len(some_y)
        if pixels == 1 or pixels * len(classes) <= 2 * chunk_values(x.device) or is_quick(planes[:, classes], some_x):
            yield rows, columns, classes
        else:
            pending += [(half, other, classes) for half in _halves(rows) for other in _halves(columns)]


def _halves(part: slice) -> list[slice]:
    middle = (part.start + part.stop) // 2
    return [slice(part.start, middle), slice(middle, part.stop)] if middle > part.start else [part]


def _factors_well(planes: Tensor, x: Tensor) -> bool:
    return bool((planes[0].max() - planes[0].min()) * (x[-1] - x[0]) <= 2 * REACH)


def _factored(planes: Tensor, x: Tensor, y: Tensor, winners: Tensor, places: Tensor, out: Tensor) -> None:
    """exp(a·x + b·y + c) is a column's factor times a row's, so the sum over the classes is a matrix product."""
    a, b, c, _ = planes
    a = a - (a.max() + a.min()) / 2  # a shared slope changes no probability
    peak_x = torch.where(a > 0, x[-1], x[0])
    by_column, peaks = (a[:, None] * (x - peak_x[:, None])).exp_(), a * peak_x + c
    height = max(min(32, len(x)), chunk_values(x.device) // max(len(x), len(a)))
    for some_y, winner, strip in zip(y.split(height), winners.split(height), out.split(height)):
        by_row = torch.addr(peaks, some_y, b)
        by_row = by_row.sub_(by_row.amax(1, keepdim=True)).clamp_(min=FLOOR).exp_()
        place = winner.long() if len(a) == len(places) else places.take(winner.long())
        share = by_row.gather(1, place).mul_(by_column.gather(0, place)).div_(by_row @ by_column)
        torch.clamp(share, max=1, out=strip)

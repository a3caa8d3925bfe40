"""Confidence and margin for linear scores, block by block, with only the classes that matter in each block.

Planes have the shape (4, classes), as in `contenders`.
"""

import math

import numpy as np
import torch
from torch import Tensor

from ..basics.arrays import Floats, Ints
from ..basics.progress import Advance
from .contenders import blocks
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


def fill_margin(planes: Floats, x: Floats, y: Floats, out: Tensor, advance: Advance) -> None:
    most_scores, (all_x, all_y) = 2 * chunk_values(out.device), (_sent(centres, out) for centres in (x, y))

    def is_small(classes: Ints, some_x: Floats, some_y: Floats) -> bool:
        return len(classes) * len(some_x) * len(some_y) <= most_scores

    for rows, columns, classes in blocks(planes, x, y, 2, 0.0, is_small):
        block, few = out[rows, columns], _sent(planes[:, classes], out)
        block.copy_(margin_of(dense_scores(few, all_x[columns], all_y[rows])).view(block.shape))
        advance(block.numel())


def fill_confidence(planes: Floats, x: Floats, y: Floats, winners: Tensor, out: Tensor, advance: Advance) -> None:
    values, (all_x, all_y) = chunk_values(out.device), (_sent(centres, out) for centres in (x, y))
    places = torch.empty(planes.shape[1], dtype=torch.int64, device=out.device)

    def factors_well(classes: Ints, some_x: Floats) -> bool:
        return bool(np.ptp(planes[0, classes]) * (some_x[-1] - some_x[0]) <= 2 * REACH)

    def is_quick(classes: Ints, some_x: Floats, some_y: Floats) -> bool:
        return len(classes) * len(some_x) * len(some_y) <= 2 * values or factors_well(classes, some_x)

    for rows, columns, classes in blocks(planes, x, y, 1, NEGLIGIBLE + math.log(len(places)), is_quick):
        block, few = out[rows, columns], _sent(planes[:, classes], out)
        if len(classes) == 1:
            advance(block.fill_(1).numel())
        elif factors_well(classes, x[columns]):
            places[_sent(classes, out)] = torch.arange(len(classes), device=out.device)
            width = max(1, max(MOST_FACTORS, values) // len(classes))
            strips = all_x[columns].split(width), winners[rows, columns].split(width, 1), block.split(width, 1)
            for some_x, winner, strip in zip(*strips):
                _factored(few, some_x, all_y[rows], winner, places, strip, values)
                advance(strip.numel())
        else:
            scores = dense_scores(few, all_x[columns], all_y[rows])
            terms = scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=FLOOR).exp_()
            block.copy_(terms.sum(1).reciprocal_().view(block.shape))
            advance(block.numel())


def _sent(array: Floats | Ints, to: Tensor) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(to.device)


def _factored(planes: Tensor, x: Tensor, y: Tensor, winners: Tensor, places: Tensor, out: Tensor, values: int) -> None:
    """exp(a·x + b·y + c) is a column's factor times a row's, so the sum over the classes is a matrix product."""
    a, b, c, _ = planes
    a = a - (a.max() + a.min()) / 2  # a shared slope changes no probability
    peak_x = torch.where(a > 0, x[-1], x[0])
    by_column, peaks = (a[:, None] * (x - peak_x[:, None])).exp_(), a * peak_x + c
    height = max(min(32, len(x)), values // max(len(x), len(a)))
    for some_y, winner, strip in zip(y.split(height), winners.split(height), out.split(height)):
        by_row = torch.addr(peaks, some_y, b)
        by_row = by_row.sub_(by_row.amax(1, keepdim=True)).clamp_(min=FLOOR).exp_()
        place = winner.long() if len(a) == len(places) else places.take(winner.long())
        share = by_row.gather(1, place).mul_(by_column.gather(0, place)).div_(by_row @ by_column)
        torch.clamp(share, max=1, out=strip)

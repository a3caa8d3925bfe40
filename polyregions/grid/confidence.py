"""The winner's softmax probability for linear scores.

exp(a·x + b·y + c) is a column's factor times a row's, so the sum over the classes is a matrix product.
"""

import torch
from torch import Tensor

from .devices import chunk_values

REACH = 300.0  # how far a score may move across a block, so that the winner's term cannot underflow
MOST_FACTORS = 2**23
FLOOR = -350.0  # factors stop here: negligible beside the winner's, and never slow subnormal numbers
LEAST_WIDTH = 8


def block_width(planes: Tensor, x: Tensor) -> int:
    """How many columns can share their rows' factors."""
    slopes = planes[0, planes[2] > -torch.inf]
    change = float((slopes.max() - slopes.min()) / 2 * (x[-1] - x[0]))
    safe = len(x) if change <= REACH else int((len(x) - 1) * REACH / change)
    return min(safe, max(MOST_FACTORS, chunk_values(x.device)) // planes.shape[1])


def linear_confidence(planes: Tensor, x: Tensor, y: Tensor, winners: Tensor, width: int, out: Tensor) -> None:
    a, b, c = planes[0], planes[1], planes[2]
    slopes = a[c > -torch.inf]
    a = torch.where(c > -torch.inf, a - (slopes.max() + slopes.min()) / 2, 0)  # a shared slope changes no probability
    height = max(min(64, width), chunk_values(x.device) // max(width, len(a)))
    for left in range(0, len(x), width):
        columns = slice(left, left + width)
        peak_x = torch.where(a > 0, x[columns][-1], x[left])
        by_column = (a[:, None] * (x[columns] - peak_x[:, None])).exp_()
        peaks = a * peak_x + c
        for top in range(0, len(y), height):
            rows = slice(top, top + height)
            by_row = torch.addr(peaks, y[rows], b)
            by_row = by_row.sub_(by_row.amax(1, keepdim=True)).clamp_(min=FLOOR).exp_()
            winner = winners[rows, columns].long()
            share = by_row.gather(1, winner).mul_(by_column.gather(0, winner)).div_(by_row @ by_column)
            torch.clamp(share, max=1, out=out[rows, columns])

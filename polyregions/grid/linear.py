"""Grids of linear scores, for which most classes are never scored at most pixels."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..basics.arrays import Floats, Ints
from ..basics.progress import Advance, silently
from ..geometry.linear import rounded_partition
from ..readers.torch.devices import float64_device
from ..readers.view import View
from .contenders import winners_at
from .devices import allocate, chunk_values, index_type
from .painting import SPARE_BYTES, Painter
from .smooth import dense_scores, fill_confidence, fill_margin
from .sources import Source


def linear_painter(view: View, x: Floats, y: Floats, device: torch.device, rows: Floats) -> Painter:
    def ask(points: Floats) -> Ints:
        live = np.flatnonzero(rows[:, 2] > -np.inf)
        # A power of two changes no winner, and keeps huge or tiny scores clear of overflow and underflow.
        exponent = min(max(math.frexp(abs(rows[live, :3]).max())[1], -900), 900)
        return live[winners_at(rows[live].T * 2.0**-exponent, points)]

    box = view.plane.box
    return Painter(rounded_partition(rows, box)[0].edges(), box, x, y, device, ask)


class LinearSource(Source):
    """For real-valued responses."""

    def __init__(self, view: View, x: Floats, y: Floats, device: torch.device, rows: Floats) -> None:
        super().__init__(view, x, y, float64_device(device))
        self.centres, self.rows = (x, y), rows
        self.live = np.flatnonzero(rows[:, 2] > -np.inf)
        largest = max(abs(rows[:, :2]).max(), abs(rows[:, 2].max()))
        if float(largest) * max(1, *map(abs, view.plane.box)) > 1e306:
            raise ValueError("The scores overflow float64 in this window. Scale the weights down.")

    @cached_property
    def planes(self) -> Tensor:
        return torch.from_numpy(self.rows.T.copy()).to(self.device)

    @cached_property
    def painter(self) -> Painter:
        """Of places among the live classes."""
        return linear_painter(self.view, *self.centres, self.device, self.rows[self.live])

    def batch_size(self) -> int:
        return max(1, 2 * chunk_values(self.device) // len(self.rows))

    def fill(self, response: str, rows: range, out: Tensor, advance: Advance) -> None:
        if response in ("scores", "probabilities") or (response == "margin" and len(self.live) == 1):
            return super().fill(response, rows, out, advance)
        planes, x, y = self.rows[self.live].T.copy(), self.centres[0], self.centres[1][rows.start : rows.stop]
        band = out[: len(y) * len(x)].view(len(y), len(x))
        if response == "margin":
            return fill_margin(planes, x, y, band, advance)
        winners = allocate(band.numel() + SPARE_BYTES, index_type(len(self.live)), self.device)
        self.painter.fill("winner", rows, winners, silently)
        winners = winners[: band.numel()].view(band.shape)
        fill_confidence(planes, x, y, winners, band, advance)
        if response == "probability":
            behind = torch.from_numpy(self.rows[self.chosen, :3, None] - planes[:3]).to(self.device)
            a, b, c = (row.take(winners.long()) for row in behind)
            band *= (a * self.x + b * self.y[rows.start : rows.stop, None] + c).exp()

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return dense_scores(self.planes, x, y)

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        scores = self.scores(x, y)
        terms = scores.sub_(scores.amax(1, keepdim=True)).exp_()
        return terms.div_(terms.sum(1, keepdim=True))

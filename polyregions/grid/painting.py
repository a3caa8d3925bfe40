"""The winner at every pixel, from the edges between the classes.

Along a row, the winner's index changes only where an edge crosses it. Only those changes are written, and a running
sum fills in the rest, a 64-bit word at a time. The model is asked about pixels that rounding may decide.

Here a pixel's centre lies at (column, row).
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..basics.arrays import Floats, Ints
from ..basics.progress import Advance
from ..geometry.box import Box, grain
from ..geometry.partition import Edges, run_starts
from ..readers.torch.devices import float64_device
from .devices import chunk_values

LOW_Y, HIGH_Y = range(2)  # the first rows of the table of edges
SPARE_BYTES = 16  # that painting overwrites beyond its pixels
DOUBT = 8  # times the rounding of a coordinate: how close to an edge the model is asked
MOST_ASKED = 2**18  # at once


class Painter:
    def __init__(
        self,
        edges: Edges,
        box: Box,
        x: Floats,
        y: Floats,
        device: torch.device,
        ask: Callable[[Floats], Ints],
        epsilon: float = 0.0,
    ) -> None:
        """`ask` gives the model's winners at points, and `epsilon` is how finely it tells points apart."""
        self.x, self.y, self.device, self.ask = x, y, float64_device(device), ask
        scale = len(x) / (box[1] - box[0]), len(y) / (box[3] - box[2])
        reach_x, self.reach_y = (
            DOUBT * max(unit, epsilon * max(-low, high)) * factor
            for unit, low, high, factor in zip(grain(box), box[::2], box[1::2], scale)
        )
        tail_x, tail_y, head_x, head_y = (
            (edges.vertices[ends, axis] - box[2 * axis]) * scale[axis] - 0.5
            for ends in (edges.tails, edges.heads)
            for axis in range(2)
        )
        run, rise = head_x - tail_x, head_y - tail_y
        is_level = abs(rise) <= self.reach_y
        slope = run / np.where(is_level, np.inf, rise)
        doubt = reach_x + np.where(is_level, abs(run), abs(slope) * self.reach_y)
        change = np.sign(rise) * (np.maximum(edges.right, 0) - np.maximum(edges.left, 0))  # the frame counts as 0
        self.table = np.array(
            [np.minimum(tail_y, head_y), np.maximum(tail_y, head_y), tail_x, tail_y, slope, doubt, change]
        )

    def fill(self, _: str, rows: range, out: Tensor, advance: Advance) -> None:
        """As for a `Source`, but only winners. `out` must start on a whole word."""
        width, lanes, bits = len(self.x), 8 // out.itemsize, 8 * out.itemsize
        words = out[: (len(rows) * width // lanes + 2) * lanes].view(torch.int64).zero_()
        # A change holds for the rest of its word, and then for all of the next.
        masks = [sum(1 << bits * lane for lane in range(first, lanes)) for first in range(lanes)]
        rest_of_word = torch.tensor(masks, device=out.device)

        first = np.maximum(np.ceil(self.table[LOW_Y] - self.reach_y), rows.start)
        counts = (np.minimum(np.floor(self.table[HIGH_Y] + self.reach_y) + 1, rows.stop) - first).astype(np.int64)
        met = np.flatnonzero(counts > 0)
        doubtful = []
        for start, stop in pairwise(run_starts(counts[met].cumsum() // (chunk_values(out.device) // 4))):
            some = met[start:stop]
            places, changes, spans = self._crossings(some, first[some], counts[some], out.device)
            places -= rows.start * width
            word, at_once = places >> (lanes.bit_length() - 1), changes * rest_of_word.take(places & (lanes - 1))
            words.scatter_add_(0, word, at_once)
            words[1:].scatter_add_(0, word, changes.mul_(masks[0]).sub_(at_once))
            doubtful += spans
        words.cumsum_(0)
        if doubtful:
            self._settle(np.hstack(doubtful), rows, out)
        advance(len(rows) * width)

    def _crossings(
        self, edges: Ints, first: Floats, counts: Ints, device: torch.device
    ) -> tuple[Tensor, Tensor, list[Floats]]:
        """The flat pixels at which the index changes, and by how much. And any spans in doubt, as (row, x, reach)."""
        total = int(counts.sum())
        table = torch.from_numpy(np.vstack([self.table[:, edges], first - (counts.cumsum() - counts)])).to(device)
        edge = torch.repeat_interleave(torch.from_numpy(counts).to(device), output_size=total)
        low, high, tail_x, tail_y, slope, doubt, change, row = table.gather(1, edge.expand(len(table), -1))
        row += torch.arange(total, dtype=torch.float64, device=device)
        x = torch.addcmul(tail_x, slope, row - tail_y)
        changes = change.mul_((low <= row).logical_and_(row < high)).long()
        places = x.ceil().clamp_(0, len(self.x)).add_(row, alpha=len(self.x)).long()
        near = (x.round().sub_(x).abs_() <= doubt).nonzero()[:, 0]
        return places, changes, [torch.stack([row, x, doubt])[:, near].numpy(force=True)] if len(near) else []

    def _settle(self, spans: Floats, rows: range, out: Tensor) -> None:
        """Whole words are asked about, because two edges that rounding has swapped spoil the sum of a word."""
        (row, x, reach), width, lanes = spans, len(self.x), 8 // out.itemsize
        columns = np.array([np.ceil(x - reach), np.floor(x + reach)]).clip(0, width - 1)
        first, last = ((row - rows.start) * width + columns).astype(np.int64) // lanes
        order = first.argsort()
        stops = np.maximum.accumulate(last[order] + 1) * lanes
        sizes = (stops - np.maximum(first[order] * lanes, np.append(0, stops[:-1]))).clip(min=0)
        pixels = (stops - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
        pixels = pixels[pixels < len(rows) * width]
        for start in range(0, len(pixels), MOST_ASKED):
            some = pixels[start : start + MOST_ASKED]
            winners = self.ask(np.column_stack([self.x[some % width], self.y[rows.start + some // width]]))
            out[torch.from_numpy(some).to(out.device)] = torch.from_numpy(winners).to(out.dtype).to(out.device)

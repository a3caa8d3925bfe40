"""Grids for which the model is evaluated at every pixel."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..basics.arrays import Floats
from ..basics.progress import Advance
from ..forms.decisions import Scores, nan_error
from ..readers.model import BATCH_VALUES
from ..readers.torch.devices import converted, float64_device
from ..readers.torch.module import Module
from ..readers.view import View
from .devices import chunk_values
from .smooth import margin_of


class Source(ABC):
    """Evaluates batches of pixels, each a block of the columns `x` by the rows `y`."""

    dtype = torch.float64  # of real-valued responses
    chosen = 0  # the class that the response "probability" is about

    def __init__(self, view: View, x: Floats, y: Floats, device: torch.device) -> None:
        """The values are computed on the device."""
        self.view, self.model, self.device = view, view.model, device
        self.x, self.y = (torch.from_numpy(centres).to(float64_device(device)) for centres in (x, y))

    def batch_size(self) -> int:
        return self.model.batch_size(max(BATCH_VALUES, chunk_values(self.device)))

    @abstractmethod
    def scores(self, x: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def probabilities(self, x: Tensor, y: Tensor) -> Tensor: ...

    def margin(self, x: Tensor, y: Tensor) -> Tensor:
        return margin_of(self.scores(x, y))

    def probability(self, x: Tensor, y: Tensor) -> Tensor:
        return self.probabilities(x, y)[:, self.chosen]

    def fill(self, response: str, rows: range, out: Tensor, advance: Advance) -> None:
        """`out` is flat, and has room to spare."""
        batch, width, y = self.batch_size(), len(self.x), self.y[rows.start : rows.stop]
        height, columns = max(1, batch // width), -(-width // -(-width // batch))
        depth = len(self.model.classes) if response in ("scores", "probabilities") else 1
        respond, band = getattr(self, response), out[: len(y) * width * depth].view(len(y), width, depth)
        with self.model.running():
            for some_x, strip in zip(self.x.split(columns), band.split(columns, 1)):
                for some_y, block in zip(y.split(height), strip.split(height)):
                    block.copy_(respond(some_x, some_y).reshape(block.shape))
                    advance(len(some_x) * len(some_y))


class DenseSource(Source):
    """Asks the model at every pixel."""

    @abstractmethod
    def winner(self, x: Tensor, y: Tensor) -> Tensor: ...

    def estimated_seconds(self) -> float:
        """For the winners at all pixels, from one batch. A GPU gets another before it, to warm up."""
        pixels = len(self.x) * len(self.y)
        batch = min(self.batch_size(), pixels // 16)
        x, y = self.x[:batch], self.y[: max(1, batch // len(self.x))]
        with self.model.running():
            for _ in range(1 + (self.device.type != "cpu")):
                start = time.perf_counter()
                self.winner(x, y)[0].item()
        return (time.perf_counter() - start) * pixels / (len(x) * len(y))


class ModuleSource(DenseSource):
    def __init__(
        self, view: View, x: Floats, y: Floats, device: torch.device, module: Module, decision: Scores
    ) -> None:
        super().__init__(view, x, y, float64_device(device) if module.dtype == torch.float64 else device)
        self.model = self.module = module if module.device == self.device else module.on(self.device)
        self.decision = decision
        self.dtype = torch.promote_types(module.dtype, torch.float32)
        self.spanning = torch.from_numpy(module.features.transform(view.plane.spanning_rows())).to(self.x.device)
        self.columns: Tensor | None = None  # the last block's, whose inputs are kept for the blocks above it
        self.largest = torch.zeros((), dtype=self.dtype, device=self.device)  # NaN once any output was

    def fill(self, response: str, rows: range, out: Tensor, advance: Advance) -> None:
        super().fill(response, rows, out, advance)
        if math.isnan(self.largest):  # only now, because to look is to wait for the device
            raise nan_error()

    def _run(self, x: Tensor, y: Tensor) -> Tensor:
        if x is not self.columns:
            across, up, origin = self.spanning
            self.columns, self.bottom_row, self.rise = x, torch.addr(origin, x, across).flatten(), up.repeat(len(x))
        inputs = torch.addr(self.bottom_row, y, self.rise).view(-1, *self.module.features.shape)
        return self.module.run(converted(inputs, self.device, self.module.dtype))

    def _noted(self, values: Tensor) -> Tensor:
        self.largest = torch.maximum(self.largest, values.max())
        return values

    def _outputs(self, x: Tensor, y: Tensor) -> Tensor:
        return self._noted(self._run(x, y)).to(self.dtype)

    def winner(self, x: Tensor, y: Tensor) -> Tensor:
        if self.decision.cut is not None:
            return self.decision.above_cut(self._outputs(x, y))
        best, winners = self._run(x, y).max(1)
        self._noted(best)
        return winners

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return self.decision.scores(self._outputs(x, y))

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        return self.decision.probabilities(self._outputs(x, y))

    def confidence(self, x: Tensor, y: Tensor) -> Tensor:
        output = self._outputs(x, y)
        return self.decision.probabilities(output).gather(1, self.decision.scores(output).max(1, keepdim=True).indices)


class ArraySource(DenseSource):
    """A model that takes numpy arrays or frames. It runs where it runs, and its answers gather on the CPU."""

    def __init__(self, view: View, x: Floats, y: Floats) -> None:
        super().__init__(view, x, y, torch.device("cpu"))

    def _ask(self, method: Callable[[Any], Any], x: Tensor, y: Tensor, dtype: type = float) -> Tensor:
        points = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(-1, 2).numpy()
        answer = method(self.view.plane.numbers_at(points))
        answer = answer if isinstance(answer, Tensor) else torch.from_numpy(answer.astype(dtype))
        if math.isnan(answer.max()):
            raise nan_error()
        return answer

    def winner(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.winners, x, y, int)

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.scores, x, y)

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.probabilities, x, y)

    def closest_duel(self, x: Tensor, y: Tensor) -> Tensor:
        """The margin of a vote, which is zero where no class beats all others. Its scores only count the votes."""
        assert self.model.duels is not None
        duels, count = self._ask(self.model.duels, x, y), len(self.model.classes)
        worst = duels.new_full((len(duels), count), torch.inf)
        for classes, leads in zip(torch.triu_indices(count, count, 1, device="cpu"), (duels, -duels)):
            worst.scatter_reduce_(1, classes.expand_as(leads), leads, "amin")
        return worst.amax(1).clamp_(min=0)

    def confidence(self, x: Tensor, y: Tensor) -> Tensor:
        return self.probabilities(x, y).gather(1, self.winner(x, y)[:, None])

"""Where a grid's values come from: linear scores, a torch module, or any other model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..basics.arrays import Floats
from ..basics.progress import Advance, silently
from ..forms.decisions import Scores, nan_error
from ..readers.torch.module import Module
from ..readers.view import View
from .devices import chunk_values, has_float64, require_float64
from .smooth import dense_scores, fill_confidence, fill_margin, margin_of
from .winners import linear_winners


class Source(ABC):
    """Evaluates batches of pixels, each a block of the columns `x` by the rows `y`."""

    dtype = torch.float64  # of real-valued responses
    chosen = 0  # the class that the response "probability" is about

    def __init__(self, view: View, device: torch.device) -> None:
        self.view, self.model, self.device = view, view.model, device
        self.batch = view.model.batch_size(4 * chunk_values(device))

    @abstractmethod
    def winners(self, x: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def scores(self, x: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def probabilities(self, x: Tensor, y: Tensor) -> Tensor: ...

    def confidence(self, x: Tensor, y: Tensor) -> Tensor:
        return self.probabilities(x, y).gather(1, self.winners(x, y)[:, None])

    def probability(self, x: Tensor, y: Tensor) -> Tensor:
        return self.probabilities(x, y)[:, self.chosen]

    def margin(self, x: Tensor, y: Tensor) -> Tensor:
        return margin_of(self.scores(x, y))

    def place(self, centres: Tensor) -> Tensor:
        """Move pixel centres to where this source wants them."""
        return centres

    def band_winners(self, x: Tensor, y: Tensor, advance: Advance) -> Tensor:
        band = torch.empty(len(y), len(x), dtype=torch.int32, device=self.device)
        self.fill("winners", x, y, band, advance)
        return band

    def fill(self, response: str, x: Tensor, y: Tensor, out: Tensor, advance: Advance) -> None:
        rows, columns = max(1, self.batch // len(x)), -(-len(x) // -(-len(x) // self.batch))
        respond = getattr(self, response)
        with self.model.running():
            for some_x, strip in zip(x.split(columns), out.split(columns, 1)):
                for some_y, block in zip(y.split(rows), strip.split(rows)):
                    block.copy_(respond(some_x, some_y).reshape(block.shape))
                    advance(block.shape[0] * block.shape[1])


class LinearSource(Source):
    def __init__(self, view: View, device: torch.device, rows: Floats) -> None:
        require_float64(device)
        super().__init__(view, device)
        self.batch = max(1, 2 * chunk_values(device) // len(rows))
        self.planes = torch.from_numpy(rows.T.copy()).to(device)
        # A power of two changes no winner, and keeps huge or tiny scores clear of overflow and underflow.
        largest = max(abs(rows[:, :2]).max(), abs(rows[:, 2].max()))
        self.overflows = float(largest) * max(1, *map(abs, view.plane.box)) > 1e306
        exponent = min(max(math.frexp(largest)[1], -900), 900)
        self.balanced = self.planes * 2.0**-exponent if abs(exponent) > 100 else self.planes

    def place(self, centres: Tensor) -> Tensor:
        return centres.to(self.device)

    def band_winners(self, x: Tensor, y: Tensor, advance: Advance) -> Tensor:
        return linear_winners(self.balanced, x, y, advance)

    def fill(self, response: str, x: Tensor, y: Tensor, out: Tensor, advance: Advance) -> None:
        if self.overflows:
            raise ValueError("The scores overflow float64 in this window. Scale the weights down.")
        if response == "margin":
            fill_margin(self.planes, x, y, out, advance)
        elif response in ("confidence", "probability"):
            winners = self.winners(x, y)
            fill_confidence(self.planes, x, y, winners, out, advance)
            if response == "probability":
                a, b, c, _ = (row[self.chosen] - row.take(winners.long()) for row in self.planes)
                out *= (a * x + b * y[:, None] + c).exp()
        else:
            super().fill(response, x, y, out, advance)

    def winners(self, x: Tensor, y: Tensor) -> Tensor:
        return self.band_winners(x, y, silently)

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return dense_scores(self.planes, x, y)

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        scores = self.scores(x, y)
        terms = scores.sub_(scores.amax(1, keepdim=True)).exp_()
        return terms.div_(terms.sum(1, keepdim=True))


class ModuleSource(Source):
    def __init__(self, view: View, module: Module, decision: Scores, device: torch.device) -> None:
        if module.dtype == torch.float64:
            require_float64(device)
        super().__init__(view, device)
        self.model = self.module = module if module.device == device else module.on(device)
        self.decision = decision
        self.dtype = torch.promote_types(module.dtype, torch.float32)
        self.embedder = device if has_float64(device) else torch.device("cpu")
        self.spanning = torch.from_numpy(module.features.transform(view.plane.spanning_rows())).to(self.embedder)
        self.columns: Tensor | None = None  # the last block's, whose inputs are kept for the blocks above it

    def place(self, centres: Tensor) -> Tensor:
        return centres.to(self.embedder)

    def _run(self, x: Tensor, y: Tensor) -> Tensor:
        if x is not self.columns:
            across, up, origin = self.spanning
            self.columns, self.bottom_row, self.rise = x, torch.addr(origin, x, across).flatten(), up.repeat(len(x))
        inputs = torch.addr(self.bottom_row, y, self.rise).view(-1, *self.module.features.shape)
        return self.module.run(inputs.to(self.device, self.module.dtype))

    def _outputs(self, x: Tensor, y: Tensor) -> Tensor:
        return _without_nan(self._run(x, y)).to(self.dtype)

    def winners(self, x: Tensor, y: Tensor) -> Tensor:
        if self.decision.cut is not None:
            return self.decision.above_cut(self._outputs(x, y))
        best, winners = self._run(x, y).max(1)
        _without_nan(best)
        return winners

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return self.decision.scores(self._outputs(x, y))

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        return self.decision.probabilities(self._outputs(x, y))

    def confidence(self, x: Tensor, y: Tensor) -> Tensor:
        output = self._outputs(x, y)
        return self.decision.probabilities(output).gather(1, self.decision.scores(output).max(1, keepdim=True).indices)


class ArraySource(Source):
    """A model that takes numpy arrays or frames. It runs where it runs, and its answers go to the device."""

    def __init__(self, view: View, device: torch.device) -> None:
        super().__init__(view, device)
        self.batch = view.model.batch_size()
        self.dtype = torch.float64 if has_float64(device) else torch.float32

    def _ask(self, method: Callable[[Any], Any], x: Tensor, y: Tensor, dtype: type = float) -> Tensor:
        points = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(-1, 2).numpy()
        answer = method(self.view.plane.numbers_at(points))
        return _without_nan(answer if isinstance(answer, Tensor) else torch.from_numpy(answer.astype(dtype)))

    def winners(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.winners, x, y, int)

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.scores, x, y)

    def probabilities(self, x: Tensor, y: Tensor) -> Tensor:
        return self._ask(self.model.probabilities, x, y)


def _without_nan(values: Tensor) -> Tensor:
    if math.isnan(values.max()):
        raise nan_error()
    return values

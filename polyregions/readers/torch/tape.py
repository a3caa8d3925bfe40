"""A forward pass as affine nodes and ReLUs, which can be replayed in float64 on points and on directions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch._C import _functorch

from ...basics.arrays import Floats
from ...basics.errors import NotExactError
from .devices import converted, float64_device

# From whether the sample is a point, and the values of the node's inputs. A direction gets no offsets.
Step = Callable[..., Tensor]

LARGE = 2**22  # weights beyond this are converted piece by piece and never kept


class Node(NamedTuple):
    step: Step | None  # None for the input, and for a ReLU
    inputs: tuple[int, ...] = ()
    culprit: str | None = None  # the layer that makes a ReLU no affine node


def _mapped(function: Callable[..., list[Tensor]], values: dict[int, Tensor], is_point: Tensor) -> list[Tensor]:
    """The core of `torch.vmap`, whose Python wrapper would first import the compiler, for about two seconds."""
    level = _functorch._vmap_increment_nesting(len(is_point), "error")
    try:
        singles = {node: _functorch._add_batch_dim(value, 0, level) for node, value in values.items()}
        results = function(singles, _functorch._add_batch_dim(is_point, 0, level))
        return [_functorch._remove_batch_dim(result, level, len(is_point), 0) for result in results]
    finally:
        _functorch._vmap_decrement_nesting()


class Tape:
    """Node 0 is the input, as a batch of one. Batching as in `torch.vmap` runs that on many, so no node
    need know of batches.
    """

    def __init__(self, input_shape: tuple[int, ...], device: torch.device) -> None:
        self.nodes = [Node(None)]
        self.input_shape, self.output = input_shape, 0
        self.device = float64_device(device)
        self.offsets: list[Tensor] = []
        self.culprit = ""  # who is being recorded

    def affine(self, step: Step, *inputs: int) -> int:
        self.nodes.append(Node(step, inputs))
        return len(self.nodes) - 1

    def relu(self, node: int) -> int:
        self.nodes.append(Node(None, (node,), self.culprit))
        return len(self.nodes) - 1

    def constant(self, value: Any) -> Any:
        """A float64 copy of any floating-point tensor, on the tape's device."""
        if not isinstance(value, Tensor):
            return value
        return converted(
            value.detach().clone(), self.device, torch.float64 if value.is_floating_point() else value.dtype
        )

    def offset(self, value: Any) -> Callable[[Tensor], Tensor]:
        """A constant that only points get."""
        constant = torch.as_tensor(self.constant(value), dtype=torch.float64, device=self.device)
        self.offsets.append(constant)
        return lambda is_point: torch.where(is_point, constant, 0.0)

    def needed(self) -> list[int]:
        """The nodes that the output depends on, in order, without the input."""
        wanted = {self.output}
        for index in reversed(range(len(self.nodes))):
            if index in wanted:
                wanted.update(self.nodes[index].inputs)
        return sorted(wanted - {0})

    def kinks(self) -> list[int]:
        return [index for index in self.needed() if self.nodes[index].step is None]

    def run(self, nodes: list[int], values: dict[int, Tensor], is_point: Tensor, wanted: list[int]) -> list[Tensor]:
        """Evaluate nodes on a batch of values, and give the wanted ones."""
        last_use = {source: index for index in nodes for source in self.nodes[index].inputs}

        def single(known: dict[int, Tensor], is_point: Tensor) -> list[Tensor]:
            for index in nodes:
                step, inputs, _ = self.nodes[index]
                known[index] = (
                    step(is_point, *(known[source] for source in inputs)) if step else known[inputs[0]].relu()
                )
                for source in set(inputs) - set(wanted):
                    if last_use[source] == index:
                        del known[source]
            return [known[index] for index in wanted]

        try:
            return _mapped(single, values, is_point)
        except (RuntimeError, TypeError, IndexError) as error:  # such as for sparse weights
            raise NotExactError(f"The module's operations cannot be replayed in float64: {error}") from error

    def load(self, rows: Floats) -> Tensor:
        return torch.from_numpy(rows).to(self.device).reshape(len(rows), 1, *self.input_shape)

    def forward(self, inputs: Tensor, is_point: Any) -> Tensor:
        flags = torch.as_tensor(np.broadcast_to(is_point, len(inputs)).copy(), device=self.device)
        return self.run(self.needed(), {0: inputs}, flags, [self.output])[0].reshape(len(inputs), -1)

    def replay(self, rows: Floats, is_point: Any) -> Floats:
        return self.forward(self.load(rows), is_point).numpy(force=True)

    def jacobian(self, outputs: int, batch: int) -> Floats:
        """The weights of an affine tape: by pushing directions forward or pulling scores back, whichever are fewer."""
        size = int(np.prod(self.input_shape))
        parts = []
        for start in range(0, min(size, outputs), batch):
            units = np.eye(min(batch, min(size, outputs) - start), min(size, outputs), start)
            if size <= outputs:
                parts.append(self.replay(units, False))
            else:
                with torch.inference_mode(False), torch.enable_grad():
                    zeros = self.load(np.zeros((len(units), size))).requires_grad_()
                    (rows,) = torch.autograd.grad(
                        self.forward(zeros, False), zeros, torch.from_numpy(units).to(self.device)
                    )
                parts.append(rows.reshape(len(units), -1).numpy(force=True))
        return np.vstack(parts).T if size <= outputs else np.vstack(parts)

"""How a forward pass ends: in a squashing function that can be taken off, in a linear layer, or otherwise."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..outputs import as_output, one_row_each
from .operations import AFFINE, INSPECTIONS, MATRIX_PRODUCTS, name_of

SQUASHES = {"softmax", "log_softmax", "sigmoid", "special_expit", "log_sigmoid"}
PRODUCTS = set(MATRIX_PRODUCTS.split())


def dimension_of(args: Any, kwargs: Any) -> Any:
    """Along which a softmax or an argmax runs."""
    return args[1] if len(args) > 1 else kwargs.get("dim", kwargs.get("axis"))


def _version(tensor: Tensor) -> int:
    """Under `inference_mode`, writes are not counted."""
    return 0 if tensor.is_inference() else tensor._version


class Squash(NamedTuple):
    name: str
    logits: Tensor
    result: Tensor
    version: int  # of the result, when it was made
    dimension: int | None


class Watched(NamedTuple):
    """What one pass showed."""

    output: Any  # (inputs, columns), without the squash
    squash: str | None
    is_linear: bool
    width: int  # the most values that were held for one input
    epsilon: float


class Ending(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.squash: Squash | None = None
        self.is_linear = True  # whether only affine operations follow the last matrix product
        self.widest = 0
        self.epsilon = 0.0  # of the coarsest type on the way

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        (name, in_place), kwargs = name_of(func), kwargs or {}
        writes_out = kwargs.get("out") is not None
        before = (args[0].clone() if in_place else args[0]) if name in SQUASHES and args and not writes_out else None
        result = func(*args, **kwargs)
        if before is not None:
            self.squash = Squash(name, before, result, _version(result), dimension_of(args, kwargs))
        elif self.squash and (in_place or kwargs.get("inplace") or writes_out) and self.squash.result.is_inference():
            self.squash = self.squash._replace(version=-1)
        if isinstance(result, Tensor) and name not in INSPECTIONS:
            # After a sigmoid, a bare product may be an average of probabilities; a layer still gives logits.
            is_layer = name == "linear" or name.startswith("conv") or self.squash is None
            self.is_linear = (name in PRODUCTS and is_layer) or (self.is_linear and name in AFFINE)
            if name not in ("T", "t", "detach", "transpose"):  # which are mostly views of weights
                self.widest = max(self.widest, result.numel())
            if result.itemsize < 4 and result.is_floating_point():
                self.epsilon = max(self.epsilon, torch.finfo(result.dtype).eps)
        return result

    def watched(self, output: Any, count: int) -> Watched:
        squash = None
        if isinstance(output, Tensor):
            squash, logits = self.strip(output, count)
            output = one_row_each(logits.reshape(output.shape), count)
        else:
            output = as_output(output, count)
        return Watched(output, squash, self.is_linear, max(self.widest // count, output.shape[1]), self.epsilon)

    def strip(self, output: Tensor, count: int) -> tuple[str | None, Tensor]:
        """The squashing function that the output came from, perhaps reshaped, and its logits; else the output."""
        if self.squash is None:
            return None, output
        name, logits, squashed, version, dimension = self.squash
        is_same = (squashed.data_ptr(), squashed.numel()) == (output.data_ptr(), output.numel())
        if not (is_same and _version(squashed) == version and squashed.is_contiguous() and output.is_contiguous()):
            return None, output
        if "softmax" in name:
            dimension = (int(squashed.dim() not in (1, 3)) if dimension is None else dimension) % max(squashed.dim(), 1)
            classes = squashed.shape[dimension] if squashed.dim() else 1
            if classes == 1 or classes * count != squashed.numel() or (dimension == 0 and count > 1):
                return None, output
        return name, logits

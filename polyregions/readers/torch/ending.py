"""How a forward pass ends: in a squashing function that can be taken off, in a linear layer, or otherwise."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from .operations import AFFINE, INSPECTIONS, MATRIX_PRODUCTS, name_of

SQUASHES = {"softmax", "log_softmax", "sigmoid", "special_expit", "log_sigmoid"}


class Ending(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.squash: tuple[str, Tensor, Tensor, int] | None = None
        self.is_linear = True  # whether only affine operations follow the last matrix product
        self.widest = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, in_place = name_of(func)
        before = (args[0].clone() if in_place else args[0]) if name in SQUASHES and args else None
        result = func(*args, **kwargs or {})
        if before is not None:
            self.squash = name, before, result, result._version
        if isinstance(result, Tensor) and name not in INSPECTIONS:
            # After a sigmoid, a bare product may be an average of probabilities; a layer still gives logits.
            is_layer = name == "linear" or name.startswith("conv") or self.squash is None
            self.is_linear = (name in MATRIX_PRODUCTS.split() and is_layer) or (self.is_linear and name in AFFINE)
            if name not in ("T", "t", "detach", "transpose"):  # which are mostly views of weights
                self.widest = max(self.widest, result.numel())
        return result

    def strip(self, output: Tensor, count: int) -> tuple[str | None, Tensor]:
        """The squashing function that the output came from, perhaps reshaped, and its logits; else the output."""
        if self.squash is None:
            return None, output
        name, logits, squashed, version = self.squash
        is_same = (squashed.data_ptr(), squashed.numel(), squashed._version) == (
            output.data_ptr(),
            output.numel(),
            version,
        )
        if not (is_same and squashed.is_contiguous() and output.is_contiguous()):
            return None, output
        if "softmax" in name:
            shares = (squashed.exp() if name == "log_softmax" else squashed).reshape(count, -1)
            if shares.shape[1] == 1 or (shares.sum(1) - 1).abs().max() > 0.05:  # it did not run over the classes
                return None, output
        return name, logits

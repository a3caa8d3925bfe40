"""How each affine torch operation goes on the tape. One that is not listed is never taken for exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from .devices import converted
from .tape import LARGE, Tape

Rule = TypeVar("Rule")


@dataclass(frozen=True)
class Traced:
    """Stands for an argument that depends on the input."""

    node: int
    shape: tuple[int, ...]

    @property
    def numel(self) -> int:
        return math.prod(self.shape)


class UnsupportedError(Exception):
    """Its message completes the sentence that starts with the layer's name."""


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if type(tree) in (list, tuple):
        return type(tree)(map_leaves(function, branch) for branch in tree)
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    return function(tree)


@dataclass
class Call:
    tape: Tape
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    traced: list[Traced]
    result: Any

    def get(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    @property
    def source(self) -> int:
        """The node of the first argument, which must be the only one that depends on the input."""
        if len(self.traced) > 1 or self.get(0, "input") is not self.traced[0]:
            raise UnsupportedError("is not linear in the input")
        return self.traced[0].node

    def replayed(self, args: Any, kwargs: Any, offsets: bool = False) -> int:
        """Put the call itself on the tape. With `offsets`, its constant tensors count for points only."""

        def prepare(leaf: Any) -> Any:
            return _Offset(self.tape.offset(leaf)) if offsets and isinstance(leaf, Tensor) else self.tape.constant(leaf)

        function, prepared, nodes = (
            self.function,
            map_leaves(prepare, (args, kwargs)),
            [each.node for each in self.traced],
        )

        def step(is_point: Tensor, *values: Tensor) -> Tensor:
            def fill(leaf: Any) -> Any:
                if isinstance(leaf, Traced):
                    return values[nodes.index(leaf.node)]
                return leaf.value(is_point) if isinstance(leaf, _Offset) else leaf

            filled_args, filled_kwargs = map_leaves(fill, prepared)
            return function(*filled_args, **filled_kwargs)

        return self.tape.affine(step, *nodes)

    def plus(self, node: int, constant: Any, trailing: int = 0) -> int:
        if constant is None:
            return node
        offset = self.tape.offset(constant.reshape(*constant.shape, *[1] * trailing) if trailing else constant)
        return self.tape.affine(lambda is_point, value: value + offset(is_point), node)


@dataclass
class _Offset:
    value: Callable[[Tensor], Tensor]


def _unchanged(call: Call) -> int:
    if call.get(0, "data") is not call.traced[0]:
        raise UnsupportedError("gathers values that depend on the input into a new tensor")
    return call.traced[0].node


def _dropout(call: Call) -> int:
    if call.get(2, "training", call.kwargs.get("train", True)) and call.get(1, "p", 0.5):
        raise UnsupportedError("drops values at random, so the model is not a function of one point")
    return call.source


def _reshape(call: Call) -> int:
    shape = call.result.shape
    return call.tape.affine(lambda _, value: value.reshape(shape), call.traced[0].node)


def _expand_as(call: Call) -> int:
    shape = call.result.shape
    return call.tape.affine(lambda _, value: value.expand(shape), call.traced[0].node)


def _copy(call: Call) -> int:
    call.args = (call.args[0], ..., call.args[1])
    return _assign(call)


def _linear_in_first(call: Call) -> int:
    _ = call.source
    return call.replayed(call.args, {name: value for name, value in call.kwargs.items() if name != "dtype"})


def _product(call: Call) -> int:
    if len(call.traced) > 1:
        raise UnsupportedError("multiplies two values that depend on the input")
    return call.replayed(call.args, call.kwargs)


def _divide(call: Call) -> int:
    if call.kwargs.get("rounding_mode"):
        raise UnsupportedError("rounds")
    return _linear_in_first(call)


def _as_operand(value: Any) -> Traced | Tensor:
    return value if isinstance(value, Traced | Tensor) else torch.tensor(value, dtype=torch.float64, device="cpu")


def _sum(call: Call) -> int:
    terms = _as_operand(call.get(0, "input")), _as_operand(call.get(1, "other"))
    return call.replayed(terms, {"alpha": call.kwargs["alpha"]} if "alpha" in call.kwargs else {}, offsets=True)


def _join(call: Call) -> int:
    return call.replayed(call.args, call.kwargs, offsets=True)


def _linear(call: Call) -> int:
    source, weight = call.source, call.get(1, "weight").detach()
    if weight.numel() <= LARGE:
        node = call.replayed((call.traced[0], weight), {})
    else:
        pieces = weight.split(max(1, 2**17 // weight.shape[1]))
        node = call.tape.affine(
            lambda _, value: torch.cat([value @ converted(piece, value.device, value.dtype).T for piece in pieces], -1),
            source,
        )
    return call.plus(node, call.get(2, "bias"))


def _convolution(call: Call) -> int:
    _, weight = call.source, call.get(1, "weight")
    options = {name: value for name, value in call.kwargs.items() if name not in ("input", "weight", "bias")}
    node = call.replayed((call.traced[0], weight, None, *call.args[3:]), options)
    return call.plus(node, call.get(2, "bias"), weight.dim() - 2)


def _addmm(call: Call) -> int:
    if len(call.traced) > 1 or isinstance(call.args[0], Traced) or call.kwargs:
        raise UnsupportedError("is not a plain linear layer")
    call.function = torch.mm
    return call.plus(call.replayed(call.args[1:], {}), call.args[0])


def _batch_norm(call: Call) -> int:
    if call.function is not torch.nn.functional.batch_norm:
        raise UnsupportedError("is not understood")
    mean, variance, weight = (
        call.tape.constant(call.get(*place)) for place in ((1, "running_mean"), (2, "running_var"), (3, "weight"))
    )
    trailing = call.result.dim() - 2
    gain = ((1 if weight is None else weight) / (variance + call.get(7, "eps", 1e-5)).sqrt()).reshape(
        -1, *[1] * trailing
    )
    scaled = call.tape.affine(lambda _, value: value * gain, call.plus(call.source, -mean, trailing))
    return call.plus(scaled, call.get(4, "bias"), trailing)


def _pad(call: Call) -> int:
    filling, widths = call.get(3, "value"), call.get(1, "pad")
    if not filling:
        return _linear_in_first(call)
    padded = call.tape.affine(lambda _, value: call.function(value, widths), call.plus(call.source, -filling))
    return call.plus(padded, filling)


def _masked_fill(call: Call) -> int:
    mask, filling = call.tape.constant(call.get(1, "mask")), call.tape.offset(call.get(2, "value"))
    return call.tape.affine(lambda is_point, value: torch.where(mask, filling(is_point), value), call.source)


def _assign(call: Call) -> int:
    """`target[index] = value`, as a gather from both."""
    target, index, value = call.args
    if len(call.traced) > isinstance(target, Traced) + isinstance(value, Traced):
        raise UnsupportedError("assigns at places that depend on the input")
    value = _as_operand(value)
    sizes = [torch.Size(part.shape).numel() for part in (target, value)]
    places = torch.arange(sum(sizes), device=call.result.device).split(sizes)
    sources = places[0].view(target.shape)
    sources[index] = places[1].view(value.shape)
    sources = sources.to(call.tape.device)
    call.function = lambda first, second: torch.cat([first.flatten(), second.flatten()])[sources]
    return call.replayed((target, value), {}, offsets=True)


def by_name(rules: dict[str, Rule]) -> dict[str, Rule]:
    return {name: rule for names, rule in rules.items() for name in names.split()}


def _sized(*names: str) -> str:
    return " ".join(f"{name}{dimensions}d" for name in names for dimensions in (1, 2, 3))


CASTS = (
    "to type type_as float double half bfloat16 cpu cuda contiguous clone detach data requires_grad pos positive "
    "tensor as_tensor asarray"
)
RESHAPES = "view view_as reshape reshape_as flatten unflatten ravel squeeze unsqueeze"
MATRIX_PRODUCTS = f"linear addmm matmul rmatmul mm mv bmm einsum tensordot dot inner {_sized('conv', 'conv_transpose')}"

AFFINE: dict[str, Callable[[Call], int]] = by_name({
    CASTS: _unchanged,
    f"dropout alpha_dropout feature_alpha_dropout {_sized('dropout')}": _dropout,
    RESHAPES: _reshape,
    "getitem select narrow index_select gather take chunk split tensor_split unbind permute transpose swapaxes movedim "
    "t T mT expand broadcast_to repeat repeat_interleave tile flip roll unfold diagonal pixel_shuffle pixel_unshuffle "
    f"channel_shuffle neg negative sum mean cumsum diff tril triu interpolate "
    f"{_sized('avg_pool', 'adaptive_avg_pool')}":
        _linear_in_first,
    "mul rmul multiply matmul rmatmul mm mv bmm einsum tensordot dot inner": _product,
    "div truediv divide true_divide": _divide,
    "add radd sub rsub subtract": _sum,
    "cat concat concatenate stack hstack column_stack": _join,
    "linear": _linear,
    _sized("conv", "conv_transpose"): _convolution,
    "addmm": _addmm,
    "batch_norm": _batch_norm,
    "pad": _pad,
    "masked_fill": _masked_fill,
    "setitem": _assign,
    "copy": _copy,
    "expand_as": _expand_as,
})  # fmt: skip

# These say nothing of a tensor's values.
INSPECTIONS = {
    "shape", "size", "dim", "ndim", "ndimension", "numel", "nelement", "len", "dtype", "device", "layout", "stride",
    "is_floating_point", "is_complex", "is_cuda", "is_cpu", "is_meta", "is_nested", "is_sparse", "is_contiguous",
    "is_leaf", "grad_fn", "element_size", "itemsize", "version", "hash", "repr", "format", "zeros_like", "ones_like",
    "is_inference", "full_like", "empty_like", "new_zeros", "new_ones", "new_full", "new_empty",
}  # fmt: skip


def name_of(function: Any) -> tuple[str, bool]:
    """An operation's plain name, and whether it works in place."""
    name = getattr(function, "__name__", "")
    name = function.__self__.__name__ if name == "__get__" else name
    if name in ("__iadd__", "__isub__", "__imul__", "__idiv__", "__itruediv__"):
        return name[3:-2], True
    return name.strip("_"), name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))

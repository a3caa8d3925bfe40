"""The continuous piecewise-linear operations, each written with affine nodes and ReLUs."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .operations import Call, Traced, UnsupportedError, by_name
from .tape import Tape


def _difference(tape: Tape, first: int, second: int) -> int:
    return tape.affine(lambda _, one, other: one - other, first, second)


def _larger(tape: Tape, first: int, second: int) -> int:
    return tape.affine(lambda _, one, excess: one + excess, first, tape.relu(_difference(tape, second, first)))


def _negated(tape: Tape, node: int) -> int:
    return tape.affine(lambda _, value: -value, node)


def _leaky(call: Call, slope: Any) -> int:
    source, rest = call.source, 1 - slope
    return call.tape.affine(lambda _, value, positive: slope * value + rest * positive, source, call.tape.relu(source))


def _prelu(call: Call) -> int:
    slopes = call.tape.constant(call.get(1, "weight"))
    return _leaky(call, slopes.reshape(-1, *[1] * (call.result.dim() - 2)))


def _rrelu(call: Call) -> int:
    if call.get(3, "training"):
        raise UnsupportedError("picks slopes at random, so the model is not a function of one point")
    return _leaky(call, (call.get(1, "lower", 1 / 8) + call.get(2, "upper", 1 / 3)) / 2)


def _clamped(call: Call, low: Any, high: Any) -> int:
    tape, node = call.tape, call.source
    if low is not None and not (isinstance(low, float) and math.isinf(low)):
        node = call.plus(tape.relu(call.plus(node, -low)), low)
    if high is not None and not (isinstance(high, float) and math.isinf(high)):
        node = call.plus(_negated(tape, tape.relu(call.plus(_negated(tape, node), high))), high)
    return node


def _hardsigmoid(call: Call) -> int:
    return call.plus(call.tape.affine(lambda _, value: value / 6, _clamped(call, -3, 3)), 0.5)


def _softshrink(call: Call) -> int:
    reach = call.get(1, "lambd", 0.5)
    return _difference(call.tape, call.source, _clamped(call, -reach, reach))


def _threshold(call: Call) -> int:
    if call.get(1, "threshold") != call.get(2, "value"):
        raise UnsupportedError("jumps")
    return _clamped(call, call.get(2, "value"), None)


def _largest_in_windows(tape: Tape, node: int, dimension: int, windows: Any) -> int:
    """`windows` has a row of indices for each output. Its two halves meet in each round, until one is left."""
    windows = np.asarray(windows)
    outputs, size = windows.shape
    while size > 1:
        size = (size + 1) // 2
        first, second = (_selected(tape, node, dimension, half) for half in (windows[:, :size], windows[:, -size:]))
        node, windows = _larger(tape, first, second), np.arange(outputs * size).reshape(outputs, size)
    return _selected(tape, node, dimension, windows)


def _selected(tape: Tape, node: int, dimension: int, indices: Any) -> int:
    chosen = torch.tensor(indices.ravel(), device=tape.device)
    return tape.affine(lambda _, value: value.index_select(dimension, chosen), node)


def _max_pool(dimensions: int, is_adaptive: bool) -> Callable[[Call], int]:
    def rule(call: Call) -> int:
        node, result = call.source, call.result if isinstance(call.result, Tensor) else call.result[0]
        for axis in range(-dimensions, 0):
            length, outputs = call.traced[0].shape[axis], np.arange(result.shape[axis])[:, None]
            if is_adaptive:
                first, last = outputs * length // len(outputs), -(-(outputs + 1) * length // len(outputs)) - 1
                windows = np.minimum(first + np.arange((last - first).max() + 1), last)
            else:
                kernel = call.get(1, "kernel_size")
                options = kernel, call.get(2, "stride") or kernel, call.get(3, "padding", 0), call.get(4, "dilation", 1)
                size, stride, padding, dilation = (np.broadcast_to(option, dimensions)[axis] for option in options)
                windows = outputs * stride - padding + dilation * np.arange(size)
                inside = (windows >= 0) & (windows < length)  # padding repeats a value of the same window
                windows = np.where(inside, windows, windows[outputs, inside.argmax(axis=1)[:, None]])
            node = _largest_in_windows(call.tape, node, axis, windows)
        return node

    return rule


def _extreme(sign: int) -> Callable[[Call], int]:
    """The maximum, or with the sign -1 the minimum, of two tensors or along dimensions."""

    def rule(call: Call) -> int:
        tape, first, second = (
            call.tape,
            call.get(0, "input"),
            call.get(1, "other", call.kwargs.get("dim", call.kwargs.get("axis"))),
        )

        def signed(node: int) -> int:
            return node if sign > 0 else _negated(tape, node)

        def operand(value: Any) -> int:
            offset = None if isinstance(value, Traced) else tape.offset(value)
            return signed(value.node if offset is None else tape.affine(offset))

        if isinstance(second, Traced | Tensor):
            return signed(_larger(tape, operand(first), operand(second)))
        if second in (None, (), []):
            raise UnsupportedError("runs over the batch, so the model is not a function of one point")
        node, shape = operand(first), (call.result if isinstance(call.result, Tensor) else call.result[0]).shape
        for dimension in np.atleast_1d(second).tolist():
            node = _largest_in_windows(tape, node, dimension, [range(first.shape[dimension])])
        return tape.affine(lambda _, value: sign * value.reshape(shape), node)

    return rule


KINKS: dict[str, Callable[[Call], int]] = by_name({
    "relu": lambda call: call.tape.relu(call.source),
    "leaky_relu": lambda call: _leaky(call, call.get(1, "negative_slope", 0.01)),
    "prelu": _prelu,
    "rrelu": _rrelu,
    "abs absolute": lambda call: _leaky(call, -1.0),
    "relu6": lambda call: _clamped(call, 0, 6),
    "hardtanh": lambda call: _clamped(call, call.get(1, "min_val", -1), call.get(2, "max_val", 1)),
    "clamp clip clamp_min": lambda call: _clamped(call, call.get(1, "min"), call.get(2, "max")),
    "clamp_max": lambda call: _clamped(call, None, call.get(1, "max")),
    "hardsigmoid": _hardsigmoid,
    "softshrink": _softshrink,
    "threshold": _threshold,
    "max maximum amax": _extreme(1),
    "min minimum amin": _extreme(-1),
    **{
        f"{kind}max_pool{count}d{suffix}": _max_pool(count, is_adaptive=bool(kind))
        for kind, count, suffix in product(("", "adaptive_"), (1, 2, 3), ("", "_with_indices"))
    },
})  # fmt: skip

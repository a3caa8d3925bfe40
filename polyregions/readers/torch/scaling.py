"""Heads that divide all of an input's values by one positive number, which changes no winner."""

import math
from collections.abc import Callable
from typing import Any

import torch

from .derived import Derived, Scaled, Size, State, number_of
from .operations import CASTS, RESHAPES, Call, Traced

NORMS = {"norm", "linalg_norm", "linalg_vector_norm", "square", "std", "var"}
KEEP_SIGN = {*CASTS.split(), *RESHAPES.split(), "sum", "mean", "sqrt", "square"}
EXPANSIONS = {"expand", "expand_as", "broadcast_to"}
PRODUCTS, QUOTIENTS = {"mul", "rmul", "multiply"}, {"div", "truediv", "divide", "true_divide"}


def scaled_by(name: str, call: Call, sources: list[State], fault: str) -> Derived | None:
    """What a call makes of values that are nodes, scaled nodes or sizes."""
    first, sizes = sources[0], [source for source in sources if isinstance(source, Size)]
    if not isinstance(call.result, torch.Tensor) or any(not isinstance(each, int | Scaled | Size) for each in sources):
        return None
    if isinstance(first, Size) and (len(sources) == 1 or name == "expand_as" or name in CASTS.split()):
        return _resized(name, call, first)
    if len(sources) == 2 and len(sizes) == 1 and sizes[0].is_single:
        is_second = sources[1] is sizes[0]
        is_quotient = name in QUOTIENTS and is_second and not call.kwargs.get("rounding_mode")
        if is_quotient or (name in PRODUCTS and sizes[0].is_positive):
            shape, scaled = call.result.shape, call.traced[not is_second]
            node = call.tape.affine(lambda _, value: value.reshape(shape), scaled.node)
            return Scaled(fault, node, object()) if scaled.numel == call.result.numel() else None
    if sizes:
        return None
    is_square = name in PRODUCTS and len(sources) == 2 and sources[0] == sources[1]
    if is_square or (
        len(sources) == 1 and (name in NORMS or (name == "pow" and number_of(call.get(1, "exponent")) == 2))
    ):
        return Size(fault, 0, False, call.result.numel() == 1)
    unscaled = NORMALISERS[name](call) if name in NORMALISERS and len(sources) == 1 else None
    return None if unscaled is None else Scaled(fault, unscaled, object())


def _resized(name: str, call: Call, size: Size) -> Size | None:
    number = number_of(call.get(1, "other", call.kwargs.get("min", call.kwargs.get("exponent"))))
    is_positive = None
    if call.get(0, "input") is not call.traced[0] or not call.result.is_floating_point():
        return None
    if name in KEEP_SIGN or name in EXPANSIONS:
        is_positive = size.is_positive
    elif name in ("rsqrt", "reciprocal"):
        is_positive = True
    elif number is not None and name == "pow":
        is_positive = size.is_positive or number < 0
    elif number is not None and number > 0 and not {"alpha", "rounding_mode", "max"} & call.kwargs.keys():
        if name in ("add", "radd", "clamp_min", "rdiv", "rtruediv") or (
            name in ("clamp", "clip") and len(call.args) < 3
        ):
            is_positive = True
        elif name in PRODUCTS | QUOTIENTS:
            is_positive = size.is_positive
    is_single = size.is_single or call.result.numel() == 1
    return None if is_positive is None else Size(size.fault, 0, is_positive, is_single)


def _normalize(call: Call) -> int | None:
    source, dimension = call.traced[0], call.get(2, "dim", 1)
    return source.node if isinstance(dimension, int) and source.shape[dimension] == source.numel else None


def _standardised(is_centred: bool) -> Callable[[Call], int | None]:
    def rule(call: Call) -> int | None:
        source, weight = call.traced[0], call.tape.constant(call.get(2, "weight"))
        if call.get(0, "input") is not source or math.prod(call.get(1, "normalized_shape")) != source.numel:
            return None
        if is_centred and call.get(3, "bias") is not None and call.get(3, "bias").any():
            return None
        gain = 1.0 if weight is None else weight
        return call.tape.affine(lambda _, value: (value - is_centred * value.mean()) * gain, source.node)

    return rule


def _cosine(call: Call) -> int | None:
    source, dimension = call.traced[0], call.get(2, "dim", 1)
    fixed: Any = next(each for each in (call.get(0, "x1"), call.get(1, "x2")) if not isinstance(each, Traced))
    back = dimension - max(fixed.dim(), len(source.shape)) if dimension >= 0 else dimension
    if -back > min(fixed.dim(), len(source.shape)) or not source.shape[back] == fixed.shape[back] == source.numel:
        return None
    directions = torch.nn.functional.normalize(call.tape.constant(fixed), dim=back, eps=call.get(3, "eps", 1e-8))
    rows, shape = directions.movedim(back, -1).reshape(-1, source.numel), call.result.shape
    return call.tape.affine(lambda _, value: (rows @ value.flatten()).reshape(shape), source.node)


NORMALISERS: dict[str, Callable[[Call], int | None]] = {
    "normalize": _normalize,
    "rms_norm": _standardised(is_centred=False),
    "layer_norm": _standardised(is_centred=True),
    "cosine_similarity": _cosine,
}

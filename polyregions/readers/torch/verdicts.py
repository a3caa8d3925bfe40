"""How scores turn into labels: through functions that keep their order, and then `argmax` or a comparison."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...forms.decisions import Cut, logit
from .derived import Derived, Link, Ordered, Scaled, Size, State, Verdict, number_of
from .ending import dimension_of
from .operations import CASTS, RESHAPES, Call, Traced

KEEP_ORDER = {*CASTS.split(), *RESHAPES.split(), "getitem", "select"}  # if they keep every value, in its place
TRANSPOSES = {"T", "mT", "t", "transpose", "permute"}
KEEP_LABELS = KEEP_ORDER | {"long", "int", "short"}
SQUASHES: dict[str, Link] = {
    "sigmoid": "sigmoid",
    "special_expit": "sigmoid",
    "softmax": "softmax",
    "log_softmax": "log_softmax",
}


def ordered_by(name: str, call: Call, source: State, fault: str) -> Derived | None:
    """What a call makes of its one value that depends on the input. For `max` and `topk`, that is the indices."""
    if isinstance(source, str | Size):
        return None
    node, (shape, count) = call.traced[0].node, (call.traced[0].shape, call.traced[0].numel)
    if name == "cdist" and isinstance(source, int | Scaled):
        return _distances(call, fault, isinstance(source, Scaled))
    if call.get(0, "input") is not call.traced[0]:
        return None
    if isinstance(source, Verdict):
        keeps_values = _keeps_all(name, call, KEEP_LABELS) and (call.result.itemsize >= 4 or source.columns <= 2)
        return source if keeps_values else None

    is_top = name == "topk" and call.get(1, "k") == 1 and call.get(3, "largest", True)
    dimension = call.get(2, "dim", -1) if is_top else dimension_of(call.args, call.kwargs)
    is_over_classes = count > 1 and isinstance(dimension, int) and -len(shape) <= dimension < len(shape)
    is_over_classes = is_over_classes and shape[dimension] == count
    if is_over_classes and (is_top or name in ("argmax", "max")):
        return Verdict(fault, node, count, None)
    if is_over_classes and name in ("argmin", "min"):
        return Verdict(fault, _negated(call, node), count, None)
    if count == 1 and name in ("gt", "greater", "ge", "greater_equal", "round"):
        level = 0.5 if name == "round" and isinstance(source, Ordered) else number_of(call.get(1, "other"))
        cut = None if level is None else cut_of(source, Cut(level))
        return cut and Verdict(fault, node, 1 + cut.is_relative, cut, name in ("ge", "greater_equal"))
    if name == "softmin" and is_over_classes:
        return Ordered(fault, _negated(call, node), "softmax" if isinstance(source, int) else "other")
    if name in SQUASHES and (is_over_classes or SQUASHES[name] == "sigmoid"):
        return Ordered(fault, node, SQUASHES[name] if isinstance(source, int) else "other")
    return _reordered(name, call, source) if isinstance(source, Ordered) else None


def cut_of(state: State, cut: Cut) -> Cut | None:
    """The same cut on the state's node, if there is one."""
    if isinstance(state, int) or (cut.level == 0 and (cut.is_relative or isinstance(state, Scaled))):
        return cut
    is_chance = isinstance(state, Ordered) and state.link in ("sigmoid", "softmax", "second chance")
    if isinstance(state, Ordered) and is_chance and 0 < cut.level < 1 and not cut.is_relative:
        return Cut(logit(cut.level), is_relative=state.link != "sigmoid")
    return None


def _places(call: Call) -> list[int]:
    """Which of its argument's values an index picks."""
    places = torch.arange(call.traced[0].numel, device=call.result.device).view(call.traced[0].shape)
    return call.function(places, *call.args[1:], **call.kwargs).flatten().tolist()


def _keeps_all(name: str, call: Call, allowed: set[str]) -> bool:
    if name not in allowed or not isinstance(call.result, Tensor):
        return False
    return name not in ("getitem", "select") or _places(call) == list(range(call.traced[0].numel))


def _negated(call: Call, node: int) -> int:
    return call.tape.affine(lambda _, value: -value, node)


def _reordered(name: str, call: Call, source: Ordered) -> Ordered | None:
    is_one_row = call.traced[0].numel == max(call.traced[0].shape, default=1)
    if _keeps_all(name, call, KEEP_ORDER | TRANSPOSES if is_one_row else KEEP_ORDER):
        return source if call.result.is_floating_point() else None
    if name in ("getitem", "select"):
        is_second = source.link == "softmax" and call.traced[0].numel == 2 and _places(call) == [1]
        return replace(source, link="second chance") if is_second else None
    if source.link == "second chance":
        return None
    if name == "exp":
        return replace(source, link="softmax" if source.link == "log_softmax" else "other")
    number = number_of(call.get(1, "other", call.kwargs.get("exponent"))) if "alpha" not in call.kwargs else None
    if source.link == "distance" and (name in ("square", "sqrt") or (name == "pow" and (number or 0) > 0)):
        return source
    signs: dict[str, Any] = {"neg": -1, "negative": -1}
    if number is not None and not call.kwargs.get("rounding_mode"):
        signs |= {"add": 1, "radd": 1, "sub": 1, "rsub": -1, **dict.fromkeys(("mul", "rmul", "div", "truediv"), number)}
    if not signs.get(name):
        return None
    return replace(source, link="other", node=source.node if signs[name] > 0 else _negated(call, source.node))


def _distances(call: Call, fault: str, is_scaled: bool) -> Ordered | None:
    """Less what all share, the squared distances of one point to fixed prototypes are affine."""
    point, prototypes = sorted((call.get(0, "x1"), call.get(1, "x2")), key=lambda each: not isinstance(each, Traced))
    if call.get(2, "p", 2) != 2 or point.numel != point.shape[-1]:
        return None
    centres = call.tape.constant(prototypes).reshape(-1, point.numel)
    middle, shape = centres.mean(0), call.result.shape
    spokes = centres - middle
    node = call.tape.affine(lambda _, value: (spokes @ value.flatten()).reshape(shape) * -2, point.node)
    if is_scaled:  # among prototypes of one length, only the point's direction counts
        lengths = centres.norm(dim=1)
        return Ordered(fault, node, "distance") if lengths.min() >= (1 - 1e-6) * lengths.max() else None
    return Ordered(fault, call.plus(node, (spokes * (centres + middle)).sum(1).reshape(shape)), "distance")

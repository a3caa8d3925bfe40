"""How scores on the tape turn into labels: by `argmax` or a comparison, perhaps after a softmax or a sigmoid."""

from typing import Any, NamedTuple

from torch import Tensor

from ...forms.decisions import Cut, logit
from .ending import dimension_of
from .operations import CASTS, RESHAPES, Call

KEEP_ORDER = {*CASTS.split(), *RESHAPES.split()}
KEEP_LABELS = KEEP_ORDER | {"long", "int", "short"}
LEAVE_TORCH = {"numpy", "tolist"}


class Verdict(NamedTuple):
    """A value that is no node of the tape, but follows from one."""

    scores: int
    columns: int  # how many scores those are
    fault: str  # why it cannot be used in any other way
    squash: str | None = None  # until it is decided
    cut: Cut | None = None  # once it is decided, unless the largest score wins

    @property
    def is_decided(self) -> bool:
        return self.squash is None


class Sealed:
    """Stands in for labels that leave torch. Nothing can be done to it but to return it, so nothing goes unseen."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


def verdict_of(name: str, call: Call, source: int | Verdict, fault: str) -> Verdict | None:
    """What a call makes of its first argument, which is a single input's. For `max`, this is about the indices."""
    shape = call.traced[0].shape
    if isinstance(source, Verdict) and source.is_decided:
        keeps_values = isinstance(call.result, Tensor) and (call.result.itemsize >= 4 or source.columns <= 2)
        return source if name in KEEP_LABELS and keeps_values else None
    count = call.traced[0].numel
    verdict = source if isinstance(source, Verdict) else Verdict(source, count, fault)
    dimension = dimension_of(call.args, call.kwargs)
    is_over_classes = count > 1 and isinstance(dimension, int) and shape[dimension] == count

    if name in ("argmax", "max") and is_over_classes:
        return verdict._replace(squash=None, fault=fault)
    if name in ("gt", "greater", "ge", "greater_equal", "round") and count == 1:
        level = _level(verdict.squash, 0.5 if name == "round" and verdict.squash else call.get(1, "other"))
        return None if level is None else verdict._replace(squash=None, cut=Cut(level), fault=fault)
    if isinstance(source, Verdict):
        return source if name in KEEP_ORDER and call.result.is_floating_point() else None
    if name in ("sigmoid", "special_expit") or (name in ("softmax", "log_softmax") and is_over_classes):
        return verdict._replace(squash=name)
    return None


def _level(squash: str | None, threshold: Any) -> float | None:
    if not (isinstance(threshold, int | float) or (isinstance(threshold, Tensor) and threshold.numel() == 1)):
        return None
    if squash is None:
        return float(threshold)
    return logit(threshold) if 0 < threshold < 1 else None

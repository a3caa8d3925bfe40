"""Values that are no node of the tape, but follow from one closely enough to tell which class wins."""

from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor

from ...forms.decisions import Cut

Link = Literal["sigmoid", "softmax", "log_softmax", "second chance", "distance", "other"]


@dataclass(frozen=True)
class Derived:
    fault: str  # why it cannot be used in any other way
    node: int


@dataclass(frozen=True)
class Size(Derived):
    """Values that are never negative, such as a norm. The node means nothing."""

    is_positive: bool
    is_single: bool  # whether all are one number


@dataclass(frozen=True)
class Scaled(Derived):
    """The node's values, times one positive number that depends on the input."""

    factor: object  # the same object for the same number


@dataclass(frozen=True)
class Ordered(Derived):
    """Values in the same order as the node's. A second chance is the last of a softmax of two."""

    link: Link


@dataclass(frozen=True)
class Verdict(Derived):
    """The label that the node's scores give."""

    columns: int
    cut: Cut | None  # or else the largest wins
    is_inclusive: bool = False  # whether the cut's own level gives the second class


State = int | Derived | str  # a node, what follows from one, or why there is neither


class Sealed:
    """Stands in for a result that leaves torch. Nothing can be done to it but to return it, so nothing goes unseen."""

    def __init__(self, state: Derived, is_float: bool) -> None:
        self.state, self.is_float = state, is_float


def fault_of(state: State) -> str | None:
    return state.fault if isinstance(state, Derived) else state if isinstance(state, str) else None


def number_of(value: Any) -> float | None:
    """None unless it is one constant number."""
    is_number = isinstance(value, int | float) or (isinstance(value, Tensor) and value.numel() == 1)
    return float(value) if is_number else None

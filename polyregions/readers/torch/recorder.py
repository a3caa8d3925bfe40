"""Seeing through `forward()`: every torch call on a value that depends on the input goes on a tape."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...basics.errors import NotExactError
from .derived import Derived, Ordered, Scaled, Sealed, Size, State, Verdict, fault_of
from .ending import Ending, Watched
from .kinks import KINKS
from .operations import AFFINE, CASTS, INSPECTIONS, Call, Traced, UnsupportedError, map_leaves, name_of
from .scaling import scaled_by
from .tape import Tape
from .unseen import Unseen
from .verdicts import ordered_by
from .writes import Write, after_write, memory_of

RULES = AFFINE | KINKS
SHAPE_ONLY = {"squeeze", "unsqueeze", "transpose", "t", "detach", "requires_grad"}  # in place, but they write no values
LEAVE_TORCH = {"numpy", "tolist"}


class Recording(NamedTuple):
    tape: Tape
    derived: Derived | None  # how the output follows from the tape's, unless it is that itself
    epsilon: float  # of the coarsest type on the way
    watched: Watched | None  # if the output is a tensor of scores. A final softmax or sigmoid is then left off.


def record(module: torch.nn.Module, call: Callable[[Tensor], Any], inputs: Tensor) -> Recording:
    """One pass on a batch of one input."""
    recorder = Recorder(module, inputs)
    try:
        with recorder.unseen, recorder, Ending() as ending:
            output = call(inputs)
    except Exception as error:  # any fault of the module's own shows again on a larger batch
        fault = "Its result is changed outside torch." if recorder.has_sealed else f"It fails on one input: {error}"
        raise NotExactError(recorder.refusal or fault) from error
    state: State | None = recorder.refusal or recorder.unseen.fault()
    if isinstance(output, Sealed):
        state = state or output.state
    elif isinstance(output, Tensor):
        state = state or recorder.state_of(ending.strip(output, 1)[1])
    if state is None or isinstance(state, str | Size):
        unseen = "The output does not come from the input by torch operations that can be seen."
        raise NotExactError(unseen if state is None else fault_of(state))
    derived = state if isinstance(state, Derived) else None
    recorder.tape.output = state.node if isinstance(state, Derived) else state
    gives_scores = isinstance(output, Tensor) and not isinstance(state, Verdict)
    return Recording(recorder.tape, derived, recorder.epsilon, ending.watched(output, 1) if gives_scores else None)


class Known(NamedTuple):
    tensor: Tensor  # held, so that its id and its memory are not reused
    state: State
    writes: int  # how many writes to its memory the state accounts for


class Recorder(TorchFunctionMode):
    """An operation that is not understood spoils its result, and is an error once that reaches the output."""

    def __init__(self, module: torch.nn.Module, inputs: Tensor) -> None:
        super().__init__()
        self.names = {id(layer): name for name, layer in module.named_modules()}
        self.tape = Tape(tuple(inputs.shape[1:]), inputs.device)
        self.known = {id(inputs): Known(inputs, 0, 0)}
        self.writes: dict[int, list[Write]] = {}
        self.made = {memory_of(inputs)}  # the memory that was made for values that depend on the input
        self.epsilon = torch.finfo(inputs.dtype).eps
        self.refusal: str | None = None  # kept here and not raised, because the module might catch an exception
        self.has_sealed = False
        self.unseen = Unseen(self.depends_on_input, self.culprit)

    def depends_on_input(self, tensor: Tensor) -> bool:
        return memory_of(tensor) in self.made or memory_of(tensor) in self.writes

    def state_of(self, tensor: Tensor) -> State | None:
        """None for a constant."""
        writes = self.writes.get(memory_of(tensor), []) if self.writes else []
        if id(tensor) in self.known:
            _, state, seen = self.known[id(tensor)]
        elif memory_of(tensor) in self.made:
            return f"{self.culprit('a tensor')} comes from the input in a way that cannot be seen."
        elif writes:  # a constant, until something was written into it through a view
            state, seen = self.tape.affine(self.tape.offset(tensor)), 0
        else:
            self.unseen.note_constant(tensor)
            return None
        for target, written in writes[seen:]:
            if isinstance(state, int) and isinstance(written, int):
                state = after_write(self.tape, tensor, state, target, written)
            else:
                state = fault_of(state) or written
        self.known[id(tensor)] = Known(tensor, state, len(writes))
        return state

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, in_place = name_of(func)
        was_seen, self.unseen.is_seen = self.unseen.is_seen, True
        try:
            if name in INSPECTIONS or self.refusal or was_seen:
                return func(*args, **kwargs or {})
            return self._follow(func, name, in_place, args, kwargs or {})
        finally:
            self.unseen.is_seen = was_seen

    def _follow(self, func: Callable[..., Any], name: str, in_place: bool, args: Any, kwargs: dict[str, Any]) -> Any:
        traced: list[Traced] = []
        sources: list[State] = []

        def stand_in(leaf: Any) -> Any:
            state = self.state_of(leaf) if isinstance(leaf, Tensor) else None
            if state is None:
                return leaf
            sources.append(state)
            node = state.node if isinstance(state, Derived) else state if isinstance(state, int) else 0
            traced.append(Traced(node, tuple(leaf.shape)))
            return traced[-1]

        marked_args, marked_kwargs = map_leaves(stand_in, (tuple(args), kwargs))
        is_cast = name in CASTS.split() or name.endswith("_as")
        if not traced or _only_lends_type(name, is_cast, marked_args, traced):
            return func(*args, **kwargs)
        if is_cast and name != "expand_as":  # any further tensor only lends its type or shape
            del sources[1:], traced[1:]
        if in_place and not isinstance(marked_args[0], Traced):
            marked_args = (args[0].clone(), *marked_args[1:])
        if name == "batch_norm" and kwargs.get("training"):  # which raises on a batch of one
            self.refusal = (
                f"{self.culprit(name)} uses the batch's statistics, so the model is not a function of one point."
            )
        if name in LEAVE_TORCH and isinstance(sources[0], Verdict | Ordered):
            self.has_sealed = True
            return Sealed(sources[0], args[0].is_floating_point())

        returned = func(*args, **kwargs)
        result = args[0] if name == "setitem" else returned
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not all(isinstance(each, Tensor) for each in results):
            if not is_cast:  # as are x.type() and x.requires_grad
                self.refusal = f"{self.culprit(name)} takes values out of torch, so what follows cannot be seen."
            return returned
        call = Call(
            self.tape, getattr(Tensor, name, func) if in_place else func, marked_args, marked_kwargs, traced, result
        )
        is_write = bool((in_place and name not in SHAPE_ONLY) or kwargs.get("inplace") or kwargs.get("out") is not None)
        for tensor, state in zip(results, self._states(name, call, sources, results)):
            if is_write:
                self.writes.setdefault(memory_of(tensor), []).append(Write(tensor, fault_of(state) or state))  # type: ignore[arg-type]
            elif tensor.numel() and memory_of(tensor) not in self.writes:
                self.made.add(memory_of(tensor))
            self.known[id(tensor)] = Known(tensor, state, len(self.writes.get(memory_of(tensor), ())))
        return returned

    def _states(self, name: str, call: Call, sources: list[State], results: list[Tensor]) -> list[State]:
        """Of each result."""
        first = sources[0]
        is_scaled = all(
            isinstance(source, Scaled) and source.factor is getattr(first, "factor", 0) for source in sources
        )
        fault = None if is_scaled else next(filter(None, map(fault_of, sources)), None)
        offsets = len(self.tape.offsets)
        try:
            states: list[State] = [fault] * len(results) if fault else [*self._record(name, call, results)]
        except UnsupportedError as error:
            states = [f"{self.culprit(name)} {error}."] * len(results)
        for place, (tensor, state) in enumerate(zip(results, states)):
            if tensor.is_floating_point():
                self.epsilon = max(self.epsilon, torch.finfo(tensor.dtype).eps)
            if isinstance(state, int) and not tensor.is_floating_point():
                states[place] = f"{self.culprit(name)} gives {tensor.dtype}, which is not continuous."
            elif isinstance(state, int) and isinstance(first, Scaled):  # what has no constant commutes with a factor
                has_constant = any(offset.nan_to_num(0, 0, 0).any() for offset in self.tape.offsets[offsets:])
                added = f"{first.fault.removesuffix('.')}, and a constant is added or compared after it."
                states[place] = added if has_constant else replace(first, node=state)
        if isinstance(last := states[-1], str) and call.kwargs.get("out") is None:
            ordered = ordered_by(name, call, first, last) if len(sources) == 1 else None
            states[-1] = ordered or scaled_by(name, call, sources, last) or last
        return states

    def _record(self, name: str, call: Call, results: list[Tensor]) -> list[int]:
        if call.kwargs.get("out") is not None:
            raise UnsupportedError("writes into a tensor with out=")
        if name not in RULES:
            raise UnsupportedError("is not affine or piecewise linear, as far as this library knows")
        if name not in AFFINE:
            self.tape.culprit = self.culprit(name)
        node = RULES[name](call)
        if isinstance(call.result, Tensor) or name not in AFFINE:
            return [node] * len(results)
        return [self.tape.affine(lambda _, parts, index=index: parts[index], node) for index in range(len(results))]

    def culprit(self, operation: str) -> str:
        """Name the innermost layer that is running."""
        frame = inspect.currentframe()
        while frame and id(frame.f_locals.get("self")) not in self.names:
            frame = frame.f_back
        if frame is None:
            return f"In the model, {operation}"
        layer = frame.f_locals["self"]
        path = f" {self.names[id(layer)]!r}" if self.names[id(layer)] else ""
        return f"In the {type(layer).__name__}{path}, {operation}"


def _only_lends_type(name: str, is_cast: bool, args: tuple[Any, ...], traced: list[Traced]) -> bool:
    """As in `constant.to(x)` and `x.new_tensor(constant)`."""
    if name == "new_tensor":
        return len(traced) == 1 and args[0] is traced[0]
    return is_cast and bool(args) and isinstance(args[0], Tensor)

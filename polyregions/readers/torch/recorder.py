"""Seeing through `forward()`: every torch call on a value that depends on the input goes on a tape."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...basics.errors import NotExactError
from .kinks import KINKS
from .operations import AFFINE, CASTS, INSPECTIONS, Call, Traced, UnsupportedError, map_leaves, name_of
from .tape import Tape
from .writes import Write, after_write, memory_of

RULES = AFFINE | KINKS
SHAPE_ONLY = {"squeeze", "unsqueeze", "transpose", "t", "detach", "requires_grad"}  # in place, but they write no values


class Known(NamedTuple):
    tensor: Tensor  # held, so that its id and its memory are not reused
    node: int | str  # or why there is none
    writes: int  # how many writes to its memory the node accounts for


class Recorder(TorchFunctionMode):
    """An operation that is not understood spoils its result, and is an error once that reaches the output."""

    def __init__(self, module: torch.nn.Module, inputs: Tensor) -> None:
        super().__init__()
        self.names = {id(layer): name for name, layer in module.named_modules()}
        self.tape = Tape(tuple(inputs.shape[1:]), inputs.device)
        self.known = {id(inputs): Known(inputs, 0, 0)}
        self.writes: dict[int, list[Write]] = {}
        self.epsilon = torch.finfo(inputs.dtype).eps  # of the coarsest type on the way

    def node_of(self, tensor: Tensor) -> int | str | None:
        """None for a constant."""
        writes = self.writes.get(memory_of(tensor), []) if self.writes else []
        if id(tensor) in self.known:
            _, node, seen = self.known[id(tensor)]
        elif writes:  # a constant, until something was written into it through a view
            node, seen = self.tape.affine(self.tape.offset(tensor)), 0
        else:
            return None
        for target, written in writes[seen:]:
            if isinstance(node, int):
                node = written if isinstance(written, str) else after_write(self.tape, tensor, node, target, written)
        self.known[id(tensor)] = Known(tensor, node, len(writes))
        return node

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, in_place = name_of(func)
        if name in INSPECTIONS:
            return func(*args, **kwargs)
        traced: list[Traced] = []
        faults: list[str] = []

        def stand_in(leaf: Any) -> Any:
            node = self.node_of(leaf) if isinstance(leaf, Tensor) else None
            if node is None:
                return leaf
            faults.extend([node] if isinstance(node, str) else [])
            traced.append(Traced(node if isinstance(node, int) else 0, tuple(leaf.shape)))
            return traced[-1]

        marked_args, marked_kwargs = map_leaves(stand_in, (tuple(args), kwargs))
        is_cast = name in CASTS.split() or name.endswith("_as")
        if not traced or (
            (is_cast or name == "new_tensor") and not isinstance(marked_args[name == "new_tensor"], Traced)
        ):
            return func(*args, **kwargs)
        if in_place and not isinstance(marked_args[0], Traced):
            marked_args = (args[0].clone(), *marked_args[1:])
        if name == "batch_norm" and kwargs.get("training"):  # which raises on a batch of one
            raise NotExactError(
                f"{self._culprit(name)} uses the batch's statistics, so the model is not a function of one point."
            )

        returned = func(*args, **kwargs)
        result = args[0] if name == "setitem" else returned
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not all(isinstance(each, Tensor) for each in results):
            if is_cast:  # such as x.type(), or x.requires_grad
                return returned
            raise NotExactError(f"{self._culprit(name)} takes values out of torch, so what follows cannot be seen.")
        function = getattr(Tensor, name, func) if in_place else func
        nodes: list[int | str] = [faults[0]] * len(results) if faults else []
        try:
            nodes = nodes or self._record(
                name, Call(self.tape, function, marked_args, marked_kwargs, traced, result), results
            )
        except UnsupportedError as error:
            nodes = [f"{self._culprit(name)} {error}."] * len(results)
        for tensor, node in zip(results, nodes):
            if not tensor.is_floating_point() and isinstance(node, int):
                node = f"{self._culprit(name)} gives {tensor.dtype}, which is not continuous."
            elif tensor.is_floating_point():
                self.epsilon = max(self.epsilon, torch.finfo(tensor.dtype).eps)
            writes = self.writes.get(memory_of(tensor), [])
            if (in_place and name not in SHAPE_ONLY) or kwargs.get("inplace") or "out" in kwargs:
                writes = self.writes.setdefault(memory_of(tensor), [])
                writes.append(Write(tensor, node))
            self.known[id(tensor)] = Known(tensor, node, len(writes))
        return returned

    def _record(self, name: str, call: Call, results: list[Tensor]) -> list[int | str]:
        if name not in RULES:
            raise UnsupportedError("is not affine or piecewise linear, as far as this library knows")
        if name not in AFFINE:
            self.tape.culprit = self._culprit(name)
        node = RULES[name](call)
        if isinstance(call.result, Tensor) or name not in AFFINE:
            return [node] * len(results)
        return [self.tape.affine(lambda _, parts, index=index: parts[index], node) for index in range(len(results))]

    def _culprit(self, operation: str) -> str:
        """Name the innermost layer that is running."""
        frame = inspect.currentframe()
        while frame and id(frame.f_locals.get("self")) not in self.names:
            frame = frame.f_back
        if frame is None:
            return f"In the model, {operation}"
        layer = frame.f_locals["self"]
        path = f" {self.names[id(layer)]!r}" if self.names[id(layer)] else ""
        return f"In the {type(layer).__name__}{path}, {operation}"

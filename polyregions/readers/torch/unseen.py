"""Noticing what happens to a module's input where the tape cannot see it."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .operations import map_leaves
from .writes import memory_of


class Unseen(TorchDispatchMode):
    """Lies below Python, so it also meets the operations of TorchScript and of extensions."""

    def __init__(self, depends_on_input: Callable[[Tensor], bool], culprit: Callable[[str], str]) -> None:
        super().__init__()
        self.depends_on_input, self.culprit = depends_on_input, culprit
        self.is_seen = False  # whether the running operation belongs to a call that the tape follows
        self._fault: str | None = None
        self._made: set[int] = set()  # the memory of all that this thread's operations gave
        self._strangers: list[weakref.ref[Tensor]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which spares the import of the compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def check(leaf: Any) -> None:
            if isinstance(leaf, Tensor) and not self._fault and self.depends_on_input(leaf):
                self._fault = f"{self.culprit(str(func))} runs outside Python, where it cannot be followed."

        with torch._C.DisableTorchFunction():
            if not self.is_seen:
                map_leaves(check, (tuple(args), kwargs or {}))
            result = func(*args, **kwargs or {})
            results = result if isinstance(result, list | tuple) else [result]
            self._made.update(memory_of(each) for each in results if isinstance(each, Tensor))
        return result

    def note_constant(self, tensor: Tensor) -> None:
        if memory_of(tensor) not in self._made:
            self._strangers.append(weakref.ref(tensor))

    def fault(self) -> str | None:
        """A constant that no operation here made, and that has not outlived the pass, came from elsewhere during it."""
        if any(stranger() is None for stranger in self._strangers):
            return self._fault or "A value comes from another thread or a fused kernel, where it cannot be followed."
        return self._fault

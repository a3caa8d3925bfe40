"""Running modules in evaluation mode, and leaving them as they were found."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .ending import PRODUCTS
from .operations import map_leaves, name_of


class _Found:
    """A layer's state before its first user came. The last to leave puts it back."""

    def __init__(self, layer: torch.nn.Module) -> None:
        self.layer, self.users = layer, 0
        self.training = getattr(layer, "training", False)  # a frozen module has no mode
        self.buffers = [
            (name, buffer, buffer.clone() if buffer.layout == torch.strided else None)
            for name, buffer in layer._buffers.items()
            if buffer is not None
        ]

    def restore(self) -> None:
        if getattr(self.layer, "training", False) != self.training:
            self.layer.training = self.training
        for name, buffer, values in self.buffers:
            if self.layer._buffers[name] is not buffer:
                self.layer._buffers[name] = buffer
            if values is not None and not (buffer.is_meta or buffer.equal(values)):
                buffer.data = buffer.data.copy_(values) if buffer.shape == values.shape else values


_lock = threading.Lock()
_in_use: dict[int, _Found] = {}  # by the layer's id, because threads may share a module or a part of one


class Evaluation:
    """A context for one thread's calls. It can be entered again from within, at no cost."""

    def __init__(self, modules: Iterable[torch.nn.Module], tracks_gradients: bool = False) -> None:
        self.layers = list({id(layer): layer for module in modules for layer in module.modules()}.values())
        self.tracks_gradients = tracks_gradients
        self._depth, self._exits = 0, ExitStack()

    def __enter__(self) -> None:
        if self._depth == 0:
            with ExitStack() as exits:
                found: list[_Found] = []
                exits.callback(_release, found)
                with _lock:
                    for layer in self.layers:
                        found.append(_in_use.get(id(layer)) or _in_use.setdefault(id(layer), _Found(layer)))
                        found[-1].users += 1
                self.stop_training()
                if not self.tracks_gradients:
                    exits.enter_context(torch.inference_mode(False))
                    exits.enter_context(torch.no_grad())
                for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
                    exits.enter_context(torch.autocast(device, enabled=False))
                self._exits = exits.pop_all()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._exits.close()

    def stop_training(self) -> None:
        for layer in self.layers:
            if getattr(layer, "training", False):
                layer.training = False  # not eval(), which a layer may override to change its weights


def _release(found: list[_Found]) -> None:
    with _lock:
        for state in found:
            state.users -= 1
            if state.users == 0:
                _in_use.pop(id(state.layer)).restore()


def has_reduced_precision(device: torch.device) -> bool:
    """Whether float32 products may be computed in TF32 or bfloat16, as CUDA's convolutions are by default."""
    if device.type not in ("cpu", "cuda", "xpu"):
        return False
    backends: Any = torch.backends
    is_cuda = device.type == "cuda"
    settings = (
        (backends.cuda.matmul, backends.cudnn.conv) if is_cuda else (backends.mkldnn.matmul, backends.mkldnn.conv)
    )
    return any(each.fp32_precision in ("tf32", "bf16") for each in settings)


@contextmanager
def exact_products(device: torch.device) -> Iterator[None]:
    """For the library's own float32 work, whatever torch's global settings are."""
    with Evaluation([]), FullPrecision() if has_reduced_precision(device) else nullcontext():
        yield


class FullPrecision(TorchFunctionMode):
    """Computes float32 products in float64. torch's own switches are global, so they would reach other threads."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, in_place = name_of(func)
        if name not in PRODUCTS or in_place or (kwargs or {}).get("out") is not None:
            return func(*args, **kwargs or {})
        widened = []

        def widen(leaf: Any) -> Any:
            if isinstance(leaf, Tensor) and leaf.dtype == torch.float32:
                widened.append(leaf)
                return leaf.double()
            return leaf

        args, kwargs = map_leaves(widen, (tuple(args), kwargs or {}))
        result = func(*args, **kwargs)
        return result.float() if widened else result

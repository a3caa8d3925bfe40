"""Any torch module: run as it is, or read from a tape of its forward pass."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...basics.arrays import Array, Floats, Ints, as_array, require_finite
from ...basics.classes import Label
from ...basics.errors import NotExactError
from ...forms.planar import PlaneForm, PlaneNetwork, Planes
from ...space.window import Window
from ..classifier import Affine, Classifier, cut_planes, cut_stages, spread_points
from ..head import affine_scores, require_usable_bias
from ..matching import matched, require_numeric
from ..outputs import Labels, Scores, checked_cut, nan_error, one_row_each, read_opaque
from .ending import Ending
from .recorder import Recorder
from .stages import stages_of
from .tape import Tape

LEAST_PROBES, MOST_PROBES = 8, 256
PROBE_WORK = 2**24  # probes times parameters


class Module(Classifier):
    def __init__(
        self, module: torch.nn.Module, window: Window, labels: list[Label] | None, threshold: float | None
    ) -> None:
        tensors = list(chain(module.parameters(), module.buffers()))
        if any(map(torch.nn.parameter.is_lazy, tensors)):
            raise ValueError("The module has lazy layers that were never run, so it has no weights yet.")
        first = next((tensor for tensor in tensors if tensor.is_floating_point()), None)
        self.device, self.dtype = (
            (torch.device("cpu"), torch.get_default_dtype()) if first is None else (first.device, first.dtype)
        )
        self.module, self.window = module, require_numeric(matched(window, _features(module, window)))

        self.squash: str | None = None
        self._size = 0.0
        self.has_state, self.is_evaluating = True, False
        work = max(sum(tensor.numel() for tensor in tensors), 64 * self.window.origin.size)
        self.probes = spread_points(self.window, int(np.clip(PROBE_WORK // work, LEAST_PROBES, MOST_PROBES)))
        self.probe_outputs, ending = self._watch(self.inputs(self.probes))
        self.width = max(ending.widest // len(self.probes), self.probe_outputs.shape[1])
        self.reading = self._read(ending, labels, threshold)

    def _read(self, ending: Ending, labels: list[Label] | None, threshold: float | None) -> Scores | Labels:
        columns = self.probe_outputs.shape[1]
        if self.squash and "softmax" not in self.squash:
            if threshold is not None:
                chance = math.exp(min(threshold, 0)) if self.squash == "log_sigmoid" else checked_cut(threshold)
                if not 0 < chance < 1:
                    raise ValueError(
                        f"The module ends in {self.squash}, which never crosses the threshold {threshold}."
                    )
                threshold = math.log(chance / (1 - chance))
            return Scores(columns, labels, threshold, "logits" if columns == 1 else "sigmoids")
        is_seen = not any(isinstance(layer, torch.jit.ScriptModule) for layer in self.module.modules())
        if self.squash or (is_seen and ending.is_linear and self.probe_outputs.is_floating_point()):
            return Scores(columns, labels, threshold, "logits")
        return read_opaque(as_array(self.probe_outputs), None, labels, threshold)

    def on(self, device: torch.device) -> "Module":
        """The same classifier with a copy of the module on another device."""
        moved = copy.copy(self)
        moved.module, moved.device = copy.deepcopy(self.module).to(device), device
        moved.__dict__.pop("_layers", None)
        return moved

    @cached_property
    def _layers(self) -> list[torch.nn.Module]:
        return list(self.module.modules())

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Evaluation mode, after which the module is as it was found."""
        if self.is_evaluating:
            yield
            return
        modes = [layer.training for layer in self._layers]
        owned = [(layer, *item) for layer in self._layers for item in layer._buffers.items()] if self.has_state else []
        saved = [(layer, name, buffer, buffer.clone()) for layer, name, buffer in owned if buffer is not None]
        self.is_evaluating = True
        for layer in compress(self._layers, modes):
            layer.training = False  # not eval(), which a layer may override to change its weights
        try:
            autocast = (
                torch.autocast(self.device.type, enabled=False)
                if torch.is_autocast_enabled(self.device.type)
                else nullcontext()
            )
            with torch.inference_mode(False), torch.no_grad(), autocast:
                yield
        finally:
            for layer, mode in zip(self._layers, modes):
                if layer.training != mode:
                    layer.training = mode
            changed = [
                entry for entry in saved if entry[0]._buffers[entry[1]] is not entry[2] or not entry[2].equal(entry[3])
            ]
            for layer, name, buffer, value in changed:
                layer._buffers[name] = buffer
                buffer.data.copy_(value)
            self.has_state, self.is_evaluating = bool(changed), False

    def tensor(self, inputs: Any) -> Tensor:
        """A module may overwrite its input, so arrays, which may be the caller's, are copied."""
        if isinstance(inputs, Tensor):
            return inputs.to(self.device, self.dtype)
        return torch.tensor(np.ascontiguousarray(inputs), dtype=self.dtype, device=self.device)

    def _forward(self, inputs: Tensor) -> Tensor:
        output = self.module(inputs)
        output = output.get("logits", output) if isinstance(output, dict) else getattr(output, "logits", output)
        if not isinstance(output, Tensor):
            raise TypeError(
                f"The module must return a tensor of scores, but returned a {type(output).__name__}. "
                "Wrap it in a module that returns only the scores."
            )
        return output

    def _watch(self, inputs: Any) -> tuple[Tensor, Ending]:
        with self.evaluating():
            tensor = self.tensor(inputs)
            with Ending() as ending:
                output = self._forward(tensor)
            self.squash, logits = ending.strip(output, len(inputs))
            return one_row_each(logits.reshape(output.shape), len(inputs)), ending

    def run(self, inputs: Any) -> Tensor:
        """The module's outputs on its own device. A final softmax or sigmoid is taken off, because it saturates."""
        if self.squash:
            return self._watch(inputs)[0]
        with self.evaluating():
            return one_row_each(self._forward(self.tensor(inputs)), len(inputs))

    def outputs(self, inputs: Any) -> Array:
        return as_array(self.run(inputs))

    def require_pointwise(self) -> None:
        """Refuse a module whose answer for a point depends on chance, or on the rest of its batch."""
        if self.probe_outputs.isnan().any():
            raise nan_error()
        expected = as_array(self.probe_outputs)
        for part in (slice(0, 3), slice(3, LEAST_PROBES)):
            if not self._agrees(self.outputs(self.inputs(self.probes[part])), expected[part], 0, 2.0**-16):
                raise ValueError(
                    "The module is not a function of one point: its answer changes from call to call or with the "
                    "rest of the batch. Look for BatchNorm without running statistics, or F.dropout without training=."
                )

    def _agrees(self, found: Array, expected: Array, size: float, epsilon: float) -> bool:
        """Equal within the module's own rounding, for values of at least that size."""
        backends: Any = torch.backends
        settings = (
            (backends.cuda.matmul, backends.cudnn.conv)
            if self.device.type == "cuda"
            else (backends.mkldnn.matmul, backends.mkldnn.conv)
        )
        is_reduced = self.dtype == torch.float32 and any(each.fp32_precision in ("tf32", "bf16") for each in settings)
        epsilon = max(epsilon, torch.finfo(self.dtype).eps, 2.0**-7 * is_reduced)
        size = max(size, _largest_unmasked(expected))
        share = max(8 * epsilon, min(1e3 * epsilon, 1e-4), 1e-10)  # rounding adds up over sums and layers
        return np.allclose(found, expected, rtol=8 * epsilon, atol=share * size)

    @cached_property
    def _recording(self) -> tuple[Tape, float]:
        for name, layer in self.module.named_modules():
            if isinstance(layer, torch.jit.ScriptModule):
                raise NotExactError(f"The TorchScript module {name or layer.original_name!r} hides its operations.")
        if isinstance(self.reading, Labels):
            raise NotExactError("The module gives labels, not scores.")
        with self.evaluating():
            inputs = self.tensor(self.inputs(self.probes[:1]))
            recorder = Recorder(self.module, inputs)
            try:
                with recorder, Ending() as ending:
                    output = self._forward(inputs)
            except NotExactError:
                raise
            except (RuntimeError, IndexError, ValueError) as error:  # it has just run on a larger batch
                raise NotExactError(f"The module fails on a batch of one input: {error}") from error
            node = recorder.node_of(ending.strip(output, 1)[1] if self.squash else output)
        if not isinstance(node, int):
            raise NotExactError(node or "The output does not come from the input by torch operations that can be seen.")
        recorder.tape.output = node
        return recorder.tape, recorder.epsilon

    def _confirm_scores(self, found: Floats, size: float) -> None:
        expected = as_array(self.probe_outputs)
        if found.shape != expected.shape or not self._agrees(found, expected, size, self._recording[1]):
            raise self.mismatch()

    def confirm(self, points: Floats, winners: Ints) -> None:
        count = min(len(points), max(self.batch_size(), LEAST_PROBES))
        points, winners = points[:: len(points) // count], winners[:: len(points) // count]
        scores = self.scores(self.inputs(points))
        claimed = scores[np.arange(len(points)), winners]
        if not self._agrees(claimed, scores.max(axis=1), self._size, self._recording[1]):
            raise self.mismatch()

    def form(self) -> PlaneForm:
        tape = self._recording[0]
        if not tape.kinks():
            return Planes(self.planes())
        # The scores at the zero input show how large the terms are that may have cancelled.
        inputs = np.vstack([self.inputs(self.probes).reshape(len(self.probes), -1), np.zeros(self.window.origin.size)])
        scores = tape.replay(inputs, True)
        self._size = _largest_unmasked(scores)
        self._confirm_scores(scores[:-1], self._size)
        return PlaneNetwork(cut_stages(stages_of(tape, self.window.spanning_rows()), self._scored().cut), self.width)

    def planes(self) -> Floats:
        tape, reading = self._recording[0], self._scored()
        if kinks := tape.kinks():
            raise NotExactError(f"{tape.nodes[kinks[0]].culprit} is not affine, so the model is not linear.")
        coefficients = tape.replay(self.window.spanning_rows(), [False, False, True]).T
        rows = np.c_[coefficients, np.zeros(len(coefficients))]
        require_finite(rows[:, :2], "The module's weights")
        require_usable_bias(rows[:, 2], reading)
        terms = abs(rows[:, :2]) @ abs(self.probes).max(axis=0)
        self._confirm_scores(self.probes @ rows[:, :2].T + rows[:, 2], terms.max())
        return cut_planes(rows, reading.cut)

    def affine(self) -> Affine:
        self.planes()
        tape = self._recording[0]
        bias = tape.replay(np.zeros((1, self.window.origin.size)), True)[0]
        return affine_scores(tape.jacobian(len(bias), self.batch_size()), bias, self)


def _largest_unmasked(scores: Array) -> float:
    sizes = abs(scores.astype(float))
    return sizes.max(where=sizes < 1e29, initial=0)


def is_plain_linear(module: torch.nn.Module) -> bool:
    """Whether the weight and bias are all there is to the module."""
    hooks = torch.nn.modules.module
    return type(module) is torch.nn.Linear and not (
        module._forward_hooks
        or module._forward_pre_hooks
        or hooks._global_forward_hooks
        or hooks._global_forward_pre_hooks
        or "forward" in vars(module)
    )


def _features(module: torch.nn.Module, window: Window) -> int | None:
    """The number of inputs, where the module's structure leaves no doubt."""
    while type(module) is torch.nn.Sequential and len(module):
        module = module[0]
    if type(module) is torch.nn.Linear and window.origin.ndim == 1:
        return module.in_features
    return module.num_features if type(module) is torch.nn.BatchNorm1d and window.origin.ndim == 1 else None

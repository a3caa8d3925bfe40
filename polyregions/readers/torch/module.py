"""Any torch module, or one of its methods: run as it is, or read from a tape of one pass."""

import copy
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...basics.arrays import Array, as_array
from ...basics.classes import Label, Names
from ...basics.errors import NotExactError
from ...forms.affine import Affine
from ...forms.decisions import Decision, Labels, Scores, logit
from ...forms.form import Form
from ...space.tables import Examples
from ..features import Features, tensor_holders
from ..model import Model
from ..outputs import are_labels, as_output, one_row_each, read_opaque
from ..weights import require_usable_bias
from .derived import Verdict
from .ending import Ending, Watched
from .evaluation import Evaluation, FullPrecision, has_reduced_precision
from .recorder import Recording, record
from .taped import Taped
from .verdicts import cut_of

FIRST_PROBES, MOST_PROBES = 4, 256
PROBE_WORK = 2**24  # probes times parameters


class Module(Model):
    def __init__(
        self,
        module: torch.nn.Module,
        examples: Examples,
        names: Names,
        threshold: float | None,
        method: Callable[[Any], Any] | None = None,
    ) -> None:
        tensors = list(chain(module.parameters(), module.buffers()))
        if any(map(torch.nn.parameter.is_lazy, tensors)):
            raise ValueError("The module has lazy layers that were never run, so it has no weights yet.")
        _require_any_batch(module)
        self.module: Any = module
        self.method, self.names, self.threshold = method or module, names, threshold
        self.parameter_count = sum(tensor.numel() for tensor in tensors)
        self.features = Features(examples, _feature_count(module, examples) if method is None else None)
        self.features.require_numeric().holders = tensor_holders([module])
        self.device = self.features.holders[0].device
        self.evaluation = Evaluation([module])
        self.is_plain_linear = self.method is module and _is_plain_linear(module)
        if self.is_plain_linear:  # which takes images flattened
            self.features.shape = (self.features.size if self.features.is_identity else 1,)

    @cached_property
    def first_pass(self) -> Watched:
        """The recording serves for this where it can, which spares a large module one pass."""
        if self.is_plain_linear:
            weight = self.module.weight
            return Watched(weight.new_empty(0, len(weight)), None, True, max(16, len(weight)), 0.0)
        if isinstance(recording := self._recording, Recording) and recording.watched:
            self.features.holders = self.features.holders[:1]
            return recording.watched
        first_holder = self.features.holders[0]
        with self.evaluation:
            watched = self.features.call(self._watched, self.features.examples.draw(FIRST_PROBES))
        if self.features.holders[0] != first_holder:
            del self._recording
        return watched

    @cached_property
    def decision(self) -> Decision:
        (output, squash, is_linear, _, _), threshold = self.first_pass, self.threshold
        is_chance = getattr(self.method, "__name__", "") == "predict_proba"
        columns = output.shape[1]
        if squash and "softmax" not in squash:
            if threshold is not None and columns == 1:
                threshold = logit(np.exp(min(threshold, 0)) if squash == "log_sigmoid" else threshold)
            return Scores(columns, "logits" if columns == 1 else "sigmoids", self.names, threshold)
        is_float = isinstance(output, Tensor) and output.is_floating_point()
        if squash or (is_float and is_linear and not (self._script or is_chance)):
            return Scores(columns, "logits", self.names, threshold)
        if is_chance:
            level = 0.5 if threshold is None and columns == 1 else threshold
            return Scores(columns, "probabilities", self.names, level)
        count = np.clip(PROBE_WORK // max(self.parameter_count, 64 * self.features.size), 8, MOST_PROBES)
        sample = self.sample(int(count))
        if are_labels(sample) and threshold is None and (classes := self._decided_classes()):
            return Labels((False, True) if sample.dtype == bool else range(classes), self.names)
        return read_opaque(sample, self.known_labels(), self.names, threshold)

    def known_labels(self) -> Iterable[Label] | None:
        return None

    def _decided_classes(self) -> int | None:
        """How many there are, if the tape shows how the labels come about."""
        recording = self._recording
        verdict = None if isinstance(recording, str) else recording.derived
        return max(2, verdict.columns) if isinstance(verdict, Verdict) else None

    @property
    def width(self) -> int:
        return self.first_pass.width

    @property
    def dtype(self) -> torch.dtype:
        dtype = self.features.holders[0].dtype
        return dtype if isinstance(dtype, torch.dtype) else torch.float32

    @property
    def epsilon(self) -> float:
        recording = vars(self).get("_recording")
        return recording.epsilon if isinstance(recording, Recording) else torch.finfo(self.dtype).eps

    @property
    def coarsest_epsilon(self) -> float:
        is_reduced = self.dtype == torch.float32 and has_reduced_precision(self.device)
        return max(2.0**-7 if is_reduced else 2.0**-16, torch.finfo(self.dtype).eps, self.first_pass.epsilon)

    @property
    def is_coarse(self) -> bool:
        return self.dtype.itemsize < 4 or self.first_pass.epsilon > 0

    @property
    def gives_form_scores(self) -> bool:
        is_derived = not self.is_plain_linear and getattr(self._recording, "derived", None)
        return isinstance(self.decision, Scores) and not is_derived

    @property
    def is_softmax(self) -> bool:
        return self.gives_form_scores and super().is_softmax

    @property
    def gives_tensors(self) -> bool:
        """Whether it also takes them, so that it can be run on its own device from start to end."""
        return isinstance(self.first_pass.output, Tensor) and self.features.holders[0].kind == "tensor"

    def running(self) -> AbstractContextManager[Any]:
        return self.evaluation

    def at_full_precision(self) -> AbstractContextManager[Any]:
        return FullPrecision() if has_reduced_precision(self.device) else nullcontext()

    def on(self, device: torch.device) -> "Module":
        """The same model with a copy of the module on another device."""
        moved = copy.copy(self)
        moved.module, moved.method = copy.deepcopy((self.module, self.method))
        moved.device, moved.evaluation = device, Evaluation([moved.module.to(device)])
        moved.features = copy.copy(self.features)
        moved.features.holders = [self.features.holders[0]._replace(device=device)]
        return moved

    def call(self, inputs: Any) -> Any:
        return self.scores_in(self.method(inputs))

    def scores_in(self, output: Any) -> Any:
        output = output.get("logits", output) if isinstance(output, dict) else getattr(output, "logits", output)
        if self.method is self.module and not isinstance(output, Tensor):
            raise TypeError(
                f"The module must return a tensor of scores, but returned a {type(output).__name__}. "
                "Wrap it in a module that returns only the scores."
            )
        return output

    def _watched(self, inputs: Any) -> Watched:
        count = inputs.shape[0]
        with Ending() as ending:
            output = self.call(inputs)
        return ending.watched(output, count)

    def run(self, inputs: Any) -> Any:
        """The outputs on the module's own device. A final softmax or sigmoid is taken off, because it saturates."""
        with self.evaluation:
            if self.first_pass.squash:
                return self._watched(inputs).output
            count = inputs.shape[0]
            output = self.call(inputs)
            return one_row_each(output, count) if isinstance(output, Tensor) else as_output(output, count)

    def outputs(self, rows: Any) -> Array:
        _ = self.first_pass  # which settles the holder
        output = as_array(self.features.call(self.run, rows))
        if output.dtype.kind == "f" and output.max() == np.inf:
            raise ValueError("The module's scores must be finite, but some are infinite. Check its parameters.")
        return output

    @cached_property
    def _script(self) -> str | None:
        layers = self.evaluation.layers
        return next((layer.original_name for layer in layers if isinstance(layer, torch.jit.ScriptModule)), None)

    @cached_property
    def _recording(self) -> Recording | str:
        """Or why there is none."""
        holder = self.features.holders[0]
        if self._script:
            return f"The TorchScript module {self._script!r} hides its operations."
        if holder.kind != "tensor":
            return f"It takes {holder}, whose operations cannot be seen."
        with self.evaluation:
            inputs = self.features.inputs(self.features.examples.draw(1), holder)
            try:
                return record(self.module, self.call, inputs)
            except NotExactError as error:
                return str(error)

    def form(self) -> Form:
        decision = self.decision
        if self.is_plain_linear:
            assert isinstance(decision, Scores)
            weight, bias = self.module.weight.detach(), self.module.bias
            offsets = np.zeros(len(weight)) if bias is None else as_array(bias).astype(np.float64)
            require_usable_bias(offsets, decision)
            return Affine(weight, offsets, self.features).under(decision.cut)
        if isinstance(recording := self._recording, str):
            raise NotExactError(recording)
        derived = recording.derived
        if isinstance(derived, Verdict) and isinstance(decision, Labels):
            cut = derived.cut
            if derived.is_inclusive and recording.tape.kinks():
                raise NotExactError("It compares with >=, where a network's score may stay level over an area.")
        elif isinstance(decision, Scores) and not isinstance(derived, Verdict):
            cut = decision.cut and cut_of(derived or 0, decision.cut)
            if derived and decision.cut and not cut:
                raise NotExactError(derived.fault)
        else:
            raise NotExactError("The module's output is neither its scores nor the label that they give.")
        return Taped(recording.tape, self.features, self.width, self.batch_size()).under(cut)


def _is_plain_linear(module: torch.nn.Module) -> bool:
    """Whether the weight and bias are all there is to the module, so that it needs no tape."""
    hooks = torch.nn.modules.module
    return (
        type(module) is torch.nn.Linear
        and type(module.weight) is torch.nn.Parameter
        and not (module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))
        and not (hooks._global_forward_hooks or hooks._global_forward_pre_hooks)
    )


def _feature_count(module: Any, examples: Examples) -> int | None:
    """The number of inputs, where the module's structure leaves no doubt."""
    if _is_plain_linear(module):
        return module.weight.shape[1]
    while type(module) is torch.nn.Sequential and len(module) and not module._forward_pre_hooks:
        module = module[0]
    if len(examples.shape) > 1 or module._forward_pre_hooks:
        return None
    if type(module) is torch.nn.Linear:
        return module.in_features
    return module.num_features if type(module) is torch.nn.BatchNorm1d else None


def _require_any_batch(module: torch.nn.Module) -> None:
    if not isinstance(module, torch.fx.GraphModule):
        return
    for node in module.graph.find_nodes(op="placeholder"):
        if isinstance(size := next(iter(getattr(node.meta.get("val"), "shape", ())), None), int):
            raise ValueError(
                f"The module was exported for batches of exactly {size} inputs. Pass the original module, or export "
                "it with dynamic_shapes=({0: torch.export.Dim.DYNAMIC},)."
            )

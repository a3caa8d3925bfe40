"""Models that can only be asked: callables, and objects with `predict`."""

from collections.abc import Callable
from typing import Any

from ..basics.arrays import Array, Floats, as_array
from ..basics.classes import Label, as_labels
from ..basics.errors import NotExactError
from ..space.tables import Columns, frame_library, select
from ..space.window import Window
from .classifier import Classifier, spread_points
from .matching import matched
from .outputs import Labels, Scores, one_row_each, read_opaque, refuse_threshold

PROBES = 256


class Function(Classifier):
    """`owner` is the object whose method `function` is, if any. It may list its classes and its features."""

    def __init__(
        self,
        function: Callable[..., Any],
        owner: Any,
        window: Window,
        labels: list[Label] | None,
        threshold: float | None,
    ) -> None:
        self.function, self.owner = function, owner
        self.predicts = function == getattr(owner, "predict", None)
        names = getattr(owner, "feature_names_in_", None)
        names = None if names is None else as_labels(names)
        self.window = matched(window, getattr(owner, "n_features_in_", None), names)
        self.columns = self._columns(names)
        self.reading = self._read(labels, threshold)
        if isinstance(self.reading, Scores) or not self.reading.is_open:
            self.width = max(16, len(self.classes))

    def _columns(self, names: list[Any] | None) -> Columns | None:
        """The frame that the model wants, or None for an array."""
        columns = self.window.columns
        if names is not None and (columns is None or all(isinstance(name, int) for name in columns.names)):
            return Columns(columns.library if columns else Columns.loaded_library(), tuple(names), {})
        wants_frame = names is not None or (self.owner is not None and not hasattr(self.owner, "n_features_in_"))
        return columns if columns and (wants_frame or columns.held) else None

    def _read(self, labels: list[Label] | None, threshold: float | None) -> Scores | Labels:
        known = getattr(self.owner, "classes_", None)
        if self.predicts and self.kind() == "regressor":
            if threshold is None:
                raise ValueError(
                    f"{type(self.owner).__name__} is a regressor, so it has no classes. Pass threshold= to cut its "
                    "prediction in two, such as threshold=0.5 for targets of 0 and 1."
                )
            return Scores(1, labels, threshold, "values")
        if self.predicts and known is not None and hasattr(self.owner, "get_params"):
            refuse_threshold(threshold, "labels")
            if isinstance(known, list) and hasattr(known[0], "shape"):
                raise self._several_outputs()
            # RadiusNeighborsClassifier can give one more label than it has classes.
            spare = [
                label for label in as_labels(getattr(self.owner, "outlier_label_", None) or ()) if label not in known
            ]
            return Labels([*known, *spare], labels)
        sample = self.outputs(self.inputs(spread_points(self.window, min(PROBES, self.batch_size()))))
        return read_opaque(sample, known, labels, threshold)

    def kind(self) -> str | None:
        """scikit-learn's word for the model, such as "regressor", where it has one."""
        tags = self.owner.__sklearn_tags__() if hasattr(self.owner, "get_metadata_routing") else None
        return getattr(tags, "estimator_type", None) or getattr(self.owner, "_estimator_type", None)

    def opaque(self) -> NotExactError:
        name = (
            type(self.owner).__name__
            if self.predicts
            else f"The function {getattr(self.function, '__name__', self.function)}"
        )
        return NotExactError(f"{name} does not show its parameters in a known form.")

    def inputs(self, points: Floats) -> Any:
        numbers = self.window.numbers_at(points)
        return self.columns.frame(numbers.reshape(len(points), -1)) if self.columns else numbers

    def accept(self, X: Any) -> Any:
        if (
            self.columns
            and frame_library(X)
            and (self.window.columns is self.columns or set(self.columns.names) <= set(X.columns))
        ):
            return select(X, self.columns.names, "the model")
        numbers = super().accept(X).astype(float)
        return self.columns.frame(numbers.reshape(len(numbers), -1)) if self.columns else numbers

    def outputs(self, inputs: Any) -> Array:
        output = one_row_each(as_array(self.function(inputs)), inputs.shape[0])
        if output.shape[1] > 1 and self.predicts and hasattr(self.owner, "get_metadata_routing"):
            raise self._several_outputs()
        return output

    def _several_outputs(self) -> ValueError:
        return ValueError(
            f"{type(self.owner).__name__} is a multi-output model, which has no regions. Pass one output."
        )

    def scores(self, inputs: Any) -> Any:
        if not (self.predicts and isinstance(self.reading, Labels)):
            return super().scores(inputs)
        if not hasattr(self.owner, "decision_function"):
            return self._ask("predict_proba", inputs)
        return self._ask("decision_function", inputs)

    def probabilities(self, inputs: Any) -> Any:
        if not (self.predicts and isinstance(self.reading, Labels)):
            return super().probabilities(inputs)
        return self._ask("predict_proba", inputs)

    def _ask(self, method: str, inputs: Any) -> Array:
        name = type(self.owner).__name__
        if not hasattr(self.owner, method):
            raise ValueError(f"{name} has no {method}, so it shows only which class wins. Use a model that has one.")
        output = one_row_each(as_array(getattr(self.owner, method)(inputs)), inputs.shape[0])
        if output.shape[1] == 1 and len(self.classes) == 2:
            output = output * [0, 1] if method == "decision_function" else output * [-1, 1] + [1, 0]
        if output.shape[1] != len(self.classes):
            raise ValueError(f"{name}.{method} gives {output.shape[1]} columns for {len(self.classes)} classes.")
        return output

"""Fitted scikit-learn estimators and pipelines."""

from typing import Any

import numpy as np

from ..basics.arrays import Array, Floats, as_floats, is_instance, is_sparse, require_finite
from ..basics.classes import Label, abridged
from ..basics.errors import NotExactError
from ..forms.centres import anchor_of, centre_planes
from ..forms.planar import PlaneForm, Planes
from ..space.tables import numbers_of, with_numbers_as
from ..space.window import Window
from .classifier import Affine, cut_planes, spread_points
from .function import Function
from .head import product
from .outputs import Labels, Scores, refuse_threshold
from .piecewise import PIECEWISE
from .rules import SOFTMAX, Centres, Linear, linear_rule, transformed, unwrap
from .steps import categories_of, pull_through, type_name

CHECKED_POINTS = 128
CHECKED_SCORES = 2**17


class Estimator(Function):
    def __init__(self, estimator: Any, window: Window, labels: list[Label] | None, threshold: float | None) -> None:
        _require_fitted(estimator)
        self.steps, self.final = unwrap(estimator)
        # k-means refuses any other precision than the one it was fitted in.
        self.dtype = self.final.cluster_centers_.dtype if "KMeans" in type(self.final).__name__ else np.dtype(float)
        super().__init__(estimator.predict, estimator, window, labels, threshold)
        self._require_real_categories()

    def _require_real_categories(self) -> None:
        """The median of category codes may be no code, which an encoder can ignore without a word."""
        columns, flat = self.window.columns, self.window.spanning_rows()
        for position, known in categories_of(self.steps[0]).items() if self.steps else ():
            name = columns.names[position] if columns else position
            if columns and name in columns.held:
                continue
            *steps, value = flat[:, columns.numeric.index(name) if columns else position]
            if not any(steps) and known.dtype.kind in "biuf" and value not in known:
                raise ValueError(
                    f"The window holds {name!r} at {value}, but the model takes it for a category: one of "
                    f"{abridged(known.tolist())}. Choose one with at={{{name!r}: ...}}."
                )

    def _read(self, labels: list[Label] | None, threshold: float | None) -> Scores | Labels:
        centres = getattr(self.final, "cluster_centers_", getattr(self.final, "means_", ()))
        if hasattr(self.final, "classes_") or not (len(centres) or self.kind() == "outlier_detector"):
            return super()._read(labels, threshold)
        refuse_threshold(threshold, "labels")
        return Labels(range(len(centres)) or (-1, 1), labels)

    @property
    def is_softmax(self) -> bool:
        return type_name(self.final) in (*SOFTMAX.split(), "MultinomialNB", "ComplementNB", "GaussianMixture")

    def outputs(self, inputs: Any) -> Array:
        return super().outputs(inputs if self.dtype == float else with_numbers_as(inputs, self.dtype))

    def inputs(self, points: Floats) -> Any:
        inputs = super().inputs(points)
        return inputs if self.columns else inputs.reshape(len(points), -1)

    def accept(self, X: Any) -> Any:
        if is_sparse(X) and not self.columns:
            return self.window.table(X)
        inputs = super().accept(X)
        return inputs if self.columns else inputs.reshape(len(inputs), -1)

    def scores(self, inputs: Any) -> Any:
        if getattr(self.final, "decision_function_shape", None) == "ovo" and len(self.classes) > 2:
            raise ValueError("With decision_function_shape='ovo', scores belong to pairs of classes. Set it to 'ovr'.")
        return super().scores(inputs)

    def form(self) -> PlaneForm:
        rule = PIECEWISE.get(type_name(self.final))
        return (rule and rule(self)) or Planes(self.planes())

    def planes(self) -> Floats:
        rule = linear_rule(self.final)
        rows = self.centre_planes(rule) if isinstance(rule, Centres) else self.restrict(rule)
        rows = cut_planes(rows, self.cut if len(rows) == 1 < len(self.classes) else None)
        self._confirm_planes(rows)
        return rows

    @property
    def cut(self) -> float:
        """Above which a single score gives the second class."""
        return (self.reading.cut if isinstance(self.reading, Scores) else None) or 0.0

    def _confirm_planes(self, rows: Floats) -> None:
        points = spread_points(self.window, int(np.clip(CHECKED_SCORES // len(rows), 4, CHECKED_POINTS)))
        scores, decided = points @ rows[:, :2].T + rows[:, 2], self.winners_at(points)
        if len(rows) != len(self.classes):
            raise NotExactError(f"{type(self.final).__name__} has {len(rows)} scores for {len(self.classes)} classes.")
        best = scores.argmax(axis=1)
        wrong = np.flatnonzero(best != decided)
        if len(wrong) == 0:
            return
        # Now and then, either may win where the scores are level within the model's own rounding.
        points, best, decided = points[wrong], best[wrong], decided[wrong]
        terms = abs(rows[best, :3]) + abs(rows[decided, :3])
        sizes = (terms[:, :2] * abs(points)).sum(axis=1) + terms[:, 2]
        if hasattr(self.final, "cluster_centers_") or hasattr(self.final, "centroids_"):  # these expand |z - centre|²
            sizes += (self._features_at(points) ** 2).sum(axis=1)
        is_clear = scores[wrong, best] - scores[wrong, decided] >= sizes * (1e-5 if self.dtype == np.float32 else 1e-10)
        if is_clear.any() or len(wrong) > max(1, len(scores) // 20):
            raise self.mismatch()

    def _features_at(self, points: Floats) -> Floats:
        return as_floats(numbers_of(transformed(self.steps, self.inputs(points))), "A step's output")

    def _pull_back(self, weight: Floats, everywhere: bool = False) -> Floats:
        """From weights on the final estimator's features to weights on the numeric inputs."""
        columns = self.window.columns
        numeric = np.ones(self.window.origin.size, bool)
        if columns and columns.held:
            numeric = np.array([name not in columns.held for name in columns.names])
        moving = numeric.copy()
        moving[numeric] = everywhere or self.window.basis.reshape(2, -1).any(axis=0)
        return pull_through(self.steps, weight, moving)[:, numeric] if self.steps else weight

    def restrict(self, rule: Linear) -> Floats:
        """Affine functions of the final estimator's features, as rows (a, b, c, 0) on the window's plane."""
        rows = np.zeros((len(rule.bias), 4))
        if self.steps:
            weight = as_floats(rule.weight, "The weights")
            rows[:, :2] = self._pull_back(weight) @ self.window.basis.reshape(2, -1).T
            rows[:, 2] = weight @ self._features_at(np.zeros((1, 2)))[0]
        else:
            rows[:, :3] = product(rule.weight, self.window.spanning_rows().T)
        require_finite(rows, f"The parameters of {type(self.final).__name__}")
        rows[:, 2] += rule.bias
        return rows

    def centre_planes(self, rule: Centres) -> Floats:
        self._pull_back(np.ones_like(rule.centres[:1], float))  # refuse a curved step before it is run
        anchor = anchor_of(self.window)
        offsets = (rule.centres - self._features_at(anchor[None])) / rule.unit
        slopes = self._pull_back(2 * offsets / rule.unit) @ self.window.basis.reshape(2, -1).T
        return centre_planes(slopes, offsets, rule.bonus, anchor)

    def affine(self) -> Affine:
        self.planes()
        rule, middle = linear_rule(self.final), None
        if isinstance(rule, Centres):
            middle = rule.centres.mean(axis=0, dtype=float)
            offsets = (rule.centres - middle) / rule.unit
            rule = Linear(2 * offsets / rule.unit, rule.bonus - (offsets**2).sum(axis=1))
        weight, bias = as_floats(rule.weight, "The weights"), rule.bias
        if len(weight) < len(self.classes):
            weight, bias = np.vstack([np.zeros_like(weight), weight]), np.append(self.cut, bias)

        def scores(X: Any) -> Floats:
            features = numbers_of(transformed(self.steps, with_numbers_as(self.accept(X), np.dtype(float))))
            return (features if middle is None else features - middle) @ weight.T + bias

        return Affine(self._pull_back(weight, everywhere=True), scores)


def coded_features(model: Any) -> dict[Any, Any]:
    """The features, by name if they have one, that a model takes for categories, and the values that each may take."""
    if not (is_instance(model, "sklearn.base", "BaseEstimator") and hasattr(model, "n_features_in_")):
        return {}
    first = next(iter(unwrap(model)[0]), None)
    names = getattr(first, "feature_names_in_", range(model.n_features_in_))
    return {names[position]: known for position, known in categories_of(first).items()}


def _require_fitted(estimator: Any) -> None:
    from sklearn.utils.validation import check_is_fitted

    # Some wrappers of other libraries hold their state under names that scikit-learn does not look for.
    if type(estimator).__module__.startswith("sklearn."):
        check_is_fitted(estimator, msg="This %(name)s is not fitted yet. Call fit(X, y) first.")

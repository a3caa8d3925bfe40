"""What scikit-learn's piecewise-linear estimators really decide."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...basics.arrays import Floats, as_array, as_floats
from ...basics.errors import NotExactError
from ...forms.affine import Affine, Centres
from ...forms.form import Form, Steps
from ...forms.piecewise import Neighbours, Network, Votes
from ..types import ByType
from .linear import stacked, support_vector_coefficients, tie_to_second
from .wrappers import unwrap


def perceptron(network: Any, steps: Steps) -> Form:
    layers = list(zip(network.coefs_, network.intercepts_))
    if (network.activation not in ("relu", "identity") and len(layers) > 1) or network.out_activation_ == "exp":
        raise NotExactError(f"{type(network).__name__} with the activation {network.activation!r} is curved.")
    if network.activation == "relu" and len(layers) > 1:
        return Network(Affine(layers[0][0].T, layers[0][1], steps), layers[1:])
    weight, bias = as_floats(layers[-1][0].T, "coefs_"), layers[-1][1]
    for earlier, offset in layers[-2::-1]:
        weight, bias = weight @ earlier.T, bias + weight @ offset
    return Affine(weight, bias, steps)


def support_vectors(machine: Any, steps: Steps) -> Form:
    pairs, count = support_vector_coefficients(machine, steps), len(machine.classes_)
    if count == 2:
        return tie_to_second(pairs)
    pairs = replace(pairs, weight=-pairs.weight, bias=-pairs.bias)
    return Votes(pairs, count, zero_votes_second=not machine.break_ties, ties_by_sum=machine.break_ties)


def one_against_one(wrapper: Any, steps: Steps) -> Form:
    is_machine = hasattr(unwrap(wrapper.estimators_[0])[1], "kernel")
    return Votes(stacked(wrapper.estimators_, steps), len(wrapper.classes_), is_machine, ties_by_sum=True)


Duels = Callable[[Any], Floats]


def _machine_duels(machine: Any) -> Duels:
    by_pair = copy.copy(machine)
    by_pair.decision_function_shape = "ovo"
    return by_pair.decision_function


def _wrapped_duels(wrapper: Any) -> Duels | None:
    if not hasattr(wrapper.estimators_[0], "decision_function"):
        return None
    return lambda inputs: -np.column_stack([each.decision_function(as_array(inputs)) for each in wrapper.estimators_])


DUELS: ByType[Callable[[Any], Duels | None]] = ByType({
    "sklearn.svm: SVC NuSVC": _machine_duels,
    "sklearn.multiclass: OneVsOneClassifier": _wrapped_duels,
})  # fmt: skip


def neighbours(search: Any, steps: Steps) -> Form:
    if search.effective_metric_ not in ("euclidean", "l2", "sqeuclidean"):
        raise NotExactError(f"KNeighborsClassifier with the metric {search.effective_metric_!r} is not read.")
    if search.weights not in ("uniform", None) and (search.n_neighbors > 1 or callable(search.weights)):
        raise NotExactError(f"KNeighborsClassifier with weights={search.weights!r} is curved.")
    if search.n_neighbors > search.n_samples_fit_:
        raise NotExactError("KNeighborsClassifier has fewer points than n_neighbors.")
    points = Centres(as_floats(search._fit_X, "The training points"), steps)
    return Neighbours(points, search._y, int(search.n_neighbors), np.zeros(len(search.classes_)))

"""What scikit-learn's piecewise-linear estimators really decide, as rules by type."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.arrays import Bools, Floats, as_floats
from ..basics.errors import NotExactError
from ..forms.planar import PlaneForm, PlaneNetwork, PlaneTree, PlaneVotes, Sites, Stage
from .classifier import cut_stages
from .outputs import Scores
from .rules import Centres, Linear, stacked, support_vector_coefficients
from .steps import by_type

if TYPE_CHECKING:
    from .estimator import Estimator


def _layer(weight: Any, bias: Any) -> Stage:
    weight = as_floats(weight, "A layer's weights")

    def stage(activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
        inputs = activations @ weight
        inputs[is_point] += bias
        return inputs, carried

    return stage


def _perceptron(model: "Estimator") -> PlaneForm | None:
    network = model.final
    if network.activation != "relu" or len(network.coefs_) == 1 or network.out_activation_ == "exp":
        return None
    first = model.restrict(Linear(network.coefs_[0].T, network.intercepts_[0]))
    stages = [_layer(first[:, :2].T, first[:, 2]), *map(_layer, network.coefs_[1:], network.intercepts_[1:])]
    cut = model.cut if network.n_outputs_ < len(model.classes) else None
    return PlaneNetwork(cut_stages(stages, cut), max(map(len, network.intercepts_)))


def _support_vectors(model: "Estimator") -> PlaneForm | None:
    if len(model.classes) == 2:
        return None
    rows = -model.restrict(support_vector_coefficients(model.final))
    return PlaneVotes(
        rows, len(model.classes), zero_votes_second=not model.final.break_ties, ties_by_sum=model.final.break_ties
    )


def _one_against_one(model: "Estimator") -> PlaneForm:
    rows = model.restrict(stacked(model.final.estimators_))
    return PlaneVotes(
        rows, len(model.classes), zero_votes_second=hasattr(model.final.estimators_[0], "kernel"), ties_by_sum=True
    )


def _tree(model: "Estimator") -> PlaneForm:
    tree = model.final.tree_
    used, feature = np.unique(tree.feature.clip(min=0), return_inverse=True)
    selection = np.zeros((len(used), tree.n_features))
    selection[np.arange(len(used)), used] = 1
    rows = model.restrict(Linear(selection, np.zeros(len(used))))[feature]
    # A tree compares in float32, so it turns right halfway between the last float32 that goes left and the next.
    thresholds = tree.threshold.clip(-3e38, 3e38)
    last = thresholds.astype(np.float32)
    last = np.where(last > thresholds, np.nextafter(last, np.float32(-np.inf)), last)
    turns = (last.astype(float) + np.nextafter(last, np.float32(np.inf))) / 2
    is_constant = ~rows[:, :2].any(axis=1)
    rows[:, 2] = np.where(is_constant, rows[:, 2].astype(np.float32) - thresholds, rows[:, 2] - turns)
    values = tree.value[:, 0]
    owners = values[:, 0] > model.cut if isinstance(model.reading, Scores) else values.argmax(axis=1)
    return PlaneTree(rows, np.c_[tree.children_left, tree.children_right], owners)


def _nearest_neighbour(model: "Estimator") -> PlaneForm:
    search = model.final
    if search.n_neighbors != 1 or search.effective_metric_ not in ("euclidean", "l2") or callable(search.weights):
        raise NotExactError("KNeighborsClassifier is exact only for one neighbour, in the euclidean metric.")
    return Sites(model.centre_planes(Centres(as_floats(search._fit_X, "The training points"))), search._y)


# A rule gives None where these options make the estimator linear, or not exact at all.
PIECEWISE: dict[str | None, Callable[["Estimator"], PlaneForm | None]] = by_type({
    "MLPClassifier MLPRegressor": _perceptron,
    "SVC NuSVC": _support_vectors,
    "OneVsOneClassifier": _one_against_one,
    "DecisionTreeClassifier ExtraTreeClassifier DecisionTreeRegressor ExtraTreeRegressor": _tree,
    "KNeighborsClassifier": _nearest_neighbour,
})  # fmt: skip

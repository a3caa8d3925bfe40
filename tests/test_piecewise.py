import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import polyregions as pr

from .data import blobs, disagreement
from .partition import areas

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("steps", [[], [StandardScaler(), PCA(3)]], ids=["raw", "steps"])
@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier((20, 10), learning_rate_init=0.02, max_iter=40, random_state=0),
        MLPClassifier((5, 5), "identity", learning_rate_init=0.02, max_iter=40, random_state=0),
        SVC(kernel="linear"),
        SVC(kernel="linear", break_ties=True),
        NuSVC(kernel="linear", nu=0.05),
        OneVsOneClassifier(LogisticRegression()),
        DecisionTreeClassifier(random_state=0),
        ExtraTreeClassifier(class_weight="balanced", max_depth=6, random_state=0),
        KNeighborsClassifier(1),
    ],
    ids=repr,
)
def test_follows_predict(estimator, steps, classes):
    X, y = blobs(classes, 4)
    model = clone(make_pipeline(*steps, estimator)).fit(X, y)
    for window in (pr.Window.pca(X, margin=0.5), pr.Window.around(X, features=(3, 1), margin=2)):
        assert disagreement(pr.decision_regions(model, window, exact=True), model.predict) == 0


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_parallel_votes(shape):
    model = SVC(kernel="linear", C=1e3, decision_function_shape=shape).fit([[0, 0], [2, 0], [6, 0]], [0, 1, 2])
    assert areas(pr.decision_regions(model, ((-1, 7), (-1, 1)), exact=True)) == pytest.approx([4, 6, 6])


def test_trees_compare_in_float32():
    rng = np.random.default_rng(0)
    X, y = rng.uniform([1.7e9, 0], [1.7e9 + 2e4, 1], (300, 2)), rng.integers(3, size=300)
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    assert disagreement(pr.decision_regions(tree, pr.Window.around(X), exact=True), tree.predict) == 0


def test_a_feature_held_exactly_at_a_threshold():
    X = np.array([[0, 0, 0.1], [1, 1, 0.1], [0, 1, 0.7], [1, 0, 0.7]])
    tree = DecisionTreeClassifier(random_state=0).fit(X, [0, 0, 1, 1])
    for height in (0.4, tree.tree_.threshold[0], 0.39999999, 0.40000001):
        assert (
            disagreement(pr.decision_regions(tree, pr.Window.around(X, at={2: height}), exact=True), tree.predict) == 0
        )


def test_a_regression_tree_under_a_threshold():
    tree = DecisionTreeRegressor().fit([[0, 0], [1, 0], [2, 0]], [5, 1, 7])
    assert areas(pr.decision_regions(tree, ((0, 2), (0, 1)), threshold=4, exact=True)) == pytest.approx(
        [1, 1], rel=1e-6
    )


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
def test_duplicate_points_with_different_labels(algorithm):
    X, y = load_iris(return_X_y=True)
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(X[:, :2], y)
    regions = pr.decision_regions(model, pr.Window.around(X[:, :2]))
    assert disagreement(regions, model.predict) <= (0 if regions.exact else 1e-3)
    assert regions.exact or "tie over an area" in repr(regions)
    assert regions.exact or algorithm != "brute"


@pytest.mark.parametrize(("algorithm", "seed"), [("kd_tree", 8), ("kd_tree", 175), ("brute", 615), ("brute", 780)])
def test_ties_that_rounding_splits_are_not_exact(algorithm, seed):
    """Points on either side of the plane are equally far from all of it, and the other wins a few specks."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(5, size=(40, 3)) / 10, rng.integers(5, size=40)
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(X, y)
    regions = pr.decision_regions(model, pr.Window.around(X))
    # Whether there are specks depends on the processor's rounding.
    assert disagreement(regions, model.predict, 10_000) == 0 or "tie over an area" in repr(regions)


def test_a_tie_off_the_plane_that_the_model_settles_stays_exact():
    model = KNeighborsClassifier(1, algorithm="kd_tree").fit([[0, 0, 1], [0, 0, -1], [2, 0, 1]], [1, 0, 2])
    window = pr.Window((-1, 3), (0, 1), origin=[0, 0, 0], basis=np.eye(3)[:2])
    regions = pr.decision_regions(model, window, exact=True)
    assert areas(regions) == pytest.approx([0, 2, 2])
    assert disagreement(regions, model.predict) == 0

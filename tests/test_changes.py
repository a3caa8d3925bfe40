"""The nearest change: the model's own `predict` confirms each point, and brute force or a solver each distance."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from catboost import CatBoostClassifier
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn
from xgboost import XGBClassifier

import polyregions as pr
from benchmarks.baselines import centred_network, forest_distance

from .data import blobs
from .heads import FAMILIES, SQUARE
from .partition import check_partition, random_points

LINE = [[3, 4]], [-12]


def check_flips(nearest, predict, X, scale=1, target=None):
    """One row at a time, because rounding can depend on the batch."""
    X, points = np.asarray(X, float), np.asarray(nearest.point, float)
    found = np.isfinite(nearest.distance)
    for start, point, label in zip(X[found], points[found], nearest.label[found]):
        assert predict(point[None])[0] == label
        assert label != predict(start[None])[0] if target is None else label == target
    np.testing.assert_allclose(np.linalg.norm((points - X) / scale, axis=1)[found], nearest.distance[found], rtol=1e-9)
    assert np.isnan(points[~found]).all()
    return nearest


def by_scores(weight, bias):
    return lambda X: (X @ np.transpose(weight) + bias).argmax(axis=1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"bounds": {0: (0, 1)}}, [1, 2.25]),
        ({"fixed": [0]}, [0, 3]),
        ({"fixed": 1}, [4, 0]),
        ({"fixed": [True, False]}, [0, 3]),
        ({"integers": [0, 1]}, [2, 2]),
        ({"fixed": [0], "integers": [1]}, [0, 4]),
        ({"bounds": {1: (5, 9)}}, [0, 5]),
        ({"target": 0}, [0, 0]),
        ({"fixed": [0, 1]}, [np.nan, np.nan]),
        ({"bounds": (-1, 1)}, [np.nan, np.nan]),
        ({"bounds": {0: (0.2, 0.8)}, "integers": [0]}, [np.nan, np.nan]),
    ],
)
def test_known_answers(options, expected):
    nearest = pr.nearest_boundary(LINE, [[0, 0]], **options)
    np.testing.assert_allclose(nearest.point, [expected], atol=1e-12)
    assert nearest.distance == pytest.approx([np.nan_to_num(np.hypot(*expected), nan=np.inf)])
    assert nearest.exact.all()


def test_whole_numbers_may_stop_on_a_tie_that_goes_their_way():
    assert pr.nearest_boundary(LINE, [[0, 5]], fixed=[0], integers=[1]).point.tolist() == [[0, 3]]


def by_slsqp(weight, bias, x, bounds, winner, rivals, scale):
    rows, levels = weight[winner] - weight[rivals], bias[winner] - bias[rivals]
    wins = {"type": "ineq", "fun": lambda z: rows @ z + levels, "jac": lambda _: rows}
    result = minimize(
        lambda z: (((z - x) / scale) ** 2).sum(),
        x.clip(*bounds.T),
        bounds=bounds,
        constraints=wins,
        tol=1e-13,
        method="SLSQP",
    )
    return result.fun**0.5 if (rows @ result.x + levels > -1e-6).all() else np.inf


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), target=st.sampled_from([None, 2]))
def test_linear_models_within_bounds_against_a_general_solver(seed, target):
    rng = np.random.default_rng(seed)
    weight, bias, X, scale = (
        rng.normal(size=(6, 4)),
        rng.normal(size=6),
        rng.normal(size=(4, 4)),
        rng.uniform(0.3, 3, 4),
    )
    bounds = np.c_[-rng.uniform(0.1, 2, 4), rng.uniform(0.1, 2, 4)]
    nearest = pr.nearest_boundary((weight, bias), X, scale=scale, bounds=bounds, fixed=[3], target=target)
    check_flips(nearest, by_scores(weight, bias), X, scale, target)
    assert nearest.exact.all()
    for x, own, distance in zip(X, by_scores(weight, bias)(X), nearest.distance):
        limits, others = (
            np.vstack([bounds[:3], [x[3], x[3]]]),
            np.delete(np.arange(6), own if target is None else target),
        )
        goals = [(each, [own]) for each in others] if target is None else [(target, others)]
        assert distance == pytest.approx(
            min(by_slsqp(weight, bias, x, limits, *goal, scale) for goal in goals), abs=1e-4
        )


def by_brute_force(predict, X, nodes, target=None, scale=1):
    labels, gaps = predict(nodes), np.linalg.norm((X[:, None] - nodes) / scale, axis=2)
    return np.where(labels != predict(X)[:, None] if target is None else labels == target, gaps, np.inf).min(axis=1)


ON_INTEGERS = {
    "linear": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(6, random_state=0),
    "scaled forest": make_pipeline(StandardScaler(), RandomForestClassifier(4, max_depth=4, random_state=0)),
    "boosting": GradientBoostingClassifier(n_estimators=6, random_state=0),
    "histogram": HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    "xgboost": XGBClassifier(n_estimators=4, max_depth=3),
    "lightgbm": LGBMClassifier(n_estimators=4, min_child_samples=5, verbose=-1),
    "catboost": CatBoostClassifier(5, depth=3, verbose=0, allow_writing_files=False),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("target", [None, 1])
@pytest.mark.parametrize("kind", ON_INTEGERS)
def test_proved_optima_on_integers_against_every_point(kind, target):
    rng, nodes, scale = (
        np.random.default_rng(1),
        np.array(list(np.ndindex(7, 7, 7, 7))) - 3.0,
        np.array([1, 2, 0.7, 1.3]),
    )
    X = rng.integers(-4, 5, (200, 4)).astype(float)
    model = ON_INTEGERS[kind].fit(X, (X @ rng.normal(size=(4, 3)) + rng.normal(size=(200, 3))).argmax(axis=1))

    def predict(points):
        return model.predict(points).ravel()

    options = {"scale": scale, "bounds": (-3, 3), "integers": range(4), "target": target}
    expected = by_brute_force(predict, X[:8], nodes, target, scale)
    proved = check_flips(pr.nearest_boundary(model, X[:8], exact=True, **options), predict, X[:8], scale, target)
    assert proved.exact.all()
    np.testing.assert_allclose(proved.distance, expected, rtol=1e-9)
    quick = check_flips(pr.nearest_boundary(model, X[:3], **options), predict, X[:3], scale, target)
    assert (quick.exact == (kind in ("linear", "tree"))).all() or 0 in expected[:3]
    assert (quick.distance <= 1.3 * expected[:3]).all()


def test_a_forest_against_the_plain_program():
    X, y = load_wine(return_X_y=True)
    forest, scale = RandomForestClassifier(10, random_state=0).fit(X, y == 1), X.std(axis=0)
    expected = [forest_distance(forest, x, scale) for x in X[::30]]
    proved = check_flips(pr.nearest_boundary(forest, X[::30], scale=scale, exact=True), forest.predict, X[::30], scale)
    np.testing.assert_allclose(proved.distance, expected, rtol=1e-4)
    quick = check_flips(pr.nearest_boundary(forest, X[::30], scale=scale), forest.predict, X[::30], scale)
    assert np.median(quick.distance / expected) < 1.05
    assert proved.exact.all()
    assert not quick.exact.any()


@pytest.mark.parametrize("target", [None, 2])
@pytest.mark.parametrize(
    ("free", "integers"),
    [([0, 2], []), ([1], []), ([0, 2], [2]), ([0, 2], [0, 2])],
    ids=["two", "one", "mixed", "whole"],
)
@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(3), SVC(kernel="linear"), RandomForestClassifier(7, random_state=0)]
)
def test_two_free_features_within_bounds_are_proved_for_any_exact_model(model, free, integers, target):
    X, y = blobs(3, 3)
    X = (X - X.mean(axis=0)) / X.std(axis=0) * 2
    model.fit(X, np.unique(y, return_inverse=True)[1])
    fixed = [each for each in range(3) if each not in free]
    nearest = pr.nearest_boundary(model, X[:3], fixed=fixed, bounds=(-3, 3), integers=integers, target=target)
    check_flips(nearest, model.predict, X[:3], target=target)
    assert nearest.exact.all()
    for x, distance in zip(X[:3], nearest.distance):
        axes = [[x[each]] if each in fixed else np.linspace(-3, 3, 7 if each in integers else 121) for each in range(3)]
        (sampled,) = by_brute_force(model.predict, x[None], np.array(list(itertools.product(*axes))), target)
        assert distance <= sampled + 1e-6
        assert distance == sampled or distance > sampled - 0.3


def module_predictor(module):
    return lambda X: module(torch.tensor(X, dtype=next(module.parameters()).dtype)).argmax(1).numpy()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_modules_point_flips_in_its_own_precision(dtype):
    torch.manual_seed(0)
    module, X = nn.Linear(20, 5).to(dtype), np.random.default_rng(0).normal(size=(100, 20))
    assert np.isfinite(check_flips(pr.nearest_boundary(module, X), module_predictor(module), X).distance).all()


def test_centres_far_from_the_origin_flip():
    X = blobs(5, 3)[0] + 1e5
    model = KMeans(5, random_state=0).fit(X)
    assert check_flips(pr.nearest_boundary(model, X[:60]), model.predict, X[:60]).exact.all()


@pytest.mark.parametrize("features", [3, 12])
@pytest.mark.parametrize("gives_labels", [False, True])
def test_a_search_comes_close_to_the_closed_form(features, gives_labels):
    rng = np.random.default_rng(features)
    weight, bias, X = rng.normal(size=(4, features)), rng.normal(size=4), rng.normal(size=(12, features))
    function = by_scores(weight, bias) if gives_labels else lambda points: points @ weight.T + bias
    for options in ({}, {"bounds": (-1.5, 1.5), "fixed": [0], "target": 1}):
        searched = check_flips(
            pr.nearest_boundary(function, X, **options), by_scores(weight, bias), X, target=options.get("target")
        )
        best = pr.nearest_boundary((weight, bias), X, **options).distance
        is_far = (best > 0) & np.isfinite(best)
        assert np.median(searched.distance[is_far] / best[is_far]) < 1.03
        assert (searched.distance >= best - 1e-9).all()
        assert not searched.exact[is_far].any()


def test_a_network_is_searched_close_to_its_exact_regions():
    network, X = centred_network(16, 2).float(), random_points(pr.Window(*SQUARE), 20) * 0.7
    searched = check_flips(pr.nearest_boundary(network, X), module_predictor(network), X)
    best = check_partition(pr.decision_regions(network, ((-3, 3), (-3, 3)))).nearest_boundary(X).distance
    assert np.median(searched.distance / best) < 1.01


def customers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 70, 300),
            "plan": pd.Categorical(rng.choice(["a", "b", "c"], 300)),
            "income": np.where(rng.random(300) < 0.15, np.nan, rng.normal(5e4, 1.5e4, 300)),
            "visits": rng.integers(0, 12, 300),
            "is_new": rng.random(300) < 0.5,
            "debt": rng.normal(1e4, 3e3, 300),
        },
        index=np.arange(300)[::-1] * 2,
    )
    merit = X.age / 20 + X.income.fillna(5e4) / 2e4 + (X.plan == "b") + X.visits / 3 - X.debt / 4e3
    return X, np.where(merit > merit.median(), "gold", "basic")


def encoded(*later):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["plan"]), remainder=numbers), *later)


@pytest.mark.parametrize(
    ("model", "is_exact"),
    [
        (encoded(LogisticRegression()), True),
        (encoded(DecisionTreeClassifier(random_state=0)), True),
        (encoded(RandomForestClassifier(8, random_state=0)), False),
        (encoded(PCA(4), DecisionTreeClassifier(random_state=0)), False),
        (encoded(GaussianNB()), False),
        (HistGradientBoostingClassifier(max_iter=15), False),
        (LGBMClassifier(n_estimators=10, verbose=-1), False),
        (CatBoostClassifier(10, depth=3, cat_features=["plan"], verbose=0, allow_writing_files=False), False),
    ],
)
def test_a_table_of_customers(model, is_exact):
    X, y = customers()
    model.fit(X, y)
    X, bounds = X.iloc[:14], {"visits": (0, 30), "debt": (0, None)}
    scale = X.std(numeric_only=True)
    nearest = pr.nearest_boundary(model, X, scale=scale, fixed=["age", "plan"], bounds=bounds, integers="visits")
    point, found = nearest.point, np.isfinite(nearest.distance)
    assert found.mean() > 0.8
    pd.testing.assert_frame_equal(point[["age", "plan", "is_new"]], X[["age", "plan", "is_new"]])
    point, X = point[found], X[found]
    assert list(point.columns) == list(X.columns)
    assert X.income.isna().any()
    assert point.income.isna().equals(X.income.isna())
    assert (point.visits.isin(range(31)) & (point.debt >= 0)).all()
    assert (model.predict(point) == nearest.label[found]).all()
    assert (model.predict(X) != nearest.label[found]).all()
    assert (nearest.exact == is_exact).all()


def test_a_polars_frame_and_category_codes_in_an_array():
    X, y = blobs(2, 3)
    frame = pl.DataFrame(X, schema=list("abc"))
    model = LogisticRegression(solver="newton-cholesky").fit(frame, y)
    nearest = pr.nearest_boundary(model, frame[:5], fixed="b")
    assert (nearest.point["b"] == frame["b"][:5]).all()
    assert (model.predict(nearest.point) == nearest.label).all()
    X[:, 1] = np.arange(len(X)) % 3
    model = HistGradientBoostingClassifier(max_iter=9, categorical_features=[1]).fit(X, y)
    nearest = check_flips(pr.nearest_boundary(model, X[:6], exact=True), model.predict, X[:6])
    assert (nearest.point[:, 1] == X[:6, 1]).all()


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (lambda X: X[:, 0] > 1, {"exact": True}, pr.NotExactError, "Leave out exact=True"),
        (LINE, {"target": "gold"}, KeyError, "not a label"),
        (LINE, {"fixed": ["age"]}, ValueError, "Unknown feature"),
        (LINE, {"fixed": [True]}, ValueError, "mask over all 2"),
        (LINE, {"bounds": (1, 0)}, ValueError, "reversed"),
    ],
)
def test_bad_input(model, options, error, message):
    with pytest.raises(error, match=message):
        pr.nearest_boundary(model, [[0, 0]], **options)


@pytest.mark.parametrize("family", ["normal", "integers", "ring", "concurrent"])
def test_the_point_of_regions_flips_too(family):
    linear = pr.decision_regions(FAMILIES[family](np.random.default_rng(3), 40), SQUARE)
    spike = pr.decision_regions(lambda X: abs(X[:, 1] - 0.1) < 0.05 * X[:, 0], SQUARE, resolution=40)
    X, y = blobs(3, 2)
    steps = pr.decision_regions(DecisionTreeClassifier(random_state=0).fit(X / abs(X).max(), y), SQUARE)
    for regions in map(check_partition, (linear, spike, steps)):
        points = np.vstack([random_points(regions.window, 300), [[0, 0], [1, 1], [-1, 0.1]]])
        nearest = regions.nearest_boundary(points)
        assert (regions.label_at(nearest.point) == nearest.label).all()
        assert (nearest.label != regions.label_at(points)).all()
        np.testing.assert_allclose(np.linalg.norm(nearest.point - points, axis=1), nearest.distance, atol=1e-8)


@pytest.mark.parametrize("width", [1e-3, 1e-14])
def test_crossings_of_a_thin_class(width):
    found = pr.crossings(([[0, 0], [1, 0], [2, 0]], [0, -0.5, -1 - width]), [0, 0], [1, 0], labels=list("abc"))
    assert (found.at.tolist(), found.labels.tolist(), found.exact) == (
        pytest.approx([0.5, 0.5 + width], abs=1e-15),
        list("abc"),
        True,
    )


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(solver="newton-cholesky"),
        RandomForestClassifier(9, random_state=0),
        KNeighborsClassifier(1),
        KNeighborsClassifier(),
        SVC(kernel="linear"),
        SVC(),
    ],
)
def test_crossings_follow_predict(model):
    X, y = blobs(5, 4)
    X = pd.DataFrame(X, columns=list("abcd"))
    model.fit(X, y)
    for first, last in ((0, 1), (2, 7), (3, 3)):
        a, b = X.iloc[first], X.iloc[last]
        found = pr.crossings(model, a, b[::-1])
        assert found.exact == (getattr(model, "kernel", "") != "rbf") or first == last
        assert (np.diff(found.at) > 0).all()
        assert (found.labels[1:] != found.labels[:-1]).all()
        shares = np.concatenate([np.linspace(0, 1, 500), found.at - 1e-7, found.at + 1e-7])
        answers = model.predict(pd.DataFrame(a.to_numpy() + shares[:, None] * (b - a).to_numpy(), columns=X.columns))
        assert (found.labels[found.at.searchsorted(shares)] == answers).all()


def test_crossings_of_a_network_and_between_different_texts():
    network = centred_network(16, 2)
    found, shares = pr.crossings(network, torch.tensor([-1, -0.9]), [1, 0.7]), np.linspace(0, 1, 2000)[:, None]
    assert found.exact
    assert (
        found.labels[found.at.searchsorted(shares[:, 0])] == module_predictor(network)([-1, -0.9] + shares * [2, 1.6])
    ).all()
    X = customers()[0].dropna()
    model = encoded(LogisticRegression()).fit(X, X.age > 40)
    with pytest.raises(ValueError, match="differ in the text"):
        pr.crossings(model, X[X.plan == "a"][:1], X[X.plan == "b"][:1])
    young, old = (X[(X.plan == "b") & is_in][:1] for is_in in (X.age < 25, X.age > 60))
    assert pr.crossings(model, young, old).labels.tolist() == [False, True]


def test_wide_bounds_do_not_lengthen_a_proved_distance():
    network, X = centred_network(8, 1).float(), random_points(pr.Window(*SQUARE), 4)
    near, far = (pr.nearest_boundary(network, X, bounds=(-size, size)) for size in (5, 1e6))
    np.testing.assert_allclose(check_flips(far, module_predictor(network), X).distance, near.distance, atol=1e-4)


def test_a_target_that_no_sample_has_is_found():
    X, y = load_wine(return_X_y=True)
    model, some = make_pipeline(StandardScaler(), SVC()).fit(X, y), X[y != 2][::16]
    for rows, scale in ((some, X.std(axis=0)), (some[:1], 1)):
        nearest = check_flips(pr.nearest_boundary(model, rows, target=2, scale=scale), model.predict, rows, scale, 2)
        assert np.isfinite(nearest.distance).all()
    far = pr.nearest_boundary(lambda X: np.where(X[:, 0] > 5e4, "a", "z"), [[0, 0]], bounds=(0, 1e5), target="a")
    assert far.distance == pytest.approx([5e4], rel=0.01)


def test_ties_that_go_to_the_first_class():
    level = pr.nearest_boundary(([[2, 0], [2, 1], [-2, 0]], [-1, -1, 2]), [[-4, 0]], target=0, fixed=[1])
    assert level.distance == pytest.approx([4.75])
    assert pr.nearest_boundary(([[1]], [0]), [[2]], bounds=(0, 5)).point.tolist() == [[0]]


def test_a_tree_that_was_fitted_with_missing_values_is_proved():
    rng = np.random.default_rng(0)
    X = rng.random((200, 3))
    tree = DecisionTreeClassifier(random_state=0).fit(
        np.where(rng.random(X.shape) < 0.2, np.nan, X), X.sum(axis=1) > 1.5
    )
    assert check_flips(pr.nearest_boundary(tree, X[:20]), tree.predict, X[:20]).exact.all()


@pytest.mark.parametrize("rule", [LogisticRegression(), RandomForestClassifier(5, random_state=0), GaussianNB()])
def test_a_point_still_flips_in_a_float32_table(rule):
    X, y = load_wine(return_X_y=True)
    X = X.astype(np.float32)
    model = make_pipeline(StandardScaler(), rule).fit(X, y)
    nearest = pr.nearest_boundary(model, X[::12], scale=X.std(axis=0))
    assert (model.predict(nearest.point.astype(np.float32)) == nearest.label).all()

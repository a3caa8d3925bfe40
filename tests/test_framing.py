"""Windows that are chosen for the user."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import polyregions as pr

from .data import customers
from .partition import check_partition
from .pictures import drawn_points, new_axes


def table(classes=3):
    X, y = make_classification(600, 25, n_informative=10, n_classes=classes, n_clusters_per_class=1, random_state=1)
    return X * np.geomspace(0.01, 1000, 25) + 50, y


def kept(predict, window, X):
    return np.mean(predict(window.embed(window.project(X))) == predict(X))


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    ("estimator", "classes", "least"),
    [
        (LogisticRegression(), 2, 1),
        (LogisticRegression(), 3, 1),
        (KMeans(3, random_state=0), 3, 1),
        (MLPClassifier((32,), random_state=0), 3, 0.87),
        (RandomForestClassifier(30, random_state=0), 3, 0.87),
    ],
)
def test_a_separating_plane_keeps_the_predictions(estimator, classes, least):
    X, y = table(classes)
    model = make_pipeline(StandardScaler(), estimator).fit(X, y)
    window = pickle.loads(pickle.dumps(pr.Window.separating(model, X)))
    share = kept(model.predict, window, X)
    assert share >= least > kept(model.predict, pr.Window.pca(X), X)
    regions = pr.decision_regions(model, window)
    check_partition(regions)
    assert np.mean(regions.label_at(window.project(X)) == model.predict(X)) == share
    np.testing.assert_allclose(window.project(window.embed([[1, -2]])), [[1, -2]])

    ax = pr.plot_regions(model, X, ax=new_axes())
    assert (ax.get_xlim(), ax.get_ylim()) == (window.xlim, window.ylim)
    assert f"Separating plane: {share:.0%}" in ax.texts[0].get_text()


def test_ten_classes_of_sparse_data_and_of_images():
    X, y = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=1000).fit(X / 16, y)
    principal = max(kept(model.predict, pr.Window.pca(X / 16, standardize=each), X / 16) for each in (False, True))
    for holder in (np.asarray, scipy.sparse.csr_array):
        assert kept(model.predict, pr.Window.separating(model, holder(X / 16)), X / 16) > principal + 0.03

    torch.manual_seed(0)
    module, images = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 3)), torch.randn(200, 1, 8, 8)
    window = pr.Window.separating(module, images)
    assert kept(lambda X: module(torch.as_tensor(X).float()).argmax(1).numpy(), window, images) == 1


def test_a_separating_plane_of_an_untidy_frame():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("f").assign(same=7, code=np.arange(600) % 3, city=["a", "b", "b"] * 200)
    encode = make_column_transformer((OneHotEncoder(), ["city", "code"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(frame, y)
    window = pr.Window.separating(model, frame)
    assert window.embed([[1, 1]])[["same", "code", "city"]].to_numpy().tolist() == [[7, 0, "b"]]
    assert kept(model.predict, window, frame) > 0.95

    X[::7, 3] = np.nan
    booster = HistGradientBoostingClassifier(max_iter=20).fit(X, y)
    assert kept(booster.predict, pr.Window.separating(booster, X), X) > 0.85


@pytest.mark.parametrize(
    "X", [np.eye(5)[:1], np.eye(5)[:2], np.arange(-4.5, 5)[:, None] * np.ones(5), np.eye(5)[[0, 1, 1, 0]] * 1e-9]
)
@pytest.mark.parametrize("weight", [np.eye(3, 5), np.zeros((2, 5)), np.eye(5)])
def test_data_or_predictions_that_span_no_plane(X, weight):
    window = pr.Window.separating((weight, None), X)
    np.testing.assert_allclose(window.embed(window.project(X)), X, atol=1e-9)


def test_two_features_are_their_own_separating_plane():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert pr.Window.separating((np.eye(2), None), X) == pr.Window.around(X)


def test_features_and_at_choose_a_slice():
    X, y = customers()
    encode = make_column_transformer((OneHotEncoder(), ["city", "member"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    for at, held in [({"city": "Oslo"}, "city = Oslo, member = 0"), (None, "city = Lima, member = 0")]:
        ax = pr.plot_regions(model, X, y, features=("income", "age"), at=at, ax=new_axes())
        assert sorted(drawn_points(ax)) == sorted(X[["income", "age"]].to_numpy().tolist())
        assert (ax.get_xlabel(), ax.texts[0].get_text()) == ("income", f"Held fixed: {held}")
    row = X[X.member].head(1)
    for at in (row, row.iloc[0]):
        caption = pr.plot_regions(model, X, at=at, ax=new_axes()).texts[0].get_text()
        assert caption == f"Held fixed: city = {row.city.item()}, member = 1"

    numbers = np.random.default_rng(0).normal(size=(9, 4))
    ax = pr.plot_regions((np.eye(4), None), numbers, at={0: 5, 2: 1}, ax=new_axes())
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.texts[0].get_text()) == ("x1", "x3", "Held fixed: x0 = 5, x2 = 1")
    ax = pr.plot_regions((np.eye(4), None), numbers, features=(1, 3), at=np.array([5, 0, 1, 0]), ax=new_axes())
    assert ax.texts[0].get_text() == "Held fixed: x0 = 5, x2 = 1"
    for options, message in [
        ({"features": (0, 1), "window": pr.Window.pca(numbers)}, "cannot go with window"),
        ({"features": (0, 9)}, "Unknown feature 9"),
        ({"features": (0, 1), "at": {1: 0}}, "is an axis"),
    ]:
        with pytest.raises(ValueError, match=message):
            pr.plot_regions((np.eye(4), None), numbers, **options)


def test_limits_and_quantiles_keep_an_outlier_from_squashing_the_window():
    X = np.c_[np.arange(101.0), np.arange(101.0), np.ones(101)]
    X[100, 0], X[3, 1] = 1e9, np.nan
    window = pr.Window.around(X, quantiles=(0.02, 0.98), margin=0)
    assert (window.xlim, window.ylim) == ((2, 98), (2, 98))
    assert pr.Window.around(X[80:], quantiles=(0.01, 0.99)).xlim[1] < 101
    window = pr.Window.around(X, xlim=np.array([0, 50]), ylim=(None, 10))
    assert (window.xlim, window.ylim, window.origin[2]) == ((0, 50), (-5, 10), 1)
    assert len(drawn_points(pr.plot_regions(lambda X: X[:, 0] > 20, X, window=window, ax=new_axes()))) == 100
    for options in (
        {"quantiles": (1, 99)},
        {"quantiles": 0.1},
        {"quantiles": (0.9, 0.1)},
        {"xlim": (5, 1)},
        {"ylim": 3},
    ):
        with pytest.raises(ValueError, match=next(iter(options))):
            pr.Window.around(X, **options)


def test_quantiles_apply_to_every_plane():
    X, model = np.random.default_rng(0).normal(size=(500, 6)), (np.eye(3, 6), None)
    X[0, 0] = 2000
    for window in (pr.Window.pca(X, quantiles=(0.01, 0.99)), pr.Window.separating(model, X, quantiles=(0.01, 0.99))):
        spread = np.ptp(np.percentile(window.project(X), [25, 75], axis=0), axis=0)
        assert (np.ptp([window.xlim, window.ylim], axis=1) < 5 * spread).all()
    ax = pr.plot_regions(model, X, quantiles=(0.01, 0.99), ax=new_axes())
    assert (ax.get_xlim(), ax.get_ylim()) == (window.xlim, window.ylim)


def test_a_linear_model_gets_its_separating_plane_under_a_limit():
    X, y = table()
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    caption = pr.plot_regions(model, X, max_evaluations=2000, ax=new_axes()).texts[0].get_text()
    assert caption.startswith("Separating plane: 100% of 62 sampled points")

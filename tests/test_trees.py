"""Sums of trees, against each library's own predict."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shapely
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import polyregions as pr
from polyregions.geometry.cells import trees
from polyregions.readers.sklearn import ensembles

from .conformance import HELD, NUMBERS, check_conforms, table
from .data import blobs, disagreement
from .partition import areas, check_partition, random_points

FEW = {"n_estimators": 8, "random_state": 0}
LIGHT = FEW | {"verbose": -1, "min_child_samples": 4}
QUIET = {"iterations": 10, "verbose": False, "allow_writing_files": False, "thread_count": 1}
STUMPS = DecisionTreeClassifier(max_depth=2)


def name_of(value):
    return f"{type(value).__name__}" if hasattr(value, "fit") else None


CLASSIFIERS = [
    ensemble.RandomForestClassifier(**FEW),
    ensemble.RandomForestClassifier(**FEW, min_samples_leaf=3, class_weight="balanced"),
    ensemble.ExtraTreesClassifier(**FEW, max_leaf_nodes=30),
    ensemble.GradientBoostingClassifier(**FEW),
    ensemble.GradientBoostingClassifier(**FEW, init="zero", n_iter_no_change=1, tol=0.2, learning_rate=0.9),
    ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=5),
    ensemble.AdaBoostClassifier(STUMPS, **FEW),
    ensemble.BaggingClassifier(**FEW, max_features=3, bootstrap_features=True, max_samples=0.05),
    xgboost.XGBClassifier(**FEW),
    xgboost.XGBClassifier(**FEW, booster="dart", rate_drop=0.4, one_drop=1),
    xgboost.XGBRFClassifier(**FEW),
    lightgbm.LGBMClassifier(**LIGHT),
    lightgbm.LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.7, subsample_freq=1, sigmoid=2),
    lightgbm.LGBMClassifier(**LIGHT, boosting_type="dart"),
    catboost.CatBoostClassifier(**QUIET),
    catboost.CatBoostClassifier(**QUIET, grow_policy="Lossguide"),
    catboost.CatBoostClassifier(**QUIET, grow_policy="Depthwise"),
]
REGRESSORS = [
    DecisionTreeRegressor(max_depth=6, random_state=0),
    ensemble.RandomForestRegressor(**FEW),
    ensemble.ExtraTreesRegressor(**FEW, max_depth=5),
    ensemble.GradientBoostingRegressor(**FEW, loss="huber", learning_rate=0.5),
    ensemble.HistGradientBoostingRegressor(max_iter=8, loss="poisson", learning_rate=0.5),
    ensemble.AdaBoostRegressor(**FEW),
    ensemble.BaggingRegressor(**FEW, max_features=3),
    xgboost.XGBRegressor(**FEW),
    xgboost.XGBRegressor(**FEW, objective="count:poisson"),
    lightgbm.LGBMRegressor(**LIGHT, learning_rate=0.5),
    lightgbm.LGBMRegressor(**LIGHT, objective="gamma", learning_rate=0.5),
    catboost.CatBoostRegressor(**QUIET),
    catboost.CatBoostRegressor(**QUIET, loss_function="Poisson", learning_rate=0.3),
]
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*booster=dart")


def numbered(classes, features=4):
    X, y = blobs(classes, features)
    return X, np.unique(y, return_inverse=True)[1]


def check_exact(model, X, predict=None, **options):
    for window in (pr.Window.pca(X), pr.Window.around(X, features=(3, 1))):
        regions = pr.decision_regions(model, window, exact=True, **options)
        assert disagreement(regions, lambda inputs: np.ravel((predict or model.predict)(inputs))) == 0
    assert len(pr.decision_regions(model, pr.Window.pca(X), **options)) > 1


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=name_of)
def test_classifiers(estimator, classes):
    X, y = numbered(classes)
    model = clone(estimator).fit(X, y)
    check_exact(model, X)
    check_exact(make_pipeline(StandardScaler(), PCA(3), clone(estimator)).fit(X, y), X)
    if classes == 2:
        level = np.quantile(model.predict_proba(X)[:, 1], 0.3).round(1).clip(0.3, 0.7)
        check_exact(model, X, lambda inputs: model.predict_proba(inputs)[:, 1] > level, threshold=level)


@pytest.mark.parametrize("estimator", REGRESSORS, ids=name_of)
def test_regressors_under_a_threshold(estimator):
    X, y = numbered(4)
    model = clone(estimator).fit(X, y + 1)
    check_exact(model, X, lambda inputs: model.predict(inputs) > 2.5, threshold=2.5)


@pytest.mark.parametrize("options", [{}, {"max_features": 3, "contamination": 0.2}])
def test_isolation_forest(options):
    X = numbered(3)[0]
    check_exact(ensemble.IsolationForest(**FEW, **options).fit(X), X)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("inner", [CLASSIFIERS[0], CLASSIFIERS[8]], ids=name_of)
def test_a_threshold_wrapper_takes_its_level_too(inner, positive):
    X, y = numbered(2)
    y[::4] ^= 1
    for level in (0.5, 0.625):
        check_exact(FixedThresholdClassifier(inner, threshold=level, pos_label=positive).fit(X, y), X)


@pytest.mark.parametrize("estimator", [CLASSIFIERS[place] for place in (0, 5, 8, 11, 14)], ids=name_of)
def test_each_librarys_own_comparison_and_precision(estimator):
    """Unix times are 128 apart in float32, and a held feature sits exactly on its thresholds."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(1.7e9, 1.7e9 + 2e4, 400), rng.random(400), rng.integers(3, size=400) / 10]
    model = clone(estimator).fit(X, ((rng.random(400) < X[:, 2] * 5) + X[:, 0] // 3e3).astype(int) % 2)
    for held in (0.05, np.float32(0.05), 0.1, np.float32(0.1), 0.15000000000000002):
        regions = pr.decision_regions(model, pr.Window.around(X, at={2: held}), exact=True)
        assert disagreement(regions, model.predict) == 0


def test_early_stopping():
    X, y = numbered(3)
    shuffled = [(X, np.where(np.arange(len(y)) % 2, y, y[::-1]))]
    many = {"n_estimators": 60, "learning_rate": 0.5}
    stopped = xgboost.XGBClassifier(**many, early_stopping_rounds=20).fit(X, y, eval_set=shuffled, verbose=False)
    assert stopped.best_iteration < 10 < stopped.get_booster().num_boosted_rounds()
    check_exact(stopped, X)
    booster = stopped.get_booster()
    check_exact(booster, X, lambda inputs: booster.predict(xgboost.DMatrix(inputs)).argmax(axis=1))

    stopping = [lightgbm.early_stopping(20, verbose=False)]
    options = {"objective": "multiclass", "num_class": 3, "verbose": -1, "learning_rate": 0.5}
    data = lightgbm.Dataset(X, y), 60, [lightgbm.Dataset(*shuffled[0])]
    light = lightgbm.train(options, *data, callbacks=stopping, keep_training_booster=True)
    assert light.best_iteration < 10 < light.current_iteration()
    check_exact(light, X, lambda inputs: light.predict(inputs).argmax(axis=1))
    check_exact(catboost.CatBoostClassifier(**QUIET, learning_rate=0.9).fit(X, y, eval_set=shuffled), X)


@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBClassifier(**FEW, missing=0),
        lightgbm.LGBMClassifier(**LIGHT, zero_as_missing=True),
        lightgbm.LGBMClassifier(**LIGHT, use_missing=False),
        catboost.CatBoostClassifier(**QUIET, nan_mode="Max"),
        catboost.CatBoostClassifier(**QUIET, nan_mode="Min"),
        ensemble.RandomForestClassifier(**FEW),
    ],
    ids=name_of,
)
def test_what_counts_as_missing(estimator):
    X, y = numbered(3)
    X[:, 0] -= X[:, 0].mean()
    X[y == 0, 0] = np.resize([0, 0 if isinstance(estimator, xgboost.XGBModel) else np.nan], (y == 0).sum())
    model = clone(estimator).fit(X, y)
    for held in (0, np.nan, 0.1):
        regions = pr.decision_regions(model, pr.Window.around(X, (3, 1), at={0: held}), exact=True)
        assert disagreement(regions, lambda inputs: model.predict(inputs).ravel()) == 0


def test_xgboost_takes_the_zeros_of_sparse_data_for_missing():
    X, y = table()
    encode = make_column_transformer(
        (OneHotEncoder(), ["city", "plan", "code"]), remainder="passthrough", sparse_threshold=1
    )
    check_conforms(make_pipeline(encode, xgboost.XGBClassifier(**FEW)).fit(X, y), X, exact=True)
    X = scipy.sparse.csr_matrix(X[NUMBERS].to_numpy(float))
    model = xgboost.XGBClassifier(**FEW).fit(X, y)
    regions = pr.decision_regions(model, pr.Window.around(X, (0, 2), at={3: 0}), exact=True)
    assert disagreement(regions, lambda inputs: model.predict(scipy.sparse.csr_matrix(inputs))) == 0


def with_many_categories():
    X, y = table(count=900)
    rng = np.random.default_rng(0)
    shop = rng.integers(40, size=len(X))
    y = np.where((shop % 3 == 0) & (X.age > 40), 2 - y, y)
    kinds = pd.Categorical([f"s{each}" for each in shop], [f"s{each}" for each in rng.permutation(40)])
    return X.astype({"city": "category"}).assign(shop=kinds, code=shop, size=pd.Categorical(shop % 5 * 10)), y


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (
            ensemble.HistGradientBoostingClassifier(max_iter=8, categorical_features=["shop", "city", "plan", "size"]),
            {},
        ),
        (xgboost.XGBClassifier(**FEW, enable_categorical=True), {}),
        (lightgbm.LGBMClassifier(**LIGHT, min_data_per_group=3, cat_smooth=1), {}),
        (catboost.CatBoostClassifier(**QUIET), {"cat_features": ["shop", "city", "plan", "size", "code"]}),
        (
            catboost.CatBoostClassifier(**QUIET | {"iterations": 25}, max_ctr_complexity=4, one_hot_max_size=4),
            {"cat_features": ["shop", "city", "plan", "size", "code"]},
        ),
    ],
    ids=name_of,
)
def test_held_categories(estimator, options):
    X, y = with_many_categories()
    model = clone(estimator).fit(X, y, **options)
    reordered = X.assign(shop=X.shop.cat.reorder_categories(sorted(X.shop.cat.categories)))
    for data, shop in (X, 3), (X, 38), (reordered, 36):
        check_conforms(model, data, exact=True, held=HELD | {"shop": f"s{shop}", "code": shop, "size": shop % 5 * 10})


@pytest.mark.parametrize("options", [{}, {"zero_as_missing": True}])
@pytest.mark.parametrize("grades", [["low", "mid", "high"], [1, 2, 3]])
def test_ordered_categories_of_lightgbm(grades, options):
    X, y = with_many_categories()
    X = X[[*NUMBERS, "plan"]].assign(
        grade=pd.Categorical.from_codes((y + X.age % 3 - 1).clip(-1, 2), grades, ordered=True)
    )
    model = lightgbm.LGBMClassifier(**LIGHT, **options).fit(X, y)
    for grade in (*grades, None):
        check_conforms(model, X, exact=True, held=HELD | {"grade": grade})


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.HistGradientBoostingClassifier(max_iter=20, max_bins=20),
        xgboost.XGBClassifier(**FEW),
        lightgbm.LGBMClassifier(**LIGHT),
        catboost.CatBoostClassifier(**QUIET),
    ],
    ids=name_of,
)
def test_rows_right_at_a_threshold_lie_in_their_own_region(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    X[:150, 0], X[150:300, 0] = 0, 1
    y = X[:, 1] + 2 * np.isin(X[:, 0], [0, 1]) > 1
    for labels in y, ~y:
        model = clone(estimator).fit(X, labels * 1)
        regions = check_partition(pr.decision_regions(model, pr.Window.around(X), exact=True))
        assert (regions.label_at(X) == model.predict(X)).all()


def test_integer_categories_of_lightgbm():
    X, y = with_many_categories()
    model = lightgbm.LGBMClassifier(**LIGHT, min_data_per_group=3).fit(X[NUMBERS], y, categorical_feature=["code"])
    for code in (3, 38, 99, -1):
        check_conforms(model, X[NUMBERS], exact=True, held=HELD | {"code": code})


def test_catboosts_own_threshold_and_scale_and_its_native_model():
    X, y = numbered(2)
    model = catboost.CatBoostClassifier(**QUIET).fit(X, y)
    model.set_probability_threshold(0.7)
    model.set_scale_and_bias(1.5, 0.2)
    check_exact(model, X)
    native = catboost.CatBoost(QUIET | {"loss_function": "Logloss"}).fit(X, y)
    check_exact(native, X, lambda inputs: native.predict(inputs, "Probability")[:, 1] > 0.6, threshold=0.6)


@pytest.mark.parametrize(
    ("estimator", "culprit"),
    [
        (lightgbm.LGBMClassifier(**LIGHT, linear_tree=True), "linear_tree"),
        (lightgbm.LGBMClassifier(**LIGHT, pred_early_stop=True), "pred_early_stop"),
        (xgboost.XGBClassifier(**FEW, booster="gblinear"), "gblinear"),
        (xgboost.XGBClassifier(**FEW, multi_strategy="multi_output_tree"), "multi_strategy"),
        (ensemble.GradientBoostingClassifier(**FEW, init=LogisticRegression(max_iter=999)), "init=LogisticRegression"),
        (ensemble.AdaBoostClassifier(LogisticRegression(max_iter=999), n_estimators=2), "only over trees"),
    ],
    ids=name_of,
)
def test_what_is_not_read_is_named(estimator, culprit):
    X, y = numbered(3)
    regions = pr.decision_regions(estimator.fit(X, y), pr.Window.pca(X), resolution=30)
    assert culprit in repr(regions)
    assert disagreement(regions, estimator.predict) < 0.01


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), count=st.integers(2, 7), oblique=st.booleans(), classes=st.integers(2, 4))
def test_ties_and_shared_lines_on_a_lattice(seed, count, oblique, classes):
    """Duplicates give leaves such as 1/3, so that the order of adding decides some areas."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(40, 3)), rng.integers(classes, size=40)
    model = ensemble.RandomForestClassifier(count, random_state=0).fit(X, y)
    basis = [[1, 0, 1], [0, -1, 1]] if oblique else [[-1, 0, 2], [0, 1, 0]]
    window = pr.Window((-3, 3), (-3, 3), origin=[1.5, 1.5, 0.5], basis=basis)
    assert disagreement(pr.decision_regions(model, window, exact=True), model.predict, 1000) == 0


def noisy_forest():
    X, y = blobs(4, 2, count=500)
    return ensemble.RandomForestClassifier(30, random_state=0).fit(X, y), X


def test_every_training_point_lies_in_its_own_region_however_the_work_is_divided(monkeypatch):
    model, X = noisy_forest()
    regions = check_partition(pr.decision_regions(model, pr.Window.around(X), exact=True))
    points = np.vstack([X, random_points(regions.window, 50_000)])
    assert (regions.label_at(points) == model.predict(points)).all()
    monkeypatch.setattr(ensembles, "BATCH_NODES", 700)
    monkeypatch.setattr(trees, "WORTH_SAMPLING", 0)
    for nodes in (0, 50):
        monkeypatch.setattr(trees, "MOST_NODES", nodes)
        assert shapely.equals(pr.decision_regions(model, regions.window, exact=True).polygons, regions.polygons).all()


def test_a_very_deep_tree():
    X = np.c_[np.arange(700), np.zeros(700)]
    for model in (DecisionTreeClassifier(), ensemble.RandomForestClassifier(2, bootstrap=False, max_features=None)):
        window = pr.Window((-0.5, 699.5), (0, 1), basis=[[1, 0], [1e-9, 1]])
        regions = pr.decision_regions(model.fit(X, X[:, 0] % 2), window, exact=True)
        assert areas(regions) == pytest.approx([350, 350])


def test_nodes_count_against_max_cells():
    X, y = np.split(np.random.default_rng(0).random((20_000, 3)), [2], axis=1)
    forest = ensemble.ExtraTreesRegressor(16, random_state=0).fit(X, y.ravel())
    with pytest.raises(pr.NotExactError, match=r"nodes than max_cells=1,000 "):
        pr.decision_regions(forest, pr.Window.around(X), threshold=0.5, max_cells=1000, exact=True)


def test_past_max_cells_it_is_traced_and_says_why(monkeypatch):
    model, X = noisy_forest()
    assert "max_cells is 50" in repr(pr.decision_regions(model, pr.Window.around(X), max_cells=50, resolution=10))
    monkeypatch.setattr(trees, "WORTH_SAMPLING", 0)
    monkeypatch.setattr(trees, "TOO_MANY", 0.001)
    with pytest.raises(pr.NotExactError, match=r"roughly .* max_cells"):
        pr.decision_regions(model, pr.Window.around(X), max_cells=50, exact=True)


@pytest.mark.parametrize("estimator", [CLASSIFIERS[place] for place in (0, 3, 5, 6, 8, 11, 14)], ids=name_of)
def test_confidence_and_pictures(estimator):
    X, y = numbered(3, 2)
    model = clone(estimator).fit(X, y)
    grid = pr.evaluate_grid(model, pr.Window.around(X), resolution=(6, 1), response="confidence")
    np.testing.assert_allclose(grid.values[0], model.predict_proba(np.c_[grid.x, grid.y.repeat(6)]).max(axis=1))
    assert pr.plot_regions(model, X, y, confidence=True, exact=True).images

import copy

import catboost
import imblearn.pipeline
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skorch
import statsmodels.api as sm
import statsmodels.formula.api as smf
import torch
import xgboost
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from pyod.models.knn import KNN
from pyod.models.ocsvm import OCSVM
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators
from torch import nn

import polyregions as pr

from .conformance import AXES, HELD, NUMBERS, as_floats, as_polars, check_conforms, rows_at, table

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning", "ignore::DeprecationWarning"
)

HOLDERS = {"array": as_floats, "pandas": lambda frame: frame, "polars": as_polars}
in_every_holder = pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
in_every_frame = pytest.mark.parametrize("holder", [HOLDERS["pandas"], as_polars], ids=["pandas", "polars"])

MULTI_OUTPUT = {"ClassifierChain", "MultiOutputClassifier"}
OPTIONS = {
    "n_estimators": 5, "n_clusters": 3, "n_components": 3, "random_state": 0, "radius": 60, "damping": 0.9, "nu": 0.2,
    "cv": 2, "Cs": 2, "reg_param": 0.1, "novelty": True, "min_categories": 100,
}  # fmt: skip


def small(kind):
    inner = LogisticRegression(max_iter=500)
    parameters = kind._get_param_names()
    options = {name: value for name, value in OPTIONS.items() if name in parameters}
    if "estimators" in parameters:
        options["estimators"] = [("linear", inner), ("bayes", GaussianNB())]
    elif "estimator" in parameters and kind.__module__.split(".")[1] != "ensemble":
        options["estimator"] = inner
    if kind.__name__ == "LinearDiscriminantAnalysis":
        del options["n_components"]
    if kind.__name__.startswith("Label"):
        options["gamma"] = 0.05
    return kind(**options | ({"max_iter": 5} if kind is HistGradientBoostingClassifier else {}))


PREDICTORS = [
    kind
    for name, kind in all_estimators()
    if hasattr(kind, "predict") and name not in MULTI_OUTPUT
    and (kind in dict(all_estimators(["classifier", "cluster"])).values() or "Mixture" in name)
]  # fmt: skip


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:y contains no unlabeled")
@pytest.mark.parametrize("holder", ["array", "pandas"])
@pytest.mark.parametrize("kind", PREDICTORS, ids=lambda kind: kind.__name__)
def test_every_classifier_and_clusterer_of_scikit_learn(kind, holder):
    classes = 2 if "Threshold" in kind.__name__ or holder == "array" else 3
    X, y = table(classes)
    X, holder = X[NUMBERS], HOLDERS[holder]
    model = small(kind).fit(holder(X), np.array([7, 3, 5])[y])
    resolution = 100 if kind.__name__ == "CategoricalNB" else 24  # which has a stripe for each whole number
    regions = check_conforms(model, X, holder=holder, resolution=resolution)
    if classes == 2 and is_classifier(model) and hasattr(model, "predict_proba"):

        def is_likely(rows):
            return model.classes_[(model.predict_proba(rows)[:, 1] > 0.77) * 1]

        check_conforms(model, X, is_likely, holder, exact=regions.exact, resolution=resolution, threshold=0.77)


def as_text(frame):
    return frame.astype(str) if isinstance(frame, pd.DataFrame) else frame.cast(pl.String)


def encoded(final, *numeric_steps):
    """The codes and flags become text, so that any change of their type makes them unknown."""
    spelled = make_pipeline(FunctionTransformer(as_text), OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer(
        (spelled, ["code", "member"]),
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "city"]),
        (make_pipeline(*numeric_steps, StandardScaler()), ["income", "debt", "age"]),
    )
    return make_pipeline(columns, clone(final))


FINALS = [
    (LogisticRegression(), True),
    (MLPClassifier(8, learning_rate_init=0.03, max_iter=60, random_state=0), True),
    (DecisionTreeClassifier(random_state=0), True),
    (KNeighborsClassifier(1), True),
    (GaussianNB(), False),
]


@in_every_frame
@pytest.mark.parametrize(("final", "exact"), FINALS, ids=repr)
def test_pipelines_on_mixed_types(final, exact, holder):
    X, y = table()
    model = encoded(final).fit(holder(X), y)
    assert len(check_conforms(model, X, holder=holder, exact=exact)) > 1
    check_conforms(lambda frame: model.predict(frame), X, model.predict, holder, by_name=False)


def test_nullable_and_arrow_types():
    X, y = table()
    for typed in (X.convert_dtypes(), X.convert_dtypes(dtype_backend="pyarrow")):
        check_conforms(encoded(LogisticRegression()).fit(typed, y), typed, exact=True)
    model = LogisticRegression(max_iter=999).fit(pa.table(X[NUMBERS].to_dict("list")), y)
    check_conforms(model, X[NUMBERS], holder=lambda frame: pa.table(frame.to_dict("list")), exact=True)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.bool_(), [True, False]),
        (pa.int32(), [1, 2]),
        (pa.float32(), [0.5, 1.5]),
        (pa.float64(), [0.5, None]),
        (pa.large_string(), ["a", "b"]),
        (pa.dictionary(pa.int32(), pa.string()), ["a", "b"]),
    ],
    ids=str,
)
def test_a_held_arrow_column_keeps_its_type(kind, values):
    X = pa.table({"x": [0.0, 1.0], "y": [0.0, 1.0], "held": pa.array(values, kind)})
    seen = []

    def predict(frame):
        seen.append(frame["held"])
        return frame["x"].to_numpy() > 0.5

    window = pr.Window.around(X, ("x", "y"), at={"held": np.nan if values[1] is None else values[1]})
    pr.evaluate_grid(predict, window, resolution=4)
    assert {(column.type, value) for column in seen for value in column.to_pylist()} == {(kind, values[1])}


def test_a_polars_enum_is_held_only_at_its_categories():
    X = pl.DataFrame({"x": [0.0, 1.0], "y": [0.0, 1.0], "plan": pl.Series(["a", "a"], dtype=pl.Enum(["b", "a"]))})
    window = pr.Window.around(X, ("x", "y"), at={"plan": "b"})
    grid = pr.evaluate_grid(lambda frame: frame["plan"].to_physical().to_numpy() + 5, window, resolution=4)
    assert {grid.classes[index] for index in grid.values.flatten()} == {5}
    with pytest.raises(ValueError, match="'c' is not a category of 'plan', which has 'b', 'a'"):
        pr.Window.around(X, ("x", "y"), at={"plan": "c"})


def with_gaps():
    X, y = table()
    return X.assign(debt=X.debt.where((y > 0) | (X.age % 3 == 0))), y


@in_every_holder
@pytest.mark.parametrize(
    ("model", "exact"),
    [
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), LogisticRegression()), True),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0)), True),
        (DecisionTreeClassifier(random_state=0), True),
        (HistGradientBoostingClassifier(max_iter=5), True),
        (xgboost.XGBClassifier(n_estimators=5), True),
        (lightgbm.LGBMClassifier(n_estimators=5, verbose=-1), True),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_feature_held_at_a_missing_value(model, exact, holder):
    X, y = with_gaps()
    model = clone(model).fit(holder(X[NUMBERS]), y)
    check_conforms(model, X[NUMBERS], holder=holder, exact=exact, held=HELD | {"debt": np.nan})


def test_text_held_at_a_missing_value():
    X, y = table()
    X = X.assign(city=X.city.where(y < 2), plan=X.plan.where(y != 1))
    check_conforms(encoded(LogisticRegression()).fit(X, y), X, exact=True, held=HELD | {"city": None, "plan": np.nan})


def boosters():
    return [
        xgboost.XGBClassifier(n_estimators=5, enable_categorical=True),
        lightgbm.LGBMClassifier(n_estimators=5, min_child_samples=5, verbose=-1),
        catboost.CatBoostClassifier(iterations=8, verbose=False, allow_writing_files=False),
        BalancedRandomForestClassifier(5, random_state=0),
    ]


# Before, LightGBM loses the names of a polars frame, and CatBoost refuses it.
KNOWS_POLARS_SINCE = {1: ("lightgbm", "4.7"), 2: ("catboost", "1.2.9")}


@in_every_holder
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("which", range(4), ids=["xgboost", "lightgbm", "catboost", "imblearn"])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_boosters(which, classes, holder):
    if holder is as_polars and which in KNOWS_POLARS_SINCE:
        pytest.importorskip(*KNOWS_POLARS_SINCE[which])
    X, y = table(classes)
    model = boosters()[which].fit(holder(X[NUMBERS]), y)
    assert len(check_conforms(model, X[NUMBERS], holder=holder, exact=True)) > 1
    if classes == 2:
        check_conforms(model, X[NUMBERS], lambda rows: model.predict_proba(rows)[:, 1] > 0.6, holder, threshold=0.6)


@pytest.mark.parametrize("which", range(3), ids=["xgboost", "lightgbm", "catboost"])
def test_boosters_on_categories_and_odd_names(which):
    X, y = table()
    X = X.astype({"city": "category"}).rename(columns={"debt": "own debt"})
    options = {"cat_features": ["city", "plan", "code"]} if which == 2 else {}
    check_conforms(boosters()[which].fit(X, y, **options), X, held=HELD | {"own debt": 1.25})


def test_catboost_gets_integers_for_the_categories_of_an_array():
    X, y = table()
    X = X[NUMBERS].astype({"member": int})
    model = boosters()[2].fit(X.astype(object).to_numpy(), y, cat_features=[1])
    check_conforms(model, X, lambda rows: model.predict([[a, int(b), *c] for a, b, *c in rows]), as_floats)


@pytest.mark.parametrize("holder", ["array", "pandas"])
@pytest.mark.parametrize("classes", [2, 3])
def test_native_boosters_from_files(classes, holder, tmp_path):
    (X, y), holder = table(classes), HOLDERS[holder]
    X = X[NUMBERS]
    fitted = [model.fit(holder(X), y) for model in boosters()[:3]]
    fitted[0].get_booster().save_model(tmp_path / "x.json")
    fitted[1].booster_.save_model(tmp_path / "l.txt")
    fitted[2].save_model(str(tmp_path / "c.cbm"))
    loaded = (
        xgboost.Booster(model_file=tmp_path / "x.json"),
        lightgbm.Booster(model_file=tmp_path / "l.txt"),
        catboost.CatBoostClassifier().load_model(str(tmp_path / "c.cbm")),
        catboost.CatBoost().load_model(str(tmp_path / "c.cbm")),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *args, **kwargs: None)  # LightGBM's about names that it made up itself
        for native, original in zip(loaded, [*fitted, fitted[2]]):
            check_conforms(native, X, original.predict, holder, exact=True)


@pytest.mark.parametrize("objective", ["multi:softmax", "binary:hinge", "binary:logitraw", "reg:squarederror"])
def test_xgboost_objectives(objective):
    X, y = table(2)
    options = {"objective": objective} | ({"num_class": 2} if "multi" in objective else {})
    booster = xgboost.train(options, xgboost.DMatrix(X[NUMBERS], y), 5)
    level = 0 if "raw" in objective else 0.5
    threshold = {"threshold": level} if "reg" in objective else {}
    check_conforms(
        booster, X[NUMBERS], lambda rows: booster.predict(xgboost.DMatrix(rows)) > level, exact=True, **threshold
    )


def test_a_sampler_does_nothing_at_prediction():
    X, y = table()
    model = imblearn.pipeline.make_pipeline(StandardScaler(), SMOTE(random_state=0), LogisticRegression())
    check_conforms(model.fit(X[NUMBERS], y), X[NUMBERS], exact=True)


@pytest.mark.parametrize("holder", ["array", "pandas"])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_skorch_gets_float32_and_keeps_its_mode(in_pipeline, holder):
    X, y = table()
    torch.manual_seed(0)
    module = nn.Sequential(nn.BatchNorm1d(5), nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 3), nn.Softmax(1))
    net = skorch.NeuralNetClassifier(module, lr=0.3, train_split=None, verbose=0, batch_size=500)
    model = (make_pipeline(StandardScaler(), net) if in_pipeline else net).fit(X[NUMBERS].to_numpy(np.float32), y)
    twin = copy.deepcopy(model)
    module.train()
    check_conforms(
        model, X[NUMBERS], lambda rows: twin.predict(np.asarray(rows, np.float32)), HOLDERS[holder], by_name=False
    )
    assert module.training


@pytest.mark.parametrize("holder", ["array", "pandas"])
@pytest.mark.parametrize("kind", [sm.Logit, sm.Probit, sm.MNLogit, lambda y, X: sm.GLM(y, X, sm.families.Binomial())])
def test_statsmodels_with_its_column_of_ones_left_out(kind, holder):
    (X, y), holder = table(3 if kind is sm.MNLogit else 2), HOLDERS[holder]
    X = X[NUMBERS].astype({"member": int})
    y = y + 5 * (kind is sm.MNLogit)
    results = kind(y, sm.add_constant(holder(X))).fit(disp=False)

    def predict(rows):
        chances = results.predict(np.c_[np.ones(len(rows)), rows])
        return chances > 0.5 if chances.ndim == 1 else chances.argmax(axis=1) + 5

    assert len(check_conforms(results, X, predict, holder)) > 1


def test_statsmodels_formula():
    X, y = table(2)
    results = smf.logit("y ~ age + np.log(income) + C(code) + city + member", X.assign(y=y)).fit(disp=False)
    check_conforms(results, X, lambda rows: results.predict(rows) > 0.8, threshold=0.8)


@pytest.mark.parametrize("holder", ["array", "pandas"])
@pytest.mark.parametrize("detector", [KNN(), make_pipeline(StandardScaler(), OCSVM())], ids=["plain", "pipeline"])
def test_pyod_gives_its_own_labels(detector, holder):
    X, holder = table()[0][NUMBERS], HOLDERS[holder]
    regions = check_conforms(clone(detector).fit(holder(X)), X, holder=holder, by_name=False)
    assert regions.classes == (0, 1)


@pytest.mark.parametrize("columns", [list(table()[0]), NUMBERS], ids=["with text", "without"])
def test_a_function_gets_the_users_own_frame(columns):
    X, seen = table()[0][columns], []

    def model(frame):
        seen.append(frame)
        return frame["age"] > 40

    pr.decision_regions(model, pr.Window.around(X, AXES, at={name: HELD[name] for name in HELD if name in X}))
    for frame in seen:
        pd.testing.assert_frame_equal(frame, rows_at(frame[list(AXES)].to_numpy(), X, HELD))


WEIGHT = np.array([[0.0, 0, 0, 0, 0], [0.05, 0.3, 0.08, 1, -0.5]])
LAYER = nn.Linear(5, 2, bias=False)
LAYER.weight.data = torch.tensor(WEIGHT).float()


@in_every_holder
@pytest.mark.parametrize(
    "function",
    [
        lambda X: X[:, :5].reshape(len(X), -1) @ WEIGHT.T - [0, 8],
        lambda X: LAYER(X) - torch.tensor([0, 8]),
        lambda X: LAYER(torch.from_numpy(X)) - torch.tensor([0, 8]),
        lambda X: torch.mm(X, torch.tensor(WEIGHT.T)).sub(torch.tensor([0, 8])).softmax(1),
    ],
    ids=["array", "float32 tensor", "float32 array", "float64 tensor"],
)
def test_functions_get_what_they_can_take(function, holder):
    def predict(rows):
        return np.array(rows, float) @ WEIGHT[1] > 8

    assert len(check_conforms(function, table()[0][NUMBERS], predict, holder, by_name=False)) == 2

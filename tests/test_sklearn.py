import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn import cluster, decomposition, feature_selection, linear_model, preprocessing, random_projection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

import polyregions as pr

from .data import blobs, customers, disagreement
from .heads import UNIT
from .partition import areas

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning")

LINEAR = [
    LogisticRegression(),
    linear_model.LogisticRegressionCV(Cs=2, cv=2),
    LinearSVC(fit_intercept=False),
    linear_model.RidgeClassifier(),
    linear_model.RidgeClassifierCV(),
    linear_model.SGDClassifier(loss="modified_huber", random_state=0),
    linear_model.Perceptron(),
    LinearDiscriminantAnalysis(),
    MultinomialNB(),
    ComplementNB(),
    NearestCentroid(),
    NearestCentroid(priors="empirical"),
    NearestCentroid(priors="empirical", shrink_threshold=0.5),
    cluster.KMeans(5, random_state=0),
    cluster.MiniBatchKMeans(5, random_state=0),
    cluster.MeanShift(bandwidth=4, bin_seeding=True),
    cluster.AffinityPropagation(damping=0.9, random_state=0),
    GaussianMixture(3, covariance_type="tied", random_state=0),
    OneVsRestClassifier(LinearSVC()),
    OneVsRestClassifier(make_pipeline(StandardScaler(), SVC(kernel="linear"))),
    GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [0.1, 1]}, cv=2),
    feature_selection.RFE(LogisticRegression(), n_features_to_select=3),
]
BINARY = [
    SVC(kernel="linear"),
    NuSVC(kernel="linear", nu=0.3),
    FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
    FixedThresholdClassifier(LogisticRegression(), threshold=0.9, pos_label="q"),
    FixedThresholdClassifier(make_pipeline(StandardScaler(), LinearSVC()), threshold=0.7, pos_label="q"),
    FixedThresholdClassifier(LogisticRegression(), threshold=2, response_method="decision_function"),
    TunedThresholdClassifierCV(LogisticRegression(), cv=2),
]
STEPS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    preprocessing.RobustScaler(),
    preprocessing.RobustScaler(with_scaling=False),
    preprocessing.MinMaxScaler((-2, 5)),
    preprocessing.MaxAbsScaler(),
    decomposition.PCA(3),
    decomposition.PCA(3, whiten=True),
    decomposition.TruncatedSVD(3),
    decomposition.FastICA(3, random_state=0),
    LinearDiscriminantAnalysis(n_components=2),
    LinearDiscriminantAnalysis(solver="eigen"),
    random_projection.GaussianRandomProjection(3, random_state=0),
    random_projection.SparseRandomProjection(4, random_state=0),
    feature_selection.SelectKBest(k=3),
    feature_selection.SelectFromModel(LinearSVC()),
    SimpleImputer(add_indicator=True),
    "passthrough",
    make_pipeline(StandardScaler(), decomposition.PCA(2)),
    ColumnTransformer(
        [("a", StandardScaler(), [3, 0]), ("b", decomposition.PCA(1), slice(0, 2)), ("c", "drop", [2])],
        remainder="passthrough",
        transformer_weights={"a": 3},
    ),
    FeatureUnion([("a", decomposition.PCA(2)), ("b", "passthrough"), ("c", "drop")], transformer_weights={"a": 0.2}),
]


def check_exact(model, X):
    for window in (pr.Window.pca(X), pr.Window.around(X, features=(2, 0))):
        assert disagreement(pr.decision_regions(model, window, exact=True), model.predict) == 0
    assert len(pr.decision_regions(model, pr.Window.pca(X))) > 1
    nearest = pr.nearest_boundary(model, X[:40])
    assert (model.predict(X[:40] + 0.9999 * (nearest.point - X[:40])) == model.predict(X[:40])).all()
    assert (model.predict(X[:40] + 1.0001 * (nearest.point - X[:40])) == nearest.label).all()


@pytest.mark.parametrize(
    ("estimator", "classes"), [(each, 4) for each in LINEAR] + [(each, 2) for each in LINEAR + BINARY], ids=repr
)
def test_linear_estimators_follow_predict(estimator, classes):
    X, y = blobs(classes, 5)
    check_exact(clone(estimator).fit(X, y), X)


@pytest.mark.parametrize("step", STEPS, ids=repr)
@pytest.mark.parametrize("final", [LogisticRegression(), NearestCentroid(priors="empirical")], ids=repr)
def test_affine_steps_follow_predict(step, final):
    X, y = blobs(4, 5)
    check_exact(clone(make_pipeline(step, final)).fit(X, y), X)


def test_odd_storage():
    X, y = blobs(3, 5)
    check_exact(FrozenEstimator(LogisticRegression().fit(X, y).sparsify()), X)
    check_exact(SVC(kernel="linear").fit(scipy.sparse.csr_array(X), y == "q"), X)
    gappy = np.where([False, True, False, False, False], np.nan, X)
    with pytest.warns(UserWarning, match="without any observed"):
        check_exact(make_pipeline(SimpleImputer(), LogisticRegression()).fit(gappy, y), X)
    single = cluster.KMeans(4, random_state=0).fit(X.astype(np.float32))
    regions = pr.decision_regions(single, pr.Window.pca(X), exact=True)
    assert disagreement(regions, lambda inputs: single.predict(inputs.astype(np.float32))) == 0


def test_lines_are_in_raw_units():
    corners = pd.DataFrame({"age": [10, 10, 30, 30], "income": [1000, 3000] * 2})
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(corners, [0, 0, 1, 1])
    model[-1].coef_[:], model[-1].intercept_[:] = 1, 0
    assert areas(pr.decision_regions(model, ((10, 30), (1000, 3000)))) == pytest.approx([20_000, 20_000])
    assert str(pr.pairwise_lines(model)[0, 1]) == "0.1*age + 0.001*income - 4 = 0"


@pytest.mark.parametrize("final", [LogisticRegression(), cluster.KMeans(6, random_state=0)], ids=repr)
def test_columns_far_from_the_origin_keep_their_digits(final):
    X, y = blobs(3, 2)
    X = X + np.array([1.7e9, 0])
    model = make_pipeline(StandardScaler(), final).fit(X, y)
    assert disagreement(pr.decision_regions(model, pr.Window.around(X), exact=True), model.predict) == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_reach_the_model_by_name(frame):
    X, y = blobs(3, 3)
    X = frame(dict(zip("abc", X.T)))
    model = LogisticRegression().fit(X, y)
    expected = areas(pr.decision_regions(model, pr.Window.around(X)))
    shuffled = pr.decision_regions(model, pr.Window.around(X[["c", "b", "a"]], features=("a", "b")))
    by_position = pr.decision_regions(model, pr.Window.around(X.to_numpy()))
    assert areas(shuffled) == areas(by_position) == expected
    assert shuffled.window.names == by_position.window.names == ("a", "b")
    with pytest.raises(ValueError, match=r"\['c'\] are missing"):
        pr.decision_regions(model, pr.Window.around(X[["a", "b"]]))


def test_text_columns_that_are_held_keep_a_pipeline_exact():
    X, y = customers()
    encode = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    regions = pr.decision_regions(model, pr.Window.around(X, at={"city": "Oslo"}), exact=True)
    assert disagreement(regions, model.predict) == 0
    numeric = ["age", "income", "member"]
    nearest = pr.nearest_boundary(model, X[X.columns[::-1]], scale=X[numeric].std())
    beyond = nearest.point[X.columns].copy()
    beyond[numeric] += 1e-6 * (beyond[numeric] - X[numeric].astype(float))
    assert (model.predict(beyond) == nearest.label).all()
    assert nearest.point.city.equals(X.city)


class Contrary(LogisticRegression):
    def predict(self, X):
        return self.classes_[self.decision_function(X).argmin(axis=1)]


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (SVC(), "kernel 'rbf'"),
        (QuadraticDiscriminantAnalysis(), "QuadraticDiscriminantAnalysis"),
        (CalibratedClassifierCV(LinearSVC()), "CalibratedClassifierCV"),
        (BaggingClassifier(LogisticRegression(), random_state=0), "BaggingClassifier"),
        (cluster.BisectingKMeans(5, random_state=0), "BisectingKMeans"),
        (GaussianMixture(3), "covariance_type"),
        (NearestCentroid(metric="manhattan"), "manhattan"),
        (KNeighborsClassifier(3, weights="distance"), "KNeighborsClassifier"),
        (Contrary(), "Contrary"),
        (make_pipeline(preprocessing.Binarizer(), LogisticRegression()), "Binarizer"),
        (make_pipeline(preprocessing.Normalizer(), LogisticRegression()), "Normalizer"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), LogisticRegression()), "clip=True"),
        (make_pipeline(SimpleImputer(missing_values=0), LogisticRegression()), "SimpleImputer"),
        (make_pipeline(preprocessing.FunctionTransformer(np.abs), LogisticRegression()), "FunctionTransformer"),
    ],
    ids=repr,
)
def test_what_is_not_exact_is_named(model, culprit):
    X, y = blobs(3, 2)
    with pytest.raises(pr.NotExactError, match=culprit):
        pr.decision_regions(model.fit(X, y), pr.Window.around(X), exact=True)


def test_the_coefficients_of_a_voting_svc_are_not_taken_for_scores():
    with pytest.raises(pr.NotExactError, match="votes"):
        pr.pairwise_lines(SVC(kernel="linear").fit(*blobs(3, 2)))


def test_a_mismatch_with_predict_is_never_exact(monkeypatch):
    X, y = blobs(3, 2)
    model = LogisticRegression().fit(X, y)
    monkeypatch.setattr(LogisticRegression, "predict", Contrary.predict)
    with pytest.raises(pr.NotExactError, match="do not follow"):
        pr.decision_regions(model, pr.Window.around(X), exact=True)


def test_a_regressor_needs_a_threshold():
    model = linear_model.LinearRegression().fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 1, 0, 1])
    with pytest.raises(ValueError, match="threshold="):
        pr.decision_regions(model, UNIT)
    assert areas(pr.decision_regions(model, UNIT, threshold=0.3, exact=True)) == pytest.approx([0.3, 0.7])


def test_bad_estimators():
    X, y = blobs(3, 2)
    two_outputs = np.c_[y == "q", y == "w"]
    for model, message in [
        (LogisticRegression(), "not fitted"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "not fitted"),
        (KNeighborsClassifier().fit(X, two_outputs), "multi-output"),
        (OneVsRestClassifier(LinearSVC()).fit(X, two_outputs), "multi-output"),
        (linear_model.RidgeClassifier().fit(X, two_outputs), "multi-output"),
        (LogisticRegression().fit(*blobs(3, 4)), "4 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            pr.decision_regions(model, UNIT)
    with pytest.raises(ValueError, match="single output column"):
        pr.decision_regions(LogisticRegression().fit(X, y), UNIT, threshold=0.5)


def test_category_codes_are_never_held_between_two_codes():
    X, y = blobs(3, 2)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(code=np.repeat([1, 2, 3, 4], 100), flag=np.arange(400) < 200)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["code", "flag"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    with pytest.raises(ValueError, match=r"'code' at 2.5.*at="):
        pr.decision_regions(model, pr.Window.around(X.astype({"code": float})))
    assert pr.Window.around(X).origin.tolist() == pr.Window.around(X, at={"code": 2}).origin.tolist() == [0, 0, 2, 0]
    assert "Principal plane" in pr.plot_regions(model, X, exact=True).texts[0].get_text()


def test_frames_through_inner_pipelines_and_other_spellings():
    X, y = blobs(3, 3)
    X = pd.DataFrame(X, columns=["a a", "b", "c"])
    inner = make_pipeline(make_column_transformer((StandardScaler(), ["c", "a a"])), LinearSVC())
    model = OneVsRestClassifier(inner).fit(X, y)
    assert disagreement(pr.decision_regions(model, pr.Window.pca(X), exact=True), model.predict) == 0

    class Underscored:
        feature_names_in_ = ("b", "a_a", "c")

        def predict(self, frame):
            return frame.iloc[:, 1] > X["a a"].mean()

    assert pr.decision_regions(Underscored(), pr.Window.around(X))[True].bounds[0] == pytest.approx(
        X["a a"].mean(), abs=1e-4
    )


def test_scale_by_name_for_an_array():
    X, y = blobs(3, 3)
    frame, scale = pd.DataFrame(X, columns=list("abc")), pd.Series({"c": 100, "b": 2, "a": 1})
    model = LogisticRegression().fit(frame, y)
    expected = pr.nearest_boundary(model, frame, scale=[1, 2, 100]).distance
    assert pr.nearest_boundary(model, X, scale=scale).distance == pytest.approx(expected)


def test_a_model_that_drowns_in_its_own_rounding_is_not_exact():
    X = np.float32(np.random.default_rng(0).normal(size=(300, 2)) * 0.01 + [48.85, 2.35])
    with pytest.raises(pr.NotExactError, match="do not follow"):
        pr.decision_regions(cluster.KMeans(5, random_state=0).fit(X), pr.Window.around(X), exact=True)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyregions as pr

from .data import blobs, disagreement
from .heads import SQUARE, lattice, ring
from .partition import areas


@pytest.mark.parametrize("k", [2, 5, 6, 40, 400])
@pytest.mark.parametrize("classes", [2, 6])
def test_follows_predict(k, classes):
    X, y = blobs(classes, 4)
    for steps in ([], [StandardScaler(), PCA(2)]):
        model = make_pipeline(*steps, KNeighborsClassifier(k)).fit(X, y)
        for window in (pr.Window.pca(X), pr.Window.around(X, features=(3, 1), margin=2)):
            assert disagreement(pr.decision_regions(model, window, exact=True), model.predict) == 0


def test_a_tie_of_votes_goes_to_the_first_class():
    model = KNeighborsClassifier(2).fit([[0, 0], [1, 0], [2, 0], [3, 0]], list("bbaa"))
    assert areas(pr.decision_regions(model, ((0, 3), (0, 1)), exact=True)) == pytest.approx([2, 1])


@pytest.mark.parametrize("threshold", [0.1, 0.2, 0.5, 0.6, 0.9])
def test_a_threshold_on_the_share_of_votes(threshold):
    X, y = blobs(2, 2)
    model = KNeighborsClassifier().fit(X, y)
    regions = pr.decision_regions(model, pr.Window.around(X), threshold=threshold, exact=True)
    assert (
        disagreement(regions, lambda inputs: model.classes_[(model.predict_proba(inputs)[:, 1] > threshold) * 1]) == 0
    )


@pytest.mark.parametrize("sites", [lattice(9) / 4 - 1, ring(60) / 2, np.c_[np.linspace(-1, 1, 50), np.zeros(50)]])
@pytest.mark.parametrize(("offset", "stretch"), [(0, 1), (1e7, 1), (0, 1e4)])
def test_lattices_rings_and_rows(sites, offset, stretch):
    y = np.random.default_rng(0).integers(3, size=len(sites))
    model = KNeighborsClassifier(4, algorithm="kd_tree").fit(sites * [stretch, 1] + offset, y)
    window = np.multiply(SQUARE, [[stretch], [1]]) + offset
    assert disagreement(pr.decision_regions(model, window, exact=True), model.predict) == 0


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), k=st.integers(2, 7), algorithm=st.sampled_from(["brute", "kd_tree"]))
def test_duplicates_follow_the_model_or_are_not_exact(seed, k, algorithm):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(8, size=(25, 2)) / 8, rng.integers(2, size=25)
    model = KNeighborsClassifier(k, algorithm=algorithm).fit(X, y)
    regions = pr.decision_regions(model, pr.Window.around(X), resolution=4)
    assert disagreement(regions, model.predict) < 1e-3 if regions.exact else "tie over an area" in repr(regions)


def test_duplicates_that_change_no_vote_stay_exact():
    X, y = blobs(3, 2)
    model = KNeighborsClassifier(6).fit(np.vstack([X, X]), np.append(y, y[::-1]))
    assert disagreement(pr.decision_regions(model, pr.Window.around(X), exact=True), model.predict) == 0


def test_many_tied_areas_are_asked_about_within_a_budget(monkeypatch):
    X, asked, predict = np.random.default_rng(0).random((8000, 2)), [], KNeighborsClassifier.predict
    model = KNeighborsClassifier(1, algorithm="brute").fit(
        np.vstack([X, X]), np.random.default_rng(1).integers(9, size=16_000)
    )
    monkeypatch.setattr(KNeighborsClassifier, "predict", lambda self, X: (asked.append(len(X)), predict(self, X))[1])
    regions = pr.decision_regions(model, ((0, 1), (0, 1)), exact=True)
    assert sum(asked) < 30_000
    assert disagreement(regions, model.predict) == 0


@pytest.mark.parametrize(("options", "culprit"), [({"weights": "distance"}, "weights="), ({"p": 1}, "manhattan")])
def test_what_is_not_exact_is_named(options, culprit):
    with pytest.raises(pr.NotExactError, match=culprit):
        pr.decision_regions(KNeighborsClassifier(**options).fit(*blobs(3, 2)), SQUARE, exact=True)

"""`max_evaluations=`, and the minute that a slow model gets by default."""

import re

import numpy as np
import pytest
import shapely
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from torch import nn

import polyregions as pr
from polyregions.basics import meter, progress

from .data import blobs, disagreement
from .heads import SQUARE, UNIT
from .partition import check_partition

CAPS = [100, 101, 137, 250, 600, 2000, 7777, 30_000, 100_000]


class Counted:
    """With `clock`, it also pretends to take time: for each call, for each row, and once more on some calls."""

    def __init__(self, function, row_seconds=0.0, call_seconds=0.0, hiccups=None):
        self.function, self.batches, self.now = function, [], 0.0
        self.row_seconds, self.call_seconds, self.hiccups = row_seconds, call_seconds, hiccups or {}

    def __call__(self, X):
        self.now += self.call_seconds + self.row_seconds * len(X) + self.hiccups.get(len(self.batches), 0)
        self.batches.append(len(X))
        return self.function(X)

    def clock(self, monkeypatch):
        monkeypatch.setattr(meter, "perf_counter", lambda: self.now)
        return self


def count_rows(monkeypatch, kind, method):
    batches, original = [], getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda self, X: (batches.append(len(X)), original(self, X))[1])
    return batches


def disc(X):
    return np.hypot(*(X - [0.1, 0.2]).T) < 0.6


def waves(X):
    return np.sin(X @ [[40, 3, -31], [7, 45, 33]])


def same(one, other):
    return one.winners == other.winners and shapely.equals_exact(one.polygons, other.polygons, 0).all()


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize(
    "function",
    [disc, waves, lambda X: (X * 23 // 1).sum(axis=1) % 3, lambda X: X.tanh()],
    ids=["labels", "jagged scores", "boxes", "tensors only"],
)
def test_a_function_is_never_asked_more(function, cap):
    model = Counted(function)
    check_partition(pr.decision_regions(model, SQUARE, max_evaluations=cap))
    assert sum(model.batches) <= cap


class Labelling(nn.Sequential):
    def predict(self, X):
        return self(X).argmax(1)


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize("kind", [nn.Sequential, Labelling])
@pytest.mark.parametrize(("activation", "is_exact"), [(nn.ReLU, True), (nn.Tanh, False)])
def test_a_module_is_never_asked_more(monkeypatch, activation, is_exact, kind, cap):
    torch.manual_seed(0)
    batches, module = (
        count_rows(monkeypatch, activation, "forward"),
        kind(nn.Linear(2, 9), activation(), nn.Linear(9, 4)),
    )
    assert check_partition(pr.decision_regions(module, ((-9, 9), (-9, 9)), max_evaluations=cap)).exact == is_exact
    assert 0 < sum(batches) <= cap


@pytest.mark.parametrize("cap", CAPS[::2])
@pytest.mark.parametrize(
    ("estimator", "is_exact"),
    [(SVC(), False), (LogisticRegression(), True), (RandomForestClassifier(3, max_depth=3, random_state=0), True)],
    ids=repr,
)
def test_an_estimator_is_never_asked_more(monkeypatch, estimator, is_exact, cap):
    X, y = blobs(3, 2)
    batches = count_rows(monkeypatch, type(estimator), "predict")
    regions = pr.decision_regions(estimator.fit(X, y), pr.Window.around(X), max_evaluations=cap)
    assert check_partition(regions).exact == is_exact
    assert 0 < sum(batches) <= cap


@pytest.mark.parametrize(("cap", "is_exact"), [(100, False), (1000, True), (5000, True)])
def test_questions_about_ties_shrink_until_they_cannot(monkeypatch, cap, is_exact):
    X, batches = np.random.default_rng(0).random((80, 2)), count_rows(monkeypatch, KNeighborsClassifier, "predict")
    model = KNeighborsClassifier(1, algorithm="brute").fit(np.vstack([X, X]), np.r_[:160] % 7)
    regions = check_partition(pr.decision_regions(model, UNIT, max_evaluations=cap))
    assert sum(batches) <= cap
    assert regions.exact == is_exact
    assert disagreement(regions, model.predict) == 0 if is_exact else "tied areas" in repr(regions)


@given(seed=st.integers(0, 2**32))
@example(seed=64)  # seeds on the sides of large cells
@example(seed=307)
@example(seed=309)
@example(seed=1009)  # a seed at the tip of a wedge
def test_any_labelling_gives_a_partition_that_keeps_its_seeds(seed):
    rng, resolution = np.random.default_rng(seed), [None, 1, 4][seed % 3]
    side, boxy, cap = rng.integers(2, rng.choice([5, 60])), rng.random() < 0.5, int(100 * 30 ** rng.random())
    table, turn = rng.integers(4, size=(side, side)), np.eye(2) if boxy else rng.normal(size=(2, 2))
    model = Counted(lambda X: table[tuple((np.floor(X @ turn * side).astype(int) % side).T)])
    seeds = [np.zeros((0, 2)), rng.integers(0, 17, (20, 2)) / 16, rng.random((20, 2))][rng.integers(3)]
    regions = pr.decision_regions(model, UNIT, max_evaluations=cap, resolution=resolution, seeds=seeds)
    assert sum(model.batches) <= cap
    assert (check_partition(regions).label_at(seeds) == model(seeds)).all()


@pytest.mark.parametrize("radius", np.linspace(0.08, 0.98, 16))
def test_two_thousand_evaluations_give_a_disc(radius):
    centre = np.random.default_rng(int(100 * radius)).uniform(radius - 1, 1 - radius, 2)
    model = Counted(lambda X: np.hypot(*(X - centre).T) < radius)
    assert pr.decision_regions(model, SQUARE, max_evaluations=2000)[True].area == pytest.approx(np.pi * radius**2, 2e-3)
    assert 1600 < sum(model.batches) <= 2000


def test_error_falls_as_the_cap_rises():
    true = shapely.Point(0.1, 0.2).buffer(0.6, quad_segs=5000)
    caps = (100, 300, 1000, 3000, 10_000, 30_000)
    errors = np.array([(pr.decision_regions(disc, SQUARE, max_evaluations=cap)[True] ^ true).area for cap in caps])
    assert (errors[1:] < errors[:-1] / 2).all()


@pytest.mark.parametrize("cap", [100_000, np.int64(10**9)])
def test_an_ample_cap_changes_nothing(cap):
    regions = pr.decision_regions(disc, SQUARE, max_evaluations=cap)
    assert same(regions, pr.decision_regions(disc, SQUARE))
    assert "raise resolution=" in repr(regions)


@pytest.mark.parametrize("cap", [99, 0, -5, True, 2000.0, np.inf, "2000"])
def test_bad_caps(cap):
    with pytest.raises(ValueError, match="max_evaluations must be an integer of at least 100"):
        pr.decision_regions(disc, SQUARE, max_evaluations=cap)


@pytest.mark.parametrize("options", [{"resolution": 50}, {"seeds": np.random.default_rng(0).random((1500, 2))}])
def test_what_does_not_fit_is_refused_with_a_cap_that_does(options):
    with pytest.raises(ValueError, match="max_evaluations=2000") as error:
        pr.decision_regions(disc, SQUARE, max_evaluations=2000, **options)
    advised = int(re.findall(r"max_evaluations=(\d+)", str(error.value))[-1])
    regions = pr.decision_regions(disc, SQUARE, max_evaluations=advised, **options)
    assert ("50 x 50" in repr(regions)) == ("resolution" in options)


@pytest.mark.parametrize("features", [2, 5])
@pytest.mark.parametrize("cap", [100, 2000])
def test_the_cap_of_a_picture_covers_its_window_and_its_seeds(features, cap):
    X, model = np.random.default_rng(0).normal(size=(3000, features)), Counted(lambda X: X[:, 0] ** 2 > X[:, 1])
    pr.plot_regions(model, X, max_evaluations=cap, ax=Figure().add_subplot())
    assert sum(model.batches) <= cap
    asked = sum(model.batches)
    pr.plot_regions(model, X, X[:, 0] > 0, mistakes=True, max_evaluations=cap, ax=Figure().add_subplot())
    assert sum(model.batches) == 2 * asked + len(X)


@pytest.mark.parametrize("row_seconds", [0.002, 0.035, 0.3])
def test_a_slow_model_takes_about_a_minute_and_says_how_to_repeat_it(monkeypatch, row_seconds):
    model = Counted(disc, row_seconds, call_seconds=0.01).clock(monkeypatch)
    regions = check_partition(pr.decision_regions(model, SQUARE))
    assert 30 < model.now < 75
    assert max(model.batches) * row_seconds < 7
    cap = int(re.search(r"max_evaluations=(\d+) to take about 60 s; raise it", repr(regions))[1])
    assert same(regions, pr.decision_regions(disc, SQUARE, max_evaluations=cap))


@pytest.mark.parametrize("pace", [{"call_seconds": 0.3}, {"hiccups": {0: 40}}, {"hiccups": {0: 9, 1: 9, 2: 9}}])
def test_slow_calls_and_hiccups_are_not_taken_for_slow_rows(monkeypatch, pace):
    expected = pr.decision_regions(disc, SQUARE, resolution=176)
    regions = pr.decision_regions(Counted(disc, 1e-5, **pace).clock(monkeypatch), SQUARE)
    assert same(regions, expected)
    assert "max_evaluations" not in repr(regions)


@pytest.mark.parametrize("options", [{"resolution": 60}, {"max_evaluations": 5000}])
def test_either_option_switches_the_minute_off(monkeypatch, options):
    model = Counted(disc, 0.1).clock(monkeypatch)
    pr.decision_regions(model, SQUARE, **options)
    assert model.now > 400


def test_the_minute_gives_way_to_seeds(monkeypatch):
    seeds = np.random.default_rng(0).random((900, 2))
    regions = pr.decision_regions(Counted(disc, 0.1).clock(monkeypatch), SQUARE, seeds=seeds)
    assert (regions.label_at(seeds) == disc(seeds)).all()


def test_progress_shows_the_time_left_at_once_and_past_its_total(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    pr.decision_regions(disc, SQUARE, max_evaluations=2000)
    assert re.search(r"Tracing: +\d+%.*/1\.9\dk", capsys.readouterr().err)
    for done, shown in (50, r"50%.*<\d\d:\d\d"), (150, "150"):
        with progress.progress("Work", 100, "") as advance:
            advance(done)
        assert re.search(shown, capsys.readouterr().err)

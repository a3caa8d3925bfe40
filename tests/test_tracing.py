import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from torch import nn

import polyregions as pr

from .data import blobs, customers, disagreement
from .heads import FAMILIES, SQUARE, UNIT
from .modules import linear, predictor
from .partition import areas, check_partition

NOISE = np.random.default_rng(0)


def radius(X):
    return np.hypot(*X.T)


def test_rings_have_holes_and_true_areas():
    regions = pr.decision_regions(
        lambda X: np.array(["odd", "even"])[(radius(X) // 0.3).clip(max=3).astype(int) % 2], SQUARE
    )
    assert regions.classes == ("even", "odd")
    assert areas(regions)[1] == pytest.approx(np.pi * (0.09 + 0.81 - 0.36), abs=2e-5)
    assert sorted(len(part.interiors) for part in regions["odd"].geoms) == [0, 1]
    assert regions.boundaries["odd", "even"].length == pytest.approx(2 * np.pi * 1.8, rel=1e-4)
    assert not regions.exact
    assert "176 x 176" in repr(regions)
    assert "<lambda>" in repr(regions)


def test_error_falls_as_the_resolution_rises():
    disc = shapely.Point(0, 0).buffer(0.77, quad_segs=5000)
    traced = [pr.decision_regions(lambda X: radius(X) < 0.77, SQUARE, resolution=size) for size in (4, 16, 64, 256)]
    errors = np.array([(check_partition(regions)[True] ^ disc).area for regions in traced])
    assert (errors[1:] < errors[:-1] / 4).all()
    assert errors[-1] < 1e-5


@pytest.mark.parametrize("centre", [(0, 0), (0.1234, -0.4321)])
def test_four_classes_at_a_point_and_regions_that_touch_there(centre):
    four = pr.decision_regions(lambda X: (centre < X) @ [1, 2], SQUARE)
    widths, heights = ([1 + value, 1 - value] for value in centre)
    assert areas(four) == pytest.approx(np.outer(heights, widths).ravel(), abs=1e-5)
    assert abs(four.junctions.coordinates - centre).max() < 1e-4
    board = check_partition(pr.decision_regions(lambda X: np.logical_xor(*(centre < X).T), SQUARE))
    assert board[True].area == pytest.approx(four[1].area + four[2].area, abs=1e-5)


def test_corners_are_square():
    regions = pr.decision_regions(lambda X: (abs(X - [0.1, 0.2]) < [0.3137, 0.271]).all(axis=1), SQUARE)
    assert len(check_partition(regions)[True].exterior.coords) == 5
    assert regions[True].bounds == pytest.approx((-0.2137, -0.071, 0.4137, 0.471), abs=2e-6)


def test_a_thin_class_between_two_others_is_found_and_none_is_invented():
    thin = pr.decision_regions(([[0, 0], [1, 0], [2, 0]], [0, -0.501, -1.0021]), UNIT, exact=False)
    assert areas(thin) == pytest.approx([0.501, 0.0001, 0.4989], abs=2e-6)
    assert "exact=False" in repr(thin)
    for scores in ([[-1, 0], [0, 0], [1, 0]], [0, -1, 0]), ([[0, 0], [-1, 0], [1, 0]], [0, 0, 0]):
        assert len(check_partition(pr.decision_regions(scores, SQUARE, exact=False))) == 2


def test_a_spike_is_followed_through_cells_that_looked_pure():
    def spike(X):
        return (X[:, 0] < 0.2) | ((abs(X[:, 1] - 0.53) < 0.012) & (X[:, 0] < 0.9))

    assert areas(pr.decision_regions(spike, UNIT, resolution=16))[1] == pytest.approx(0.2 + 0.7 * 0.024, abs=1e-4)


def test_seeds_keep_islands_of_any_size():
    seeds = np.random.default_rng(0).random((3000, 2))
    seeds[:300] = 0.4 + seeds[:300] / 200  # many in one cell
    centres = KDTree(seeds)

    def specks(X):
        return centres.query(X)[0] < 1e-6

    assert True not in pr.decision_regions(specks, UNIT, resolution=32)
    regions = check_partition(pr.decision_regions(specks, UNIT, resolution=32, seeds=seeds))
    assert regions.label_at(seeds).all()
    assert regions[True].area < 3000 * (1e-4) ** 2


@given(
    seed=st.integers(0, 2**32),
    classes=st.integers(2, 6),
    side=st.integers(2, 60),
    resolution=st.integers(1, 6),
    boxy=st.booleans(),
)
def test_any_labelling_gives_a_partition(seed, classes, side, resolution, boxy):
    rng = np.random.default_rng(seed)
    table, turn = rng.integers(classes, size=(side, side)), np.eye(2) if boxy else rng.normal(size=(2, 2))

    def model(X):
        return table[tuple((np.floor(X @ turn * side).astype(int) % side).T)]

    seeds = rng.random((30, 2)).round(rng.choice([1, 2, 16]))
    check_partition(pr.decision_regions(model, UNIT, resolution=(resolution, 3), seeds=seeds))


@pytest.mark.parametrize("window", [SQUARE, ((1e9, 1e9 + 2), (0, 2e-9))])
def test_tracing_agrees_with_the_exact_regions(window):
    weight, bias = FAMILIES["normal"](np.random.default_rng(5), 12)
    centre, reach = np.mean(window, axis=1), np.diff(window)[:, 0] / 2
    traced = pr.decision_regions(lambda X: (X - centre) / reach @ weight.T + bias, window)
    exact = pr.decision_regions((weight, bias), SQUARE)
    assert np.array(areas(traced)) / reach.prod() == pytest.approx(areas(exact), abs=3e-5)
    assert set(traced.boundaries) == set(exact.boundaries)
    assert sorted(labels for _, labels in traced.junctions) == sorted(labels for _, labels in exact.junctions)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        GaussianNB(),
        KNeighborsClassifier(),
        RandomForestClassifier(5, max_depth=6, random_state=0),
        HistGradientBoostingClassifier(max_iter=3),
        IsolationForest(n_estimators=5, random_state=0),
    ],
    ids=repr,
)
def test_estimators(estimator):
    X, y = blobs(4, 3)
    regions = pr.decision_regions(estimator.fit(X, y), pr.Window.around(X), resolution=80, exact=False)
    assert disagreement(regions, estimator.predict) < 2e-3
    assert regions.classes == tuple(getattr(estimator, "classes_", (-1, 1)))


def test_frame_with_a_categorical_column():
    X, y = customers()
    X = X.astype({"city": "category"})
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler()), SVC()).fit(
        X, y
    )
    regions = pr.decision_regions(model, pr.Window.around(X, at={"city": "Oslo"}), resolution=40)
    assert disagreement(regions, model.predict) < 1e-3


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_curved_and_scripted_modules():
    torch.manual_seed(3)
    module = nn.Sequential(nn.Linear(2, 16), nn.GELU(), nn.Linear(16, 5), nn.Softmax(1))
    for model, reason in (module, "GELU"), (torch.jit.script(module), "TorchScript"):
        regions = pr.decision_regions(model, ((-9, 9), (-9, 9)))
        assert disagreement(regions, predictor(module)) < 1e-3
        assert reason in repr(regions)
    gentle = nn.Sequential(nn.Tanh(), linear([[0.1, 0]], [0.2]))
    assert areas(pr.decision_regions(gentle, SQUARE)) == [0, 4]
    assert areas(pr.decision_regions(nn.Sequential(gentle, nn.Sigmoid()), SQUARE)) == [0, 4]


class Predictor:
    def predict(self, X):
        return ["b" if x > 0.25 else "a" for x in X[:, 0]]


@pytest.mark.parametrize(
    ("model", "options", "classes"),
    [
        (lambda X: X[:, 0] - 0.25, {}, (0, 1)),
        (lambda X: X[:, :1] - 0.25, {"labels": ["n", "y"]}, ("n", "y")),
        (lambda X: torch.tensor(X * [1, 0] + [0, 0.25]).flip(1), {}, (0, 1)),
        (lambda X: (X[:, 0] + 1) / 2, {"threshold": 0.625}, (0, 1)),
        (lambda X: X[:, 0] > 0.25, {}, (False, True)),
        (lambda X: np.where(X[:, 0] > 0.25, 2000.0, -3.0), {}, (-3, 2000)),
        (lambda X: (X[:, 0] > 0.25) * 1, {"labels": ["n", "y"]}, ("n", "y")),
        (lambda X: np.where(X[:, 0] > 0.25, "a", "b"), {"labels": ["b", "a"]}, ("b", "a")),
        (lambda X: ["a" if x > 0.25 else 1 for x in X[:, 0]], {}, (1, "a")),
        (Predictor(), {}, ("a", "b")),
    ],
)
def test_single_columns_and_labels(model, options, classes):
    regions = pr.decision_regions(model, SQUARE, **options)
    assert regions.classes == classes
    assert areas(regions) == pytest.approx([2.5, 1.5], abs=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda X: X[:, 0] ** 2, "threshold="),
        (lambda X: 1 / (1 + np.exp(-30 * X[:, 0])) + 1e-7, "threshold="),
        (SVR().fit(np.eye(2), [0, 1]), "threshold="),
        (lambda X: NOISE.integers(3, size=len(X)), "at random"),
        (lambda X: X[:, 0] > NOISE.normal(0, 0.02, len(X)), "at random"),
        (lambda X: np.random.default_rng(0).random((len(X), 2)), "at random"),
        (lambda X: np.sin(1e9 * X.sum(axis=1) ** 2) > 0, "at random"),
        (lambda X: np.where(radius(X)[:, None] < 0.02, np.nan, X), "NaN"),
        (lambda X: np.where(radius(X) < 0.02, np.nan, 1), "NaN"),
        (lambda X: X[1:], "one output for each"),
        (lambda X: None, "one output for each"),
        (lambda X: X[:, :, None] * X[:, None], "a row of scores"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(ValueError, match=message):
        pr.decision_regions(model, SQUARE)


def test_labels_that_could_be_indices_are_read_the_same_in_every_window():
    def bins(X):
        return np.digitize(X[:, 0], [-2, 0.5])

    assert list(pr.decision_regions(bins, SQUARE, labels=[10, 20, 30])) == [20, 30]
    with pytest.raises(ValueError, match="labels= must list"):
        pr.decision_regions(bins, ((-3, 1), (0, 1)), labels=[1, 2, 3])


@pytest.mark.filterwarnings("ignore:Outlier label")
def test_a_label_for_outliers_is_a_class():
    X, y = blobs(2, 2)
    model = RadiusNeighborsClassifier(1, outlier_label="z").fit(X, y)
    assert pr.decision_regions(model, pr.Window.around(X), resolution=8).winners == ("q", "w", "z")


@pytest.mark.parametrize("margin", [0, 0.05])
@pytest.mark.parametrize("digits", [0, 1])
@pytest.mark.parametrize(
    "estimator",
    [KNeighborsClassifier(), KNeighborsClassifier(weights="distance"), RandomForestClassifier(5, random_state=0)],
    ids=repr,
)
def test_a_seed_lies_in_the_region_of_its_own_label(estimator, digits, margin):
    """Rounded data puts many seeds on the model's ties, on each other's lines, and on the frame."""
    X, y = blobs(5, 2, count=600)
    X = X.round(digits)
    window = pr.Window.around(X, margin=margin)
    regions = check_partition(pr.decision_regions(estimator.fit(X, y), window, exact=False, seeds=X, resolution=20))
    assert (regions.label_at(X) == estimator.predict(X)).all()


@given(seed=st.integers(0, 2**32), resolution=st.sampled_from([1, 4, 7]), offset=st.sampled_from([0, 1e6]))
def test_seeds_on_lines_corners_and_single_points(seed, resolution, offset):
    rng = np.random.default_rng(seed)
    table, seeds = rng.integers(4, size=(3, 3, 3, 3)), rng.integers(-4, 5, (40, 2)) / 4 + offset

    def model(X):
        x, y = (X - offset).T
        return table[tuple(np.sign([x, y - 0.5, x - y, x + 2 * y]).astype(int))]

    regions = pr.decision_regions(model, np.add(SQUARE, offset), resolution=resolution, seeds=seeds)
    assert (check_partition(regions).label_at(seeds) == model(seeds)).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_low_precision_does_not_shatter_regions(dtype):
    torch.manual_seed(2)
    module = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 5))
    module[-1].bias.data -= module(torch.randn(999, 2) * 2).mean(0).detach()
    window = pr.Window((-3, 3), (-3, 3))
    pieces = len(shapely.get_parts(pr.decision_regions(module, window).polygons))
    module.to(dtype)

    def scores(X):
        return module(torch.tensor(X).to(dtype)).float().detach().numpy()

    for model in (module, lambda X: scores(X).argmax(axis=1), scores):
        regions = pr.decision_regions(model, window)
        assert len(shapely.get_parts(regions.polygons)) == pieces
        assert disagreement(regions, lambda X: scores(X).argmax(axis=1)) < 0.005


def test_low_precision_is_told_from_the_outputs_and_keeps_a_lone_island():
    def model(X):
        X = X.astype(np.float16)
        wave = np.sin(3 * X[:, 0]) / 9 + X[:, 0] / 3 - X[:, 1] / 3 + 5 - 5
        return np.c_[wave / 64, np.where(abs(X - [0.8, -0.8]).max(axis=1) < 0.015, 1, 0).astype(np.float16)]

    regions = check_partition(pr.decision_regions(model, SQUARE))
    assert [len(shapely.get_parts(region)) for region in regions.polygons] == [1, 2]

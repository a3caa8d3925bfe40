import pickle

import numpy as np
import pytest
import shapely
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import polyregions as pr

from .data import blobs
from .heads import FAMILIES, SQUARE, UNIT
from .partition import check_partition, random_points

RING = shapely.Point(0.2, 0.1).buffer(1.1) - shapely.box(-0.25, -0.25, 0.5, 0.25)
SHAPES = [
    RING,
    shapely.box(-1, -1, 0, 1),
    shapely.box(-9e9, -9e9, 9e9, 9e9),
    shapely.box(-1, -1, 0, 0) | shapely.box(0, 0, 0.5, 0.5),
]


def cut_at(x):
    return pr.decision_regions(([[1, 0]], [-x]), UNIT)


def test_two_thresholds():
    overlay = check_partition(cut_at(0.25).overlay(cut_at(0.75)))
    assert {pair: region.area for pair, region in overlay.items()} == {(0, 0): 0.25, (1, 0): 0.5, (1, 1): 0.25}
    assert overlay[0, 1].is_empty
    assert overlay.label_at([[0.5, 0.5]])[0] == (1, 0)
    assert overlay.boundaries[(0, 0), (1, 0)].length == 1


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("window", [SQUARE, ((1e6, 1e6 + 1e-3), (-5, 70))])
def test_overlays_have_the_areas_of_intersections(family, window):
    first, second = (pr.decision_regions(FAMILIES[family](np.random.default_rng(seed), 12), window) for seed in (1, 2))
    overlay, whole = check_partition(first.overlay(second)), shapely.area(first.polygons).sum()
    for (mine, theirs), region in overlay.items():
        assert region.area == pytest.approx((first[mine] & second[theirs]).area, abs=1e-5 * whole)


def test_boundaries_that_differ_only_by_rounding_leave_no_slivers():
    weight, bias = FAMILIES["normal"](np.random.default_rng(0), 30)
    first, second = (pr.decision_regions((gain * weight, gain * bias), SQUARE) for gain in (1, 0.7))
    assert list(check_partition(first.overlay(second))) == [(label, label) for label in first]


def test_models_of_any_kind_and_their_picture():
    X, y = blobs(3, 2)
    names, window = np.array(["$a", "b", "c"])[np.unique(y, return_inverse=True)[1]], pr.Window.around(X)
    models = RandomForestClassifier(9, random_state=0).fit(X, names), SVC().fit(X, names)
    first, second = (pr.decision_regions(model, window) for model in models)
    overlay, points = check_partition(pickle.loads(pickle.dumps(first.overlay(second)))), random_points(window)
    assert overlay.label_at(points).tolist() == list(zip(first.label_at(points), second.label_at(points)))
    assert not overlay.exact
    ax = overlay.plot(X, names)
    ax.figure.canvas.draw()
    changed = [pair for pair in overlay if pair[0] != pair[1]]
    (hatched,) = (each for each in ax.collections if each.get_hatch())
    assert len(hatched.get_paths()) == len(changed)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a", "b", "c", *map(" → ".join, changed)]


def test_different_windows_are_an_error():
    X, y = blobs(3, 3)
    model = LogisticRegression(solver="newton-cholesky").fit(X, y)
    first, second = (pr.decision_regions(model, pr.Window.around(X, (0, 1), at={2: value})) for value in (0, 1))
    for one, other in ((first, second), (first, cut_at(0.5))):
        with pytest.raises(ValueError, match="windows must be the same"):
            one.overlay(other)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("family", ["normal", "lattice", "integers", "ring"])
def test_clipped_regions_answer_like_any_other(family, shape):
    regions = pr.decision_regions(FAMILIES[family](np.random.default_rng(4), 40), SQUARE)
    clipped = check_partition(pickle.loads(pickle.dumps(regions.clip(shape))), shape)
    for label, region in regions.items():
        assert clipped[label].area == pytest.approx((region & shape).area, abs=1e-9)
    points = random_points(regions.window, 300)
    points = points[shapely.contains_xy(shape, points)]
    assert (clipped.label_at(points) == regions.label_at(points)).all()
    nearest = clipped.nearest_boundary(points)
    for point, label, distance in zip(points, clipped.label_at(points), nearest.distance):
        own = [line for pair, line in clipped.boundaries.items() if label in pair]
        assert distance == pytest.approx(min(shapely.distance(shapely.Point(point), own), default=np.inf))
    found = np.isfinite(nearest.distance)
    assert (clipped.label_at(nearest.point[found]) == nearest.label[found]).all()
    clipped.plot().figure.canvas.draw()


def test_the_data_lies_in_its_own_hull_and_the_rest_is_refused():
    X, y = blobs(3, 2)
    model, hull = LogisticRegression(solver="newton-cholesky").fit(X, y), shapely.MultiPoint(X).convex_hull
    clipped = check_partition(pr.decision_regions(model, pr.Window.around(X)).clip(hull), hull)
    assert (clipped.label_at(X) == model.predict(X)).all()
    for corner in (X.min(axis=0), X.max(axis=0)):
        with pytest.raises(ValueError, match="clipped to"):
            clipped.label_at(corner)
    check_partition(clipped.overlay(pr.decision_regions(SVC().fit(X, y), clipped.window)), hull)


@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        (shapely.box(5, 5, 6, 6), ValueError, "covers none"),
        (shapely.box(1, 0, 2, 1), ValueError, "covers none"),
        (shapely.Polygon(), ValueError, "covers none"),
        (shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]), ValueError, "not valid"),
        ((0, 0, 1, 1), TypeError, "shapely Polygon"),
    ],
)
def test_bad_shapes(shape, error, message):
    with pytest.raises(error, match=message):
        cut_at(0.5).clip(shape)

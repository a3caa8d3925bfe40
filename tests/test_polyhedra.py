import copy
import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgba
from scipy.spatial import ConvexHull, Delaunay
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from torch import nn

import polyregions as pr
from benchmarks.baselines import pair_margin

from .data import blobs
from .heads import FAMILIES, from_sites
from .partition import check_partition

CUBE = np.array(list(itertools.product([0.0, 1.0], repeat=3)))


def gaussian(classes, features, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(classes, features)), rng.normal(size=classes)


def by_highs(weight, bias):
    """The pairs that touch. Rows must be in general position."""
    return {pair for pair in itertools.combinations(range(len(bias)), 2) if pair_margin(weight, bias, *pair) > 1e-9}


def check_witnesses(regions, weight, bias, most=40):
    """By the scores themselves."""
    low, high = regions.bounds.T
    for label in regions.winners[:most]:
        point = regions[label].point
        assert (weight @ point + bias).argmax() == label
        assert ((low < point) & (point < high)).all()
        assert (regions[label].A @ point < regions[label].b).all()
    for a, b in itertools.islice(regions.pairs, most):
        point = regions.witness(b, a)
        scores, size = weight @ point + bias, (abs(weight[[a, b]]) @ abs(point) + abs(bias[[a, b]])).sum()
        assert abs(scores[a] - scores[b]) <= 1e-12 * size + 1e-14
        assert (scores[[each for each in regions if each not in (a, b)]] < scores[a]).all()
        assert ((low <= point) & (point <= high)).all()
    return regions


@pytest.mark.parametrize(("classes", "features"), [(2, 1), (9, 1), (25, 2), (25, 4), (22, 8), (12, 40)])
def test_gaussian_heads_against_one_program_a_pair(classes, features):
    weight, bias = gaussian(classes, features, classes)
    regions = check_witnesses(pr.polyhedra((weight, bias)), weight, bias)
    assert set(regions.pairs) == by_highs(weight, bias)
    assert set(regions) == {label for pair in regions.pairs for label in pair} | {bias.argmax()}
    assert regions.adjacency.toarray().tolist() == [
        [(a, b) in regions.pairs for b in range(classes)] for a in range(classes)
    ]


@pytest.mark.parametrize(("classes", "features"), [(300, 5), (200, 12), (300, 60)])
def test_larger_heads_on_a_sample_of_pairs(classes, features):
    weight, bias = gaussian(classes, features)
    regions, rng = check_witnesses(pr.polyhedra((weight, bias)), weight, bias, 8), np.random.default_rng(0)
    for _ in range(25):
        a, b = rng.choice(regions.winners, 2, replace=False)
        assert ((a, b) in regions.pairs) == (pair_margin(weight, bias, a, b) > 0)
    label = regions.winners[3]
    assert pr.polyhedra((weight, bias))[label].neighbours == regions[label].neighbours


def test_sites_in_three_dimensions_touch_along_delaunays_edges():
    sites = np.random.default_rng(0).random((200, 3))
    edges = {
        tuple(sorted(pair))
        for corners in Delaunay(sites).simplices.tolist()
        for pair in itertools.combinations(corners, 2)
    }
    assert set(pr.polyhedra(from_sites(sites)).pairs) == edges


@pytest.mark.parametrize("family", ["normal", "integers", "tenths", "concurrent", "ring"])
@pytest.mark.parametrize("count", [3, 12, 150])
@pytest.mark.parametrize("seed", range(3))
def test_two_features_agree_with_the_plane(family, count, seed):
    model, window = (
        FAMILIES[family](np.random.default_rng(seed), count),
        [((-1, 1), (-1, 1)), ((-0.3, 7), (-40, 0.6))][seed % 2],
    )
    plane, regions = check_partition(pr.decision_regions(model, window)), pr.polyhedra(model, bounds=window)
    # The plane is exact, so it also has what the families' noise makes below the tolerance.
    assert {label for label, polygon in plane.items() if polygon.area > 1e-12} <= set(regions) <= set(plane)
    clear = {pair for pair, line in plane.boundaries.items() if line.length > 1e-7}
    assert clear <= set(regions.pairs) <= set(plane.boundaries)
    for label in regions.winners[:12]:
        polygon = plane[label]
        assert regions[label].volume == pytest.approx(polygon.area, abs=1e-9)
        assert shapely.hausdorff_distance(shapely.Polygon(regions[label].vertices), polygon) < 1e-8


@pytest.mark.parametrize("bounds", [None, (0, 1), [(0, 1), (None, 1), (-np.inf, None)]])
def test_corners_across_a_diagonal_share_no_facet(bounds):
    regions = check_witnesses(pr.polyhedra(from_sites(CUBE), bounds=bounds), *from_sites(CUBE))
    assert set(regions.pairs) == {(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1}
    with pytest.raises(ValueError, match="share no facet"):
        regions.witness(0, 3)


@pytest.mark.parametrize(("step", "offset"), [(1, 0), (0.1, 0.3), (1, 1e6), (1e-7, 0)])
@pytest.mark.parametrize("shape", [(4, 3, 3), (2,) * 6, (12, 12)])
def test_lattices(shape, step, offset):
    nodes = np.array(list(np.ndindex(shape)))
    expected = {(a, b) for a, b in itertools.combinations(range(len(nodes)), 2) if abs(nodes[a] - nodes[b]).sum() == 1}
    assert set(pr.polyhedra(from_sites(nodes * step + offset)).pairs) == expected


@given(seed=st.integers(0, 2**32), features=st.integers(1, 5), padding=st.integers(0, 9), is_bounded=st.booleans())
def test_units_rank_duplicates_and_masks_change_nothing(seed, features, padding, is_bounded):
    rng, (weight, bias) = np.random.default_rng(seed), gaussian(14, features, seed)
    bounds = np.sort(rng.normal(size=(features, 2)) * 3) if is_bounded else None
    plain = check_witnesses(pr.polyhedra((weight, bias), bounds=bounds), weight, bias, 5)
    if not is_bounded:
        weight = weight @ rng.normal(size=(features, features + padding))
    units = 10.0 ** rng.integers(-9, 10, weight.shape[1])
    # Copies, parallel rows that are lower, masked rows, and rows that only tie along a facet
    weight = np.vstack([weight, weight[:3], weight[3:6], 9 * weight[:2], (weight[:7] + weight[7:]) / 2]) * units
    bias = np.concatenate([bias, bias[:3], bias[3:6] - 0.1, [-np.inf] * 2, (bias[:7] + bias[7:]) / 2])
    untidy = pr.polyhedra((weight, bias), bounds=bounds / units[:, None] if is_bounded else None)
    assert (untidy.winners, set(untidy.pairs)) == (plain.winners, set(plain.pairs))
    check_witnesses(untidy, weight, bias, 0)


@pytest.mark.parametrize("mask", [-1e4, -1e9, -1e30])
def test_a_finite_mask_only_moves_a_region_far_away(mask):
    weight, bias = np.array([[0, 0], [1, 0], [0, 1], [-1, -1], [0.1, 0.1], [5, 5]]), np.array([1, 0, 0, 0, mask, mask])
    regions = pr.polyhedra((weight, bias))
    assert regions.winners == (0, 1, 2, 3, 5)
    assert set(regions.pairs) == {(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3), (1, 5), (2, 5)}
    assert pr.polyhedra((weight, bias), bounds=(-9, 9)).winners == (0, 1, 2, 3)


@pytest.mark.parametrize("width", [1e-3, 1e-6, 1e-8])
def test_a_thin_region_and_a_short_facet(width):
    weight, bias = np.array([[-1.0, 0], [0, 0], [1, 0], [0, 1]]), np.array([0, width, 0, -1])
    assert set(check_witnesses(pr.polyhedra((weight, bias)), weight, bias).pairs) == {
        (0, 1),
        (1, 2),
        (0, 3),
        (1, 3),
        (2, 3),
    }


def test_volumes_and_vertices():
    cube = pr.polyhedra(from_sites(CUBE), bounds=(0, 1))
    assert [region.volume for region in cube.values()] == pytest.approx([1 / 8] * 8)
    np.testing.assert_allclose(cube[7].vertices[np.lexsort(cube[7].vertices.round(6).T[::-1])], 0.5 + CUBE / 2)
    sites, bounds = np.random.default_rng(1).random((30, 3)), np.array([(0, 1), (-2, 1), (0.2, 0.7)])
    regions = pr.polyhedra(from_sites(sites), bounds=bounds)
    assert sum(region.volume for region in regions.values()) == pytest.approx(1.5)
    for region in regions.values():
        hull = ConvexHull(region.vertices)
        assert (region.volume, len(region.vertices)) == (pytest.approx(hull.volume), len(hull.vertices))
    line = pr.polyhedra(([[0], [1], [0.5]], [0, -1, -9]), bounds=[(-1, 4)])
    assert (line[1].vertices.ravel(), line[1].volume) == (pytest.approx([1, 4]), pytest.approx(3))
    assert (2 in line, line[2].is_empty, line[2].volume, line[2].point, line.get(2)) == (False, True, 0, None, None)
    with pytest.raises(ValueError, match="finite bounds"):
        _ = pr.polyhedra(from_sites(CUBE))[0].volume


def test_bounds_on_many_features():
    weight, bias = gaussian(8, 200)
    bias[5] = -abs(weight[5] - weight[0]).sum() + bias[0] - 1
    regions = check_witnesses(pr.polyhedra((weight, bias), bounds=(-1, 1)), weight, bias)
    assert (regions.winners, len(regions.pairs)) == ((0, 1, 2, 3, 4, 6, 7), 21)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(solver="newton-cholesky"),
        make_pipeline(StandardScaler(), PCA(3), LinearDiscriminantAnalysis()),
        make_pipeline(StandardScaler(), RidgeClassifier()),
        make_pipeline(StandardScaler(), KMeans(6, random_state=0)),
        NearestCentroid(),
    ],
)
def test_estimators_in_raw_units_and_by_name(estimator):
    X, y = blobs(5, 4)
    X = pd.DataFrame(X * [1, 100, 0.01, 1] + [0, 5000, 0, -30], columns=list("wxyz"))
    estimator.fit(X, y)
    regions = pickle.loads(pickle.dumps(pr.polyhedra(estimator, bounds={"x": (0, 1e4)})))
    assert regions.features == tuple("wxyz")
    for label, region in regions.items():
        assert estimator.predict(pd.DataFrame([region.point], columns=X.columns)) == [label]
        assert ((X.to_numpy() @ region.A.T <= region.b).all(axis=1) == (estimator.predict(X) == label)).all()
        assert "*w " in str(region)
    backwards = pr.polyhedra(estimator, like=X[X.columns[::-1]], bounds={"x": (0, 1e4)})
    np.testing.assert_allclose(backwards[label].A, regions[label].A[:, ::-1])


def test_text_columns_are_held():
    X = pd.DataFrame({"age": np.arange(40.0), "town": list("aaab") * 10})
    steps = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(steps, LogisticRegression()).fit(X, X.age > 20)
    (age,) = pr.polyhedra(model, like=X, threshold=0.8).witness(False, True)
    assert model.predict_proba(pd.DataFrame({"age": [age], "town": ["a"]}))[0, 1] == pytest.approx(0.8)
    with pytest.raises(ValueError, match="like="):
        pr.polyhedra(model)


def test_modules_and_that_the_result_outlasts_training():
    torch.manual_seed(0)
    for module, like in [
        (nn.Linear(5, 12).double(), None),
        (nn.Sequential(nn.Linear(9, 2), nn.BatchNorm1d(2), nn.Linear(2, 12), nn.Softmax(1)), None),
        (nn.Sequential(nn.Conv2d(1, 2, 2), nn.Flatten(), nn.Linear(8, 12)), torch.zeros(1, 1, 3, 3)),
    ]:
        regions, before = pr.polyhedra(module, like=like), copy.deepcopy(module).double().eval()
        for weight in module.parameters():
            weight.data.zero_()
        points = torch.tensor(np.array([region.point for region in regions.values()]))
        assert before(points).argmax(1).tolist() == list(regions)
        assert set(before(torch.randn(9999, *points.shape[1:]).double() * 9).argmax(1).tolist()) <= set(regions)


def test_a_large_head():
    rng, (weight, _) = np.random.default_rng(0), gaussian(3000, 48)
    weight[100:160] = weight[99] + 1e-3 * rng.normal(size=(60, 48))
    hidden = [7, 500, 2999]
    weight[hidden] = [weight[1000:1200].mean(axis=0), weight[[20, 30]].mean(axis=0), weight[5]]
    regions = pr.polyhedra((weight, None))
    with pytest.raises(ValueError, match=r"2,048 classes.*neighbours"):
        _ = regions.pairs
    assert repr(regions) == "<Polyhedra: 3,000 classes in 48 features>"
    assert sorted(set(range(3000)) - set(regions)) == hidden
    assert all((weight @ regions[label].point).argmax() == label for label in (0, 99, 130))
    assert 30 in regions[20].neighbours


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(2).fit(*blobs(3, 3)),
        SVC(kernel="linear").fit(*blobs(3, 3)),
        make_pipeline(PolynomialFeatures(), RidgeClassifier()).fit(*blobs(3, 3)),
        nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 3)),
        nn.Sequential(nn.Conv2d(1, 1, 1), nn.Tanh()),
        lambda X: X,
    ],
)
def test_a_model_that_is_not_linear_is_pointed_to_slices(model):
    for function in (pr.polyhedra, pr.check_shortcut):
        with pytest.raises(pr.NotExactError, match="slice"):
            function(model)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ([(0, 1), (1, 0), (0, 1)], "feature 1.*reversed"),
        ({2: (4, 4)}, "feature 2.*empty"),
        ([], "is empty"),
        ({}, "is empty"),
        ([(0, 1)] * 2, "each of the 3 features"),
        ({"age": (0, 1)}, "Unknown feature"),
        ((0, np.nan), "not numbers"),
    ],
)
def test_bad_bounds(bounds, message):
    with pytest.raises(ValueError, match=message):
        pr.polyhedra(from_sites(CUBE), bounds=bounds)


def test_no_order_helps_where_all_pairs_touch():
    report = pr.check_shortcut(gaussian(6, 9))
    assert (len(report.missed), len(report.real), len(report.phantom), report.order) == (9, 6, 0, None)
    assert "no order" in repr(report)
    assert len(repr(pr.check_shortcut(gaussian(300, 400)))) < 500


@pytest.mark.parametrize("window", [None, ((-1, 1), (-1, 1))])
def test_the_order_goes_round_a_hexagon_or_along_a_chain(window):
    turns = np.array([0, 3, 1, 5, 2, 4])
    hexagon = np.c_[np.cos(turns * np.pi / 3), np.sin(turns * np.pi / 3)]
    assert set(np.diff(turns[pr.check_shortcut((hexagon, None), window).order]) % 6) in ({1}, {5})
    assert pr.check_shortcut((np.vstack([hexagon, [0, 0]]), None), window).order is None
    weight, bias = from_sites(np.c_[np.append(turns / 9, 0), np.zeros(7)])
    order = pr.check_shortcut((weight, bias), window).order
    assert sorted(order) == list(range(7))
    assert pr.check_shortcut((weight[order], bias[order]), window).complete


def test_bounds_narrow_the_check():
    model = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [0, -1, -1]
    assert not pr.check_shortcut(model).phantom
    assert list(pr.check_shortcut(model, bounds={0: (None, 0.5)}).real) == [(2, 0)]
    with pytest.raises(ValueError, match="not both"):
        pr.check_shortcut(model, ((0, 1), (0, 1)), bounds=(0, 1))


def test_facets_on_a_3d_axes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.iloc[:, 1:]
    model = LogisticRegression(max_iter=999).fit(X, y)
    ax = pr.plot_regions(model, X, y, ax=plt.figure().add_subplot(projection="3d"), names=["$a", "b", "c"])
    ax.figure.canvas.draw()
    facets, *points = ax.collections
    flat = pr.plot_regions(model, X, y, ax=plt.figure().add_subplot())
    assert len(facets.get_paths()) == 2
    assert [to_rgba(each.get_facecolor()[0]) for each in points] == [
        to_rgba(each.get_color()) for each in flat.get_legend().legend_handles
    ]
    assert [ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()] == list(X.columns)
    assert pr.polyhedra(model, bounds=(0, 8)).plot(X).name == "3d"


@pytest.mark.parametrize(
    ("model", "features", "options", "message"),
    [
        (RidgeClassifier(), 4, {}, "three features"),
        (RandomForestClassifier(2), 3, {}, "needs a linear model"),
        (RidgeClassifier(), 3, {"confidence": True}, "no use for 'confidence'"),
    ],
)
def test_a_3d_axes_says_what_it_needs(model, features, options, message):
    X, y = blobs(3, features)
    with pytest.raises(ValueError, match=message):
        pr.plot_regions(model.fit(X, y), X, y, ax=plt.figure().add_subplot(projection="3d"), **options)


def test_pictures_of_which_classes_touch():
    hypercube = from_sites(np.array(list(np.ndindex(2, 2, 2, 2)), float))
    assert len(pr.polyhedra(hypercube).plot().collections[0].get_segments()) == 32
    ax = pr.check_shortcut(hypercube).plot(ax=plt.figure().gca())
    assert {each.get_label(): len(each.get_segments()) for each in ax.collections[:3]} == {
        "missed": 24,
        "real": 8,
        "phantom": 8,
    }
    sites = np.array(list(np.ndindex(2, 2, 3, 3)), float)
    image = pr.polyhedra(from_sites(sites)).plot(ax=plt.figure().gca()).images[0].get_array()
    assert ((image[..., 3] > 0) == (abs(sites[:, None] - sites).sum(axis=2) == 1)).all()


@pytest.mark.parametrize("gain", [1e4, 1e9])
@pytest.mark.parametrize("seed", [3, 36, 40])
def test_one_huge_row(gain, seed):
    weight, bias = gaussian(20, 2, seed)
    weight[0] *= gain
    plane = check_partition(pr.decision_regions((weight, bias), ((-1e4, 1e4),) * 2))
    assert set(pr.polyhedra((weight, bias)).pairs) == set(plane.boundaries)


def test_a_repeated_corner_adds_no_pair():
    for seed in range(20):
        corners = np.random.default_rng(seed).permutation(np.vstack([CUBE, CUBE[5]]))
        assert len(pr.polyhedra((corners, -corners.sum(axis=1) / 2), bounds=(0, 1)).pairs) == 12


@pytest.mark.parametrize("mask", [-1e9, -1e30, np.finfo(float).min])
def test_most_classes_masked(mask):
    weight, bias = np.array([[0]] * 4 + [[-1], [0], [1]]), np.array([mask] * 4 + [0, 1, 0])
    assert list(check_witnesses(pr.polyhedra((weight, bias), bounds=(-3, 3)), weight, bias).pairs) == [(4, 5), (5, 6)]


def test_a_witness_on_an_axis_with_no_bias():
    weight = np.array([[-1, -2], [-2, 0], [2, -1], [2, 0]])
    check_witnesses(pr.polyhedra((weight, None)), weight, np.zeros(4))


def test_a_float32_product_keeps_its_rank():
    weight, bias = gaussian(30, 2)
    product = (weight @ gaussian(2, 10)[0]).astype(np.float32)
    assert set(pr.polyhedra((product, bias)).pairs) == by_highs(weight, bias)


def test_bounds_on_an_image_and_as_a_frame():
    weight, bias = gaussian(10, 3072)
    assert len(check_witnesses(pr.polyhedra((weight, bias), bounds=(0, 1)), weight, bias).pairs) == 45
    X = pd.DataFrame(CUBE * [1, 2, 3], columns=list("abc"))
    for bounds in (X.agg(["min", "max"]).iloc[:, ::-1], X.agg(["min", "max"]).T):
        assert pr.polyhedra(from_sites(CUBE), like=X, bounds=bounds).bounds.tolist() == [[0, 1], [0, 2], [0, 3]]


def test_walls_that_coincide_in_a_huge_box_count_once():
    weight = [[-9.4562e6, -9.1958e-7], [1.7712e7, -1.3015e-6], [8.4614e6, 1.4407e-6]]
    regions = pr.polyhedra((weight, [0.158, 0.918, 1.85]), bounds=(-1e12, 1e12))
    assert sum(region.volume for region in regions.values()) == pytest.approx(4e24)

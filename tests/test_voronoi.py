from fractions import Fraction

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import polyregions as pr

from .heads import SQUARE, UNIT, lattice, ring
from .oracle import exact_shares
from .partition import areas, check_partition, resolution_of

seeds = st.integers(0, 2**32)


def check_against_oracle(sites, window, weights=None):
    """The window's basis must hold only 0, 1 and -1, so that the oracle gets exact slopes."""
    regions = pr.voronoi_regions(sites, window, weights=weights)
    window = regions.window
    limits = window.xlim, window.ylim
    bias = [
        Fraction(0 if weights is None else weights[index])
        + sum(2 * Fraction(value) * Fraction(held) - Fraction(value) ** 2 for value, held in zip(site, window.origin))
        for index, site in enumerate(sites)
    ]
    found = np.array(areas(regions)) / np.prod(np.diff(limits))
    expected = exact_shares(2 * np.asarray(sites) @ window.basis.T, bias, limits)
    assert found == pytest.approx(expected, abs=resolution_of(window))
    assert not found[expected == 0].any()
    return regions


def twins(rng, centres, count):
    """Copies of the centres, with about half of their coordinates moved by an ulp or two."""
    sites = np.asarray(centres, float)[rng.integers(len(centres), size=count)]
    return sites + rng.choice([-2, -1, 0, 0, 0, 1, 2], sites.shape) * np.spacing(sites)


@pytest.mark.parametrize(("weights", "expected"), [(None, [4, 4]), ((0, 2), [3, 5]), ((0, 12), [0, 8])])
def test_weighted_sites(weights, expected):
    assert areas(pr.voronoi_regions([[3, 1], [1, 1]], ((0, 4), (0, 2)), weights=weights)) == expected


def test_one_site_and_equal_sites():
    assert areas(pr.voronoi_regions([[5, 5]], SQUARE)) == [4]
    assert areas(pr.voronoi_regions([[0, 0], [0, 0], [2, 0]], ((-1, 3), (-1, 1)))) == [4, 0, 4]


@pytest.mark.parametrize("sites", [np.random.default_rng(0).uniform(-1, 1, (12, 2)), ring(9), lattice(3) / 10])
@pytest.mark.parametrize(("centre", "spread", "reach"), [(0, 1, 1), (5e6, 0.01, 0.01), (1e9, 1, 1), (0.7, 1e-9, 1)])
def test_sites_far_from_the_origin_or_close_together(sites, centre, spread, reach):
    sites, window = centre + spread * sites, ((centre - reach, centre + reach),) * 2
    regions = check_against_oracle(sites, window)
    assert (regions.label_at(sites.clip(*window[0])) == np.arange(len(sites))).all()


@pytest.mark.parametrize(
    ("sites", "weights", "message"),
    [
        ([], None, "no sites"),
        ([[0, np.nan]], None, "finite"),
        ([[0, 0, 0]], None, "shape"),
        ([[0, 0]], [1, 2], "shape"),
        (shapely.MultiPoint(), None, "no sites"),
        (geopandas.GeoSeries([]), None, "no sites"),
        ([shapely.Point(0, 0), shapely.Point()], None, "site 1 is <POINT EMPTY>"),
        ([[0, 0], shapely.Point(0, 0)], None, r"site 0 is \[0, 0\]"),
        (geopandas.GeoSeries([shapely.Point(0, 0), None]), None, "site 1 is None"),
        (shapely.box(0, 0, 1, 1), None, "site 0 is <POLYGON"),
        ([shapely.MultiPoint([[0, 0], [1, 1]])], None, "site 0 is <MULTIPOINT"),
    ],
)
def test_bad_sites(sites, weights, message):
    with pytest.raises(ValueError, match=message):
        pr.voronoi_regions(sites, SQUARE, weights=weights)


def test_an_origin_out_of_range():
    with pytest.raises(ValueError, match="origin"):
        pr.voronoi_regions([[0, 1e100]], pr.Window(*UNIT, origin=[0, 1e300]))


@pytest.mark.parametrize(
    ("x", "y", "window", "expected"),
    [
        (0.4, 0.5, ((0.1, 2.1), (0, 1)), [0.3, 1.7]),
        (0.4, 5e6 + 0.1, ((0.1, 2.1), (5e6, 5e6 + 1)), [0.3, 1.7]),
        (0.4, 1e100, ((0.1, 2.1), (0, 1)), [0.3, 1.7]),
        (1e-8, 0.3, ((-1e-8, 4e-8), (0, 1)), [2e-8, 3e-8]),
        (1e-99, 0.3, ((-1e-99, 4e-99), (0, 1)), [2e-99, 3e-99]),
        (0, 0.3, SQUARE, [2, 2]),
    ],
)
def test_sites_one_ulp_apart(x, y, window, expected):
    regions = pr.voronoi_regions([[x, y], [np.nextafter(x, 1), y]], window)
    assert areas(regions) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "window",
    [((0.1, 2.1), (-0.7, 1)), ((0.1, 2.1), (5e6, 5e6 + 3)), ((-3e-8, 2e-8), (0.3, 0.6)), ((-9e9, -8e9), (1e-9, 1e-3))],
)
@given(seed=seeds, clusters=st.integers(1, 3), weighted=st.booleans())
def test_clusters_of_twins(window, seed, clusters, weighted):
    rng = np.random.default_rng(seed)
    sites = twins(rng, rng.uniform(*np.transpose(window), (clusters, 2)), 8)
    # Weights that move the twins' boundaries without pushing them out of the window, or that swamp the squares.
    nudges = rng.normal(size=8) * (np.spacing(sites[0]) * np.diff(window).ravel()).min()
    check_against_oracle(sites, window, (nudges + rng.choice([0, 0, 0.1, -1e30])) if weighted else None)


@given(seed=seeds, features=st.integers(3, 12), shifted=st.booleans())
def test_twins_on_a_slice_of_more_features(seed, features, shifted):
    rng = np.random.default_rng(seed)
    basis = np.eye(features)[rng.permutation(features)[:2]] * rng.choice([1, -1], (2, 1))
    is_held = ~basis.any(axis=0)
    origin = rng.normal(size=features) * 10.0 ** rng.integers(-20, 7, features) * (is_held | shifted)
    sites = twins(rng, origin + rng.uniform(0.1, 1, (2, 2)) @ basis + rng.choice([0, 1e-9, 0.1]) * is_held, 7)
    check_against_oracle(sites, pr.Window((0.1, 1), (0.1, 1), origin=origin, basis=basis))


@given(seed=seeds)
def test_the_first_of_two_mirrored_sites_wins(seed):
    rng = np.random.default_rng(seed)
    held, places, heights = rng.uniform(1.25, 1.75), rng.random((60, 2)), rng.integers(2**45, size=60) * 2.0**-52
    sites = np.vstack([np.c_[places, held + heights], np.c_[places, held - heights]])
    regions = check_partition(pr.voronoi_regions(sites, pr.Window(*UNIT, origin=[0, 0, held], basis=np.eye(3)[:2])))
    assert max(regions.winners) < 60


def test_many_twins_split_their_cells_down_the_middle():
    middles = (lattice(30) + 0.5) / 30 + [0, 5e6]
    sites = np.vstack([middles, np.c_[np.nextafter(middles[:, 0], 1), middles[:, 1]]])
    assert areas(pr.voronoi_regions(sites, ((0, 1), (5e6, 5e6 + 1)))) == pytest.approx([1 / 1800] * 1800, rel=1e-6)


def test_an_oblique_plane():
    window = pr.Window(*UNIT, origin=[1, 1, 1], basis=[[0.6, 0.8, 0], [0, 0, 3]])
    assert areas(pr.voronoi_regions([[1, 1, 2], [1.3, 1.4, 2]], window)) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    "holder",
    [
        list,
        np.array,
        shapely.MultiPoint,
        shapely.force_3d,
        lambda points: geopandas.GeoSeries(points, index=[1, 0]),
        lambda points: geopandas.GeoSeries(points).values,
        lambda points: geopandas.GeoDataFrame({"a": [9, 8], "b": [7, 6], "place": points}, geometry="place"),
    ],
)
def test_sites_as_points(holder):
    assert areas(pr.voronoi_regions(holder(shapely.points([[2, 1], [0, 1]])), ((0, 4), (0, 2)))) == [6, 2]


def test_points_keep_z_on_a_slice_of_three_features():
    window = pr.Window((0, 4), (0, 2), basis=[[0, 0, 1], [1, 0, 0]])
    assert areas(pr.voronoi_regions(shapely.points([[1, 1, 2], [1, 1, 0]]), window)) == [6, 2]


def test_a_window_on_a_frames_columns_takes_them_before_its_geometry():
    frame = geopandas.GeoDataFrame({"a": [0, 4], "b": [0, 2]}, geometry=shapely.points([[0, 0], [0, 0]]))
    assert areas(pr.voronoi_regions(frame, pr.Window.around(frame[["a", "b"]], margin=0))) == [4, 4]


@pytest.mark.parametrize("labels", [list("bab"), np.array(list("bab")), {2: "b", 1: "a", 0: "b"}])
def test_sites_that_share_a_label(labels):
    regions = pr.voronoi_regions([[0, 0], [2, 0], [4, 0]], ((0, 5), (0, 1)), labels=labels)
    assert (regions.classes, areas(regions)) == (("b", "a"), [3, 2])
    assert regions["b"].geom_type == "MultiPolygon"


@pytest.mark.parametrize("sites", [np.random.default_rng(0).uniform(-1, 1, (25, 2)), ring(25), lattice(5) / 3 - 0.7])
@pytest.mark.parametrize("kinds", [1, 2, 5])
def test_merged_regions_are_the_sums_of_their_cells(sites, kinds):
    labels = np.random.default_rng(1).integers(kinds, size=25)
    regions = pr.voronoi_regions(sites, SQUARE, labels=labels)
    shares = exact_shares(2 * sites, -(sites**2).sum(axis=1), SQUARE)
    assert areas(regions) == pytest.approx([4 * shares[labels == label].sum() for label in dict.fromkeys(labels)])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a", "b"], "2 sites, but 3 labels"),
        ({0: "a", 2: "b"}, "lacks 1"),
        ({0: "a", 1: "b", 2: "c"}, "also has 2"),
        ([[1], [1]], "hashable"),
        ([np.nan, np.nan], "equals itself"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        pr.voronoi_regions([[0, 0], [1, 1]], SQUARE, labels=labels)

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import polyregions as pr
from polyregions.basics import compiling
from polyregions.geometry.envelope import envelope

from .heads import FAMILIES, SQUARE, UNIT, from_sites, lattice, ring, stripes
from .oracle import exact_shares
from .partition import areas, check_partition, random_points, resolution_of

seeds = st.integers(0, 2**32)
WINDOWS = [SQUARE, UNIT, ((-1e-3, 0.3), (0.1, 7))]


def shares(weight, bias, window):
    return np.array(areas(pr.decision_regions((weight, bias), window))) / np.prod(np.diff(window))


def check_against_oracle(weight, bias, window):
    found, expected = shares(weight, bias, window), exact_shares(weight, bias, window)
    assert found == pytest.approx(expected, abs=resolution_of(pr.Window(*window)))
    assert not found[expected == 0].any()


@pytest.mark.parametrize(
    ("model", "window", "expected"),
    [
        (([[0, 0], [1, 0], [2, 0]], [0, -0.501, -1.003]), UNIT, [0.501, 0.001, 0.498]),
        (([[-1, 0], [0, 0], [1, 0]], [0, -1, 0]), SQUARE, [2, 0, 2]),
        (([[-1, 0], [0, 0], [1, 0]], [0, 0, 0]), SQUARE, [2, 0, 2]),
        (([[0, 0], [1e4, 1e-6]], [0, -1]), ((0, 1e-4), (0, 1e6)), [50, 50]),
        (([[3, 4]], [-12]), ((0, 4), (0, 4)), [6, 10]),
        (([3, 4], -12), ((0, 4), (0, 4)), [6, 10]),
        (from_sites(ring(6)), ((-2, 2), (-2, 2)), [2.309401, 2.845299, 2.845299] * 2),
        (from_sites([[0, 0], [1, 1], [2, 2]]), ((0, 2), (0, 2)), [0.5, 3, 0.5]),
        (from_sites([[0, 0], [0, 0], [2, 0]]), ((-1, 3), (-1, 1)), [4, 0, 4]),
        (([[1, 2]] * 30, [3] * 30), UNIT, [1] + [0] * 29),
        (([[0.0, 1], [-0.0, 1]] * 40, None), UNIT, [1] + [0] * 79),
        (([[0, 0], [1, 0]], [0, 0]), UNIT, [0, 1]),
        (([[0, 0], [1, 0]], [0, -1]), UNIT, [1, 0]),
        (([[0, 0], [1, 1]], [0, -2]), UNIT, [1, 0]),
        (([[0, 0], [1, -1]], [0, 0]), UNIT, [0.5, 0.5]),
        (([[1, 0], [1, 5e-324]], [0, 0]), SQUARE, [2, 2]),
        (([[1, 1], [np.nextafter(1, 2), 1]], [7, 7]), SQUARE, [2, 2]),
        (([[1.7e308, 0], [-1.7e308, 0]], [0, 0]), SQUARE, [2, 2]),
        (([[9, 9], [-1, 0], [1, 0]], [-np.inf, 0, 0]), SQUARE, [0, 2, 2]),
        (([[0, 0], [1, 0]], [0, -1e12 - 0.25]), ((1e12, 1e12 + 1), (0, 1)), [0.25, 0.75]),
        (([[0], [1], [2]], [0, -1, -3]), ((0, 4), (0, 1)), [1, 1, 2]),
    ],
)
def test_known_areas(model, window, expected):
    assert areas(pr.decision_regions(model, window)) == pytest.approx(expected, rel=1e-6)


def test_one_row_with_one_label_is_one_class():
    regions = pr.decision_regions(([[3, 4]], [-12]), UNIT, labels=["only"])
    assert areas(regions) == [1]
    assert not regions.boundaries
    assert not regions.junctions


def test_lines_that_are_concurrent_up_to_rounding_meet_in_one_junction():
    regions = check_partition(pr.decision_regions(from_sites(ring(6)), ((-2, 2), (-2, 2))))
    assert [labels for _, labels in regions.junctions] == [(0, 1, 2, 3, 4, 5)]
    assert len(regions.boundaries) == 6


@pytest.mark.parametrize("family", FAMILIES)
@given(seed=seeds, count=st.integers(2, 9), window=st.sampled_from(WINDOWS))
def test_equals_the_rational_oracle(family, seed, count, window):
    check_against_oracle(*FAMILIES[family](np.random.default_rng(seed), count), window)


@given(st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=2, max_size=6))
def test_any_floats_equal_the_rational_oracle(rows):
    check_against_oracle(np.array(rows)[:, :2], np.array(rows)[:, 2], SQUARE)


@given(seed=seeds, family=st.sampled_from(["normal", "tenths", "ring", "concurrent"]), power=st.integers(2, 13))
def test_far_from_the_origin(seed, family, power):
    weight, bias = FAMILIES[family](np.random.default_rng(seed), 7)
    far = 10.0**power
    check_against_oracle(weight, bias - weight @ [far, -far], ((far - 1, far + 1), (-far - 1, -far + 1)))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_large_degenerate_heads_are_partitions(family, seed):
    check_partition(pr.decision_regions(FAMILIES[family](np.random.default_rng(seed), 300), WINDOWS[seed % 3]))


@pytest.mark.parametrize("family", FAMILIES)
def test_interpreted_and_compiled_kernels_agree(family, monkeypatch):
    model = FAMILIES[family](np.random.default_rng(1), 40)
    monkeypatch.setattr(compiling, "EAGER", True)
    compiled = pr.decision_regions(model, SQUARE)
    monkeypatch.setattr(envelope, "expect", lambda _: None)
    monkeypatch.setattr(envelope, "compiled", None)
    assert shapely.equals_exact(pr.decision_regions(model, SQUARE).polygons, compiled.polygons).all()


@given(seed=seeds, scales=st.tuples(*[st.integers(-9, 9)] * 2, st.integers(-200, 200)), signs=st.integers(0, 3))
def test_scaling_and_reflection(seed, scales, signs):
    weight, bias = FAMILIES["normal"](np.random.default_rng(seed), 12)
    stretch, gain = 10.0 ** np.array(scales[:2]), 10.0 ** scales[2]
    mirror = [(-1) ** signs, (-1) ** (signs // 2)]
    moved = shares(gain * weight * mirror / stretch, gain * bias, np.outer(stretch, [-1, 1]))
    assert moved == pytest.approx(shares(weight, bias, SQUARE), abs=1e-11)


@given(seed=seeds, shift=st.tuples(*[st.integers(-1000, 1000)] * 2))
def test_shifting_and_permutation(seed, shift):
    rng = np.random.default_rng(seed)
    rows = np.unique(rng.integers(-3, 4, (15, 3)), axis=0)
    order = rng.permutation(len(rows))
    moved = shares(rows[order, :2], (rows[:, 2] - rows[:, :2] @ shift)[order], np.add(SQUARE, np.c_[list(shift)]))
    assert moved == pytest.approx(shares(rows[:, :2], rows[:, 2], SQUARE)[order], abs=1e-11)


@pytest.mark.parametrize(
    ("model", "window", "winners"),
    [
        (from_sites(lattice(40) / 40), UNIT, 1600),
        (from_sites(ring(700)), SQUARE, 700),
        ((ring(700), np.zeros(700)), SQUARE, 700),
        (stripes(5000), ((0, 5000), (0, 1)), 5000),
        (from_sites(np.random.default_rng(0).normal(0.5, 1e-3, (5000, 2))), UNIT, 5000),
    ],
    ids=["lattice", "ring", "fan", "stripes", "cluster"],
)
def test_structured_heads(model, window, winners):
    regions = check_partition(pr.decision_regions(model, window))
    points = random_points(regions.window, 500)
    assert len(regions) == winners
    assert (regions.label_at(points) == (points @ model[0].T + model[1]).argmax(axis=1)).all()


@pytest.mark.parametrize("seed", range(4))
def test_sieving_keeps_every_winner_and_the_first_of_equals(seed):
    rng = np.random.default_rng(seed)
    weight, bias = np.tile(rng.normal(size=(15_000, 2)), (2, 1)), np.tile(rng.normal(size=15_000), 2)
    bias[rng.integers(len(bias), size=50)] = rng.choice([-np.inf, -1.7e308, -1e30], 50)
    regions = check_partition(pr.decision_regions((weight, bias), ((-5, 5), (-5, 5))))
    # The envelope is right if no class beats a region's own at any of its corners.
    for label, region in regions.items():
        scores = shapely.get_coordinates(region) @ weight.T + bias
        assert (scores.max(axis=1) - scores[:, label] < 1e-11).all()
        assert label < 15_000 or bias[label - 15_000] != bias[label]


@given(
    steps=st.lists(st.integers(-9, 9), min_size=3, max_size=9, unique=True), line=st.tuples(*[st.integers(1, 9)] * 2)
)
def test_classes_that_share_a_tie_line_up_to_rounding_leave_one_boundary(steps, line):
    regions = check_partition(pr.decision_regions((np.outer(steps, line) / 10, None), SQUARE))
    assert list(regions.boundaries) == [tuple(sorted([np.argmin(steps), np.argmax(steps)]))]
    assert not regions.junctions

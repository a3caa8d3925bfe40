import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st

import polyregions as pr

from .heads import FAMILIES, SQUARE, UNIT, stripes
from .partition import check_partition

families = st.sampled_from(list(FAMILIES))


def test_cyclic_lines_are_the_rolled_differences():
    weight, bias = FAMILIES["normal"](np.random.default_rng(0), 5)
    lines = pr.cyclic_lines((weight, bias), labels=list("abcde"))
    assert list(lines) == [("e", "a"), ("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
    rows = np.c_[weight, bias]
    assert [[line.a, line.b, line.c] for line in lines.values()] == (rows - np.roll(rows, 1, axis=0)).tolist()


def test_pairwise_lines_are_lazy_and_signed():
    lines = pr.pairwise_lines(stripes(1_000_000))
    assert len(lines) == 499_999_500_000
    assert next(iter(lines)) == (0, 1)
    assert (lines[1, 2], lines[2, 1]) == (pr.Line(1, 0, -2), pr.Line(-1, 0, 2))
    assert (1, 1) not in lines


def test_line_solves_and_prints():
    line = pr.Line(-3, 4, -12, ("age", "income"))
    assert str(line) == "-3*age + 4*income - 12 = 0"
    assert line.y_at(torch.tensor([0, 4])).tolist() == [3, 6]
    assert line.x_at(0) == -4
    with pytest.raises(ValueError, match="vertical"):
        pr.Line(1, 0, 2).y_at(0)
    with pytest.raises(ValueError, match="equal weights"):
        pr.cyclic_lines(([[1, 2], [1, 2]], [0, 0]))[0, 1].y_at(0)


def test_masked_and_huge_rows_give_no_nan():
    lines = pr.pairwise_lines(([[1.7e308, 0], [-1.7e308, 1], [0, 1], [0, 2]], [0, 0, -np.inf, -np.inf]))
    assert lines[0, 1] == pr.Line(-1.7e308, 0.5, 0)
    assert lines[0, 2].c == -np.inf
    assert lines[2, 3] == pr.Line(0, 1, 0)


@given(seed=st.integers(0, 2**32), family=st.sampled_from(["normal", "integers", "tenths", "lattice", "ring"]))
def test_clipped_lines_equal_the_boundaries(seed, family):
    model = FAMILIES[family](np.random.default_rng(seed), 9)
    regions = check_partition(pr.decision_regions(model, SQUARE))
    for lines in (pr.pairwise_lines(model), dict(pr.pairwise_lines(model))):
        clipped = pr.clip_lines(lines, regions)
        assert list(clipped) == list(regions.boundaries)
        assert all(clipped[pair].equals(boundary) for pair, boundary in regions.boundaries.items())


def test_a_line_that_is_not_the_boundary_is_clipped_away():
    regions = pr.decision_regions(([[1, 0]], [0]), SQUARE)
    assert pr.clip_lines({(0, 1): pr.Line(2, 0, 0)}, regions)[0, 1].length == 2
    assert not pr.clip_lines({(0, 1): pr.Line(1, 1, 0)}, regions)


def chord(line):
    """The line within SQUARE, by shapely alone."""
    normal = np.array([line.a, line.b])
    foot, along = -line.c * normal / (normal @ normal), np.array([-line.b, line.a]) / np.hypot(*normal)
    return shapely.LineString([foot - 9 * along, foot + 9 * along]) & shapely.box(-1, -1, 1, 1)


@given(seed=st.integers(0, 2**32), count=st.integers(2, 8))
def test_phantom_and_boundary_make_up_the_line(seed, count):
    model = FAMILIES["normal"](np.random.default_rng(seed), count)
    report, lines = pr.check_shortcut(model, SQUARE), pr.cyclic_lines(model)
    boundaries = report.regions.boundaries
    for pair, line in lines.items():
        whole, parts = chord(line), report.phantom[pair] | boundaries[pair]
        assert report.phantom[pair].length + boundaries[pair].length == pytest.approx(whole.length)
        assert whole.is_empty or whole.buffer(1e-9).covers(parts)
    assert report.missed == [pair for pair in boundaries if pair not in lines and pair[::-1] not in lines]
    assert report.complete == (not report.missed)
    assert report.complete or count > 3


@given(seed=st.integers(0, 2**32), family=families)
def test_degenerate_heads_give_a_report(seed, family):
    report = pr.check_shortcut(FAMILIES[family](np.random.default_rng(seed), 5), SQUARE)
    assert len(report.real) + len(report.missed) == len(report.regions.boundaries)
    assert all(shapely.box(-1.001, -1.001, 1.001, 1.001).covers(part) for part in report.phantom.values())


def test_vertical_lines_and_equal_rows_in_a_report():
    report = pr.check_shortcut(([[-1, 0], [0, 0], [1, 0], [1, 0]], [0, 0, 0, 0]), SQUARE)
    assert report.missed == [(0, 2)]
    assert {pair: line.length for pair, line in report.phantom.items()} == {(3, 0): 2, (0, 1): 2, (1, 2): 2}
    assert pr.check_shortcut(([[1, 1]], [0]), UNIT, labels=["only"]).complete


def test_clipping_two_classes_and_traced_regions():
    model = [[1, 0]], [0]
    assert list(pr.clip_lines(pr.cyclic_lines(model), pr.decision_regions(model, SQUARE))) == [(1, 0)]
    with pytest.raises(ValueError, match="exact=True"):
        pr.clip_lines(pr.cyclic_lines(model), pr.decision_regions(model, SQUARE, exact=False))


def test_clipping_where_one_class_touches_all_and_the_labels_come_in_another_order():
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    weight, bias = np.vstack([[0, 0], np.c_[np.cos(angles), np.sin(angles)]]), np.append(0, np.full(300, -0.5))
    regions = pr.decision_regions((weight, bias), ((-1, 1), (-1, 1)))
    backwards = pr.pairwise_lines((weight[::-1], bias[::-1]), labels=range(300, -1, -1))
    clipped = pr.clip_lines(backwards, regions)
    assert len(clipped) == 600
    assert [clipped[0, other].length for other in range(1, 301)] == pytest.approx([np.tan(np.pi / 300)] * 300)

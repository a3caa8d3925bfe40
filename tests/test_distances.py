import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shapely
import torch

import polyregions as pr

from .heads import SQUARE
from .partition import check_partition, random_points


def test_known_distance():
    model = [[3, 4]], [-12]
    on_plane = pr.decision_regions(model, ((0, 4), (0, 4))).nearest_boundary([[0, 0]])
    holders = (
        np.zeros((1, 2), int),
        torch.zeros(1, 2, requires_grad=True),
        scipy.sparse.csr_array((1, 2)),
        pd.DataFrame([[0, 0]]),
    )
    for nearest in (on_plane, *(pr.nearest_boundary(model, X) for X in holders)):
        assert (nearest.distance, nearest.label) == (pytest.approx([2.4]), [1])
        np.testing.assert_allclose(nearest.point, [[1.44, 1.92]], rtol=1e-6)  # one holder is float32


def test_the_nearest_class_is_not_the_runner_up():
    nearest = pr.nearest_boundary(([[0, 0], [0.01, 0], [0, 10]], [0, -0.1, -5]), [[0, 0]], labels=list("abc"))
    assert (nearest.distance, nearest.label) == (pytest.approx([0.5], rel=1e-14), ["c"])


def test_a_class_without_a_region_is_never_beyond():
    model = [[-1, 0], [0, 0], [1, 0], [1, 0], [-1, 0], [9, 9]], [0, 0, 0, 0, -1, -np.inf]
    assert pr.nearest_boundary(model, [[-1, 0], [2, 0]]).label.tolist() == [2, 0]


def test_no_boundary():
    model = [[1, 1], [1, 1]], [0, -1]
    for nearest in (pr.nearest_boundary(model, [[0, 0]]), pr.decision_regions(model, SQUARE).nearest_boundary([0, 0])):
        assert (nearest.distance, nearest.label) == ([np.inf], [None])
        assert np.isnan(nearest.point).all()


def test_nearly_equal_rows_keep_their_digits():
    weight = [[0, 0], [0, 0.1], [0.1, 0], [1e3, 1e3], [1e3 + 2**-20, 1e3]]
    assert pr.nearest_boundary((weight, [0] * 5), [[-1, 1000]]).distance == pytest.approx([1], rel=1e-3)


@pytest.mark.parametrize("scale", [None, (0.1, 7)])
def test_regions_closed_form_and_shapely_agree(scale):
    sites = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    model = 2 * sites, -(sites**2).sum(axis=1)
    regions = check_partition(pr.decision_regions(model, ((-9, 9), (-9, 9))))
    points, units = random_points(pr.Window(*SQUARE), 300) * 0.8, np.array(scale or (1, 1))
    on_plane, closed = regions.nearest_boundary(points, scale=scale), pr.nearest_boundary(model, points, scale=scale)
    lines = shapely.transform(shapely.multilinestrings(list(regions.boundaries.values())), lambda xy: xy / units)
    np.testing.assert_allclose(on_plane.distance, shapely.distance(lines, shapely.points(points / units)), atol=1e-12)
    np.testing.assert_allclose(closed.distance, on_plane.distance, atol=1e-10)
    np.testing.assert_allclose(closed.point, on_plane.point, atol=1e-10)
    assert (closed.label == on_plane.label).all()


@pytest.mark.parametrize(("scale", "message"), [([1, 0], "positive"), ([1, 2, 3], "2 features"), ({0: 1}, "lacks 1")])
def test_bad_scale(scale, message):
    with pytest.raises(ValueError, match=message):
        pr.nearest_boundary(([[3, 4]], [-12]), [[0, 0]], scale=scale)


@pytest.mark.parametrize("features", [2, 30])
def test_a_large_head_with_twins_and_masked_classes(features):
    rng = np.random.default_rng(features)
    sites, X = rng.random((5000, features)), rng.random((40, features))
    sites[4000:4500] = sites[:500]
    weight, bias = 2 * sites, np.where(np.arange(5000) % 9, -(sites**2).sum(axis=1), -np.inf)
    scores = X @ weight.T + bias
    lengths = np.linalg.norm(weight - weight[scores.argmax(axis=1), None], axis=2)
    gaps = np.where(lengths > 0, scores.max(axis=1, keepdims=True) - scores, np.inf) / lengths.clip(min=1e-9)
    np.testing.assert_allclose(pr.nearest_boundary((weight, bias), X).distance, gaps.min(axis=1), rtol=1e-6)

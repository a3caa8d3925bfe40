import numpy as np
import pytest
import shapely
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import polyregions as pr
from benchmarks.baselines import centred_network
from polyregions.geometry.cells import mesh, networks

from .data import disagreement
from .heads import SQUARE
from .modules import Forward, linear, predictor, trained_norm
from .partition import areas, check_partition


def check_network(module, window=SQUARE):
    """Right at random points, and the two classes' scores are level and largest along each boundary."""
    regions = pr.decision_regions(module, window, exact=True)
    assert disagreement(regions, predictor(module)) == 0
    for pair, boundary in regions.boundaries.items():
        inputs = torch.tensor(regions.window.embed(shapely.get_coordinates(boundary)))
        scores = module.double().eval()(inputs).detach()
        assert (scores.amax(1, keepdim=True) - scores[:, list(pair)]).max() < 1e-10 * (1 + scores.abs().max())
    return regions


def test_reference_values():
    """From SyReNN, in float64."""
    expected = [0.826737578267, 0.342309736014, 0.000035514903, 0, 0.362805697108]
    expected += [1.124908269960, 0.601874023295, 0.051330869072, 0.520968024769, 0.169030286612]
    assert areas(check_network(centred_network(32, 2))) == pytest.approx(expected, abs=1e-11)
    cells = check_partition(pr.linear_cells(centred_network(32, 2), SQUARE))
    assert len(cells) == 795
    np.testing.assert_allclose(shapely.area(cells.polygons), shapely.area(shapely.convex_hull(cells.polygons)))


@pytest.mark.parametrize(("width", "depth", "cells"), [(64, 3, 6668), (128, 4, 29_584)])
def test_larger_networks(width, depth, cells):
    check_network(centred_network(width, depth))
    assert len(pr.linear_cells(centred_network(width, depth), SQUARE)) == cells


def test_tiles_and_mesh_growth_change_nothing(monkeypatch):
    network = centred_network(24, 3, seed=5)
    expected = areas(pr.decision_regions(network, SQUARE)), len(pr.linear_cells(network, SQUARE))
    monkeypatch.setattr(networks, "SMALL", 5)
    monkeypatch.setattr(mesh, "FIRST_CAPACITY", 10)
    assert areas(check_network(network)) == pytest.approx(expected[0], abs=1e-12)
    assert len(pr.linear_cells(network, SQUARE)) == expected[1]


@pytest.mark.parametrize("layers", [[0], [0, 2, 4]])
@pytest.mark.parametrize("width", [8, 150])
def test_without_biases(width, layers):
    network = centred_network(width, 2, seed=1)
    for index in layers:
        network[index].bias.data.zero_()
    check_network(network)


@settings(max_examples=100)
@given(seed=st.integers(0, 2**32), width=st.integers(1, 9), last_relu=st.booleans(), small=st.sampled_from([3, 100]))
def test_dead_duplicate_and_opposite_units_and_tied_scores(seed, width, last_relu, small):
    """Small integers make all of these common, and keep the reference exact at the points with few bits."""
    rng = np.random.default_rng(seed)
    layers = []
    for inputs, outputs in [(2, width), (width, width), (width, 4)]:
        layers += [
            linear(rng.integers(-1, 2, (outputs, inputs)), (rng.integers(-1, 2, outputs) / 2).tolist()),
            nn.ReLU(),
        ]
    network = nn.Sequential(*layers[: None if last_relu else -1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(networks, "SMALL", small)
        points = rng.integers(-(2**30), 2**30, (20_000, 2)) / 2**30
        try:
            found = check_partition(pr.decision_regions(network, SQUARE, exact=True)).label_at(points)
        except pr.NotExactError:  # which is right only where the model's own rounding splits a tied area
            found = None
    expected = predictor(network)(points)
    is_rounded = (network(torch.tensor(points).float()).argmax(1).numpy() != expected).any()
    assert is_rounded if found is None else (found == expected).all()


def test_equal_scores_go_to_the_first_class():
    network = centred_network(32, 2)
    expected = areas(pr.decision_regions(network, SQUARE))
    thrice = Forward(lambda x, inner: inner(x).repeat(1, 3), network)
    assert areas(pr.decision_regions(thrice, SQUARE, exact=True)) == pytest.approx(expected + [0] * 20)


def residual(x, first, second, third):
    hidden = F.relu(first(x), inplace=True)
    skip = hidden
    hidden = second(hidden).relu_()
    hidden += skip
    return third(torch.cat([hidden, x.abs(), skip], dim=1))


ACTIVATIONS = [
    nn.LeakyReLU(0.2, inplace=True),
    nn.PReLU(12, init=-0.4),
    nn.RReLU(),
    nn.ReLU6(),
    nn.Hardtanh(-0.5, 2),
    nn.Hardsigmoid(),
    nn.Softshrink(),
    nn.Threshold(0.3, 0.3),
    Forward(lambda x: x.clamp(max=0.4) + torch.clamp_min(x, 1)),
    Forward(lambda x: torch.maximum(x, x.flip(1)) - torch.min(x, torch.zeros_like(x))),
    Forward(lambda x: x.view(-1, 4, 3).max(dim=2).values.repeat(1, 3)),
    Forward(lambda x: x - x.view(-1, 2, 6).amin((1, 2))[:, None].sum(1, keepdim=True) / 2),
    Forward(lambda x: (x[:, :5].relu_(), x.data.clamp_(max=2), x)[2]),
    Forward(lambda x: x - x.max(axis=1, keepdims=True)[0] / 2),
    Forward(lambda x: F.max_pool1d(x[:, None], 3, 1, 1)[:, 0]),
]


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=range(len(ACTIVATIONS)))
def test_activations(activation):
    torch.manual_seed(2)
    module = nn.Sequential(nn.Linear(2, 12), activation, nn.Linear(12, 12), activation, nn.Linear(12, 8, bias=False))
    module[2].weight.data *= 10
    assert len(check_network(module, ((-20, 20), (-20, 20)))) > 1


def test_hand_written_forward():
    torch.manual_seed(0)
    assert (
        len(check_network(Forward(residual, nn.Linear(2, 9), nn.Linear(9, 9), nn.Linear(20, 6)), ((-4, 4), (-4, 4))))
        > 1
    )


@pytest.mark.parametrize(
    "pool",
    [
        nn.MaxPool2d(2),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.MaxPool2d((2, 3), dilation=2),
        nn.AdaptiveMaxPool2d((4, 1)),
    ],
    ids=repr,
)
def test_cnn_on_the_plane_through_three_images(pool):
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Conv2d(1, 3, 3), trained_norm(nn.BatchNorm2d, 3), nn.ReLU(), pool, nn.Conv2d(3, 4, 1), nn.ReLU(),
        nn.AdaptiveAvgPool2d((2, 1)), nn.Flatten(), nn.Linear(8, 5),
    )  # fmt: skip
    images = 5 * torch.randn(3, 1, 8, 8)
    module[-1].bias.data -= module.eval()(images).mean(0).detach()
    assert len(check_network(module, pr.Window.through(*images))) > 1


def test_single_logit_and_far_window():
    diamond = nn.Sequential(
        linear(np.eye(2), [-1e6, 0]), Forward(torch.abs), linear([[-1, -1]], [0.5]), nn.Sigmoid()
    ).double()
    regions = pr.decision_regions(diamond, ((1e6 - 1, 1e6 + 1), (-1, 1)), exact=True)
    assert areas(regions) == pytest.approx([3.5, 0.5])
    assert len(regions[0].interiors) == 1


def test_max_cells():
    network = centred_network(32, 2)
    with pytest.raises(pr.NotExactError, match="max_cells is 100"):
        pr.decision_regions(network, SQUARE, exact=True, max_cells=100)
    traced = pr.decision_regions(network, SQUARE, max_cells=100)
    assert "max_cells" in repr(traced)
    assert areas(traced) == pytest.approx(areas(pr.decision_regions(network, SQUARE)), abs=1e-4)


def test_a_hopeless_network_is_refused_before_any_cut(monkeypatch):
    monkeypatch.delattr(networks, "small_network")
    with pytest.raises(pr.NotExactError, match=r"roughly .* max_cells"):
        pr.decision_regions(centred_network(20_000, 1), SQUARE, exact=True)


def test_lines_need_a_linear_model():
    with pytest.raises(pr.NotExactError, match="ReLU '1'"):
        pr.pairwise_lines(centred_network(4, 1))


def test_a_wide_fan_is_not_taken_for_hopeless():
    network = nn.Sequential(nn.Linear(2, 1500, bias=False), nn.ReLU(), nn.Linear(1500, 3))
    assert len(pr.linear_cells(network, SQUARE, max_cells=4000)) == 3000


@pytest.mark.parametrize("value", [torch.inf, torch.nan])
@pytest.mark.parametrize("layer", [0, 2])
def test_weights_that_are_not_finite(layer, value):
    network = centred_network(16, 1)
    network[layer].weight.data[0, 0] = value
    with pytest.raises(ValueError, match=r"finite|NaN"):
        pr.decision_regions(network, SQUARE)


def test_saturating_units_in_a_wide_window_are_not_quartered_without_end():
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(2, 16), nn.Hardtanh(), nn.Linear(16, 32), nn.Hardtanh(), nn.Linear(32, 5)
    ).double()
    for weight in network.parameters():
        nn.init.normal_(weight)
    regions = pr.decision_regions(network, ((-1000, 1000),) * 2, exact=True, max_cells=60_000)
    points = np.random.default_rng(0).normal(size=(2000, 2)) * np.geomspace(1, 200, 2000)[:, None]
    assert (check_partition(regions).label_at(points) == predictor(network)(points)).all()

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from torch import nn

import polyregions as pr
from benchmarks.baselines import centred_network
from polyregions.basics import progress
from polyregions.basics.meter import Meter
from polyregions.geometry.cells import networks
from polyregions.grid import piecewise
from polyregions.grid.sources import DenseSource

from .data import blobs
from .heads import FAMILIES, SQUARE, UNIT, from_sites, lattice, ring, stripes
from .partition import check_partition

RESPONSES = ["winner", "boundary", "confidence", "margin", "scores", "probabilities"]
on_every_device = pytest.mark.parametrize("device", ["cpu", *(["cuda"] if torch.cuda.is_available() else [])])


def pixels(grid):
    return np.stack(np.meshgrid(grid.x.numpy(), grid.y.numpy()), axis=-1).reshape(-1, 2)


def dense(response, scores):
    """Every response from float64 scores of shape (rows, columns, classes), the plain way."""
    scores = torch.as_tensor(scores)
    winners, chances, best = scores.argmax(2), scores.softmax(2), scores.topk(2).values
    boundary = torch.zeros_like(winners, dtype=torch.bool)
    boundary[:, :-1] |= winners[:, :-1] != winners[:, 1:]
    boundary[:-1] |= winners[:-1] != winners[1:]
    results = winners, boundary, chances.amax(2), best[..., 0] - best[..., 1], scores, chances
    return results[RESPONSES.index(response)].numpy()


def check_linear(weight, bias, window, resolution, response, device="cpu", atol=1e-12):
    grid = pr.evaluate_grid((weight, bias), window, resolution=resolution, response=response, device=device)
    assert grid.values.device.type == device
    scores = (pixels(grid) @ np.transpose(weight) + bias).reshape(len(grid.y), len(grid.x), -1)
    np.testing.assert_allclose(grid.values.cpu().numpy(), dense(response, scores), rtol=1e-7, atol=atol)


@on_every_device
@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize(("classes", "resolution"), [(2, 1), (3, (1, 9)), (3, (7, 1)), (40, (131, 77)), (700, 90)])
def test_linear_responses(device, response, classes, resolution):
    weight, bias = from_sites(np.random.default_rng(classes).random((classes, 2)))
    bias[1::7] = -np.inf
    check_linear(30 * weight, 30 * bias, UNIT, resolution, response, device)


@on_every_device
@pytest.mark.parametrize("gain", [1e2, 1e3, 1e4, 1e7])
@pytest.mark.parametrize("response", ["confidence", "probabilities"])
def test_steep_scores(device, gain, response):
    weight, bias = FAMILIES["normal"](np.random.default_rng(1), 12)
    check_linear(gain * weight, gain * bias, SQUARE, (700, 40), response, device)


@on_every_device
@given(seed=st.integers(0, 2**32), count=st.sampled_from([2, 5, 60]), resolution=st.sampled_from([1, 4, 64, (256, 8)]))
def test_exact_ties_go_to_the_first_class(device, seed, count, resolution):
    rng = np.random.default_rng(seed)
    weight, bias = rng.integers(-3, 4, (count, 2)), rng.integers(-2, 3, count)
    check_linear(weight, bias, ((-0.5, 3.5), (-2.125, 1.875)), resolution, "winner", device)
    check_linear(weight, bias, SQUARE, (8, 1), "winner", device)
    check_linear(weight, bias, SQUARE, (1, 8), "winner", device)
    check_linear(*from_sites(rng.permutation(lattice(9)) * 2), ((-0.5, 15.5),) * 2, 16, "winner", device)


@pytest.mark.parametrize("weight", [[[0.3, 0], [0, 0.3]], [[0, 0.3], [0.3, 0]]])
def test_ties_on_a_diagonal_that_floats_cannot_hold(weight):
    grid = pr.evaluate_grid((weight, [0, 0]), ((0.1, 0.8), (0.1, 0.8)), resolution=333)
    assert not grid.values.diagonal().any()
    assert grid.values.sum() == 333 * 332 // 2


@on_every_device
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "wild exponents"])
@pytest.mark.parametrize("count", [4, 200])
def test_degenerate_heads_are_right_within_rounding(device, family, count):
    weight, bias = FAMILIES[family](np.random.default_rng(count), count)
    grid = pr.evaluate_grid((weight, bias), SQUARE, resolution=(151, 99), device=device)
    scores, sizes = pixels(grid) @ weight.T + bias, abs(pixels(grid)) @ abs(weight).T + abs(bias)
    chosen = np.take_along_axis(scores, grid.values.cpu().numpy().reshape(-1, 1), axis=1)[:, 0]
    assert (scores.max(axis=1) - chosen <= 2e-15 * sizes.max(axis=1) + 1e-300).all()


@pytest.mark.parametrize("gain", [1e-300, 1e300])
def test_extreme_scales(gain):
    weight, bias = FAMILIES["normal"](np.random.default_rng(1), 50)
    scaled = pr.evaluate_grid((weight * gain, bias * gain), SQUARE).values
    assert scaled.equal(pr.evaluate_grid((weight, bias), SQUARE).values)


@pytest.mark.parametrize("model", [from_sites(ring(500)), FAMILIES["normal"](np.random.default_rng(0), 40_000)])
def test_grid_agrees_with_the_polygons(model):
    grid = pr.evaluate_grid(model, ((-1, 1.1), (-1.3, 1)), resolution=(601, 400))
    regions = check_partition(pr.decision_regions(model, grid.window))
    assert (regions.label_at(pixels(grid)) == grid.values.flatten().numpy()).all()


@pytest.mark.parametrize("response", ["confidence", "margin"])
@pytest.mark.parametrize("gain", [3e2, 2e4, 1e7])
def test_blocks_keep_every_class_that_matters(response, gain):
    weight, bias = from_sites(np.random.default_rng(0).random((200, 2)))
    check_linear(gain * weight, gain * bias, UNIT, (301, 200), response, atol=1e-14 * gain)


def test_scores_beyond_the_range_of_floats():
    assert not pr.evaluate_grid(([[0, 0], [1e-40, 0], [0, 1e-40]], [1e300, 0, 0]), UNIT).values.any()
    with pytest.raises(ValueError, match="overflow"):
        pr.evaluate_grid(([[1e308, 0]], [0]), ((-4, 4), (0, 1)), response="confidence")


def test_bands_join_without_a_seam():
    model, resolution = ([[0, 0], [0.5, 1e3], [-1, 2e3]], [0, -400, -1300]), (2**20, 40)
    winners = pr.evaluate_grid(model, UNIT, resolution=resolution).values
    boundary = pr.evaluate_grid(model, UNIT, resolution=resolution, response="boundary").values
    assert winners[:, 0].tolist() == [0] * 16 + [1] * 20 + [2] * 4
    assert boundary[:, 0].nonzero().flatten().tolist() == [15, 35]


@pytest.mark.parametrize(("count", "dtype"), [(128, torch.int8), (129, torch.int16), (32_769, torch.int32)])
def test_smallest_signed_type(count, dtype):
    grid = pr.evaluate_grid(stripes(count), ((0, count), (0, 1)), resolution=(count, 2))
    assert grid.values.dtype == dtype
    assert grid.values.tolist() == [list(range(count))] * 2
    assert (grid.x[0], grid.y.tolist()) == (0.5, [0.25, 0.75])


@on_every_device
def test_every_pixel_on_a_tie_among_many_classes(device):
    sites = np.random.default_rng(0).permutation(lattice(33)) * 2
    grid = pr.evaluate_grid(from_sites(sites), ((-0.5, 63.5),) * 2, resolution=64, device=device)
    nearest = ((pixels(grid)[:, None] - sites) ** 2).sum(axis=2).argmin(axis=1)
    assert grid.values.flatten().tolist() == nearest.tolist()


def test_a_window_of_a_few_ulps():
    window = ((2.0**50, 2.0**50 + 16), (0, 16))
    grid = pr.evaluate_grid(([[0, 0], [1, 1], [2, 0]], [0, -(2.0**50) - 9, -(2.0**51) - 21]), window, resolution=16)
    x, y = (pixels(grid) - [2.0**50, 0]).T
    assert grid.values.flatten().tolist() == np.argmax([0 * x, x + y - 9, 2 * x - 21], axis=0).tolist()


@pytest.fixture
def cells_are_quick(monkeypatch):
    monkeypatch.setattr(piecewise, "SHORT_SECONDS", np.inf)


@pytest.mark.usefixtures("cells_are_quick")
@pytest.mark.parametrize("features", [2, 5])
@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(10, random_state=0),
        HistGradientBoostingClassifier(max_iter=10),
        KNeighborsClassifier(1),
        KNeighborsClassifier(4),
        SVC(kernel="linear"),
    ],
)
def test_piecewise_estimators_are_hardly_asked(estimator, features, monkeypatch):
    X, y = blobs(4, features)
    estimator.fit(X, y)
    asked, spend = [], Meter.spend
    monkeypatch.setattr(Meter, "spend", lambda meter, rows: asked.append(rows) or spend(meter, rows))
    window = pr.Window.around(X) if features == 2 else pr.Window.pca(X)
    grid = pr.evaluate_grid(estimator, window, resolution=(401, 333))
    assert 0 < sum(asked) < 6000
    expected = estimator.predict(window.embed(pixels(grid)))
    assert (np.array(grid.classes)[grid.values.flatten()] == expected).all()


@pytest.mark.usefixtures("cells_are_quick")
@pytest.mark.parametrize("sign", [1, -1])
def test_pixels_right_on_a_trees_thresholds(sign):
    X = np.random.default_rng(0).integers(0, 300, (400, 2))
    forest = RandomForestClassifier(5, random_state=0).fit(X, (X // 70).sum(axis=1) % 3)
    window = pr.Window(sorted([0, sign * 256]), (-0.5, 255.5), origin=[0, 0], basis=[[sign, 0], [0, 1]])
    for model in (forest, forest.estimators_[0], HistGradientBoostingClassifier(max_iter=5).fit(X, forest.predict(X))):
        grid = pr.evaluate_grid(model, window, resolution=256)
        assert (grid.values.flatten().numpy() == model.predict(window.embed(pixels(grid)))).all()


@on_every_device
@pytest.mark.parametrize("response", ["winner", "boundary"])
@pytest.mark.parametrize("seconds", [np.inf, 0], ids=["cells", "given up"])
def test_a_relu_network_gives_its_own_labels_by_either_route(device, response, seconds, monkeypatch):
    monkeypatch.setattr(piecewise, "SHORT_SECONDS", seconds)
    monkeypatch.setattr(piecewise, "PIXEL_SECONDS", 0)
    monkeypatch.setattr(DenseSource, "estimated_seconds", lambda _: seconds)
    monkeypatch.setattr(networks, "WORTH_BOUNDING", 100)
    network, asked = centred_network(24, 3), []
    network.register_forward_hook(lambda _, inputs, __: asked.append(len(inputs[0])))
    grid = pr.evaluate_grid(network, SQUARE, resolution=(500, 420), response=response, device=device)
    assert sum(asked) < 6000 if seconds else sum(asked) >= 500 * 420
    scores = network(torch.tensor(pixels(grid))).detach().view(420, 500, -1)
    assert (grid.values.cpu().numpy() == dense(response, scores)).all()


def curved_module(*ending):
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(2, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(), nn.Linear(16, 4), *ending
    ).double()


@on_every_device
@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("ending", [(), (nn.Softmax(1),), (nn.LogSoftmax(-1),)])
def test_modules_are_evaluated_and_left_as_found(device, response, ending):
    module = curved_module(*ending)
    module[3].eval()
    grid = pr.evaluate_grid(module, ((-4, 4), (-3, 3)), resolution=(70, 50), response=response, device=device)
    assert [layer.training for layer in module[:5]] == [True, True, True, False, True]
    assert not module[1].running_mean.any()
    assert module[0].weight.device.type == "cpu"
    scores = module[:5].eval()(torch.tensor(pixels(grid))).detach().view(50, 70, 4)
    np.testing.assert_allclose(grid.values.cpu().numpy(), dense(response, scores), atol=1e-12)


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("kind", ["pair", "linear", "affine", "curved", "function"])
def test_global_settings_change_nothing(response, kind):
    weight, bias = from_sites(np.random.default_rng(0).random((60, 2)))
    models = {"pair": (weight, bias), "linear": nn.Linear(2, 9), "curved": curved_module(nn.Softmax(1)).float()}
    models |= {"affine": nn.Sequential(nn.Linear(2, 64), nn.Linear(64, 9)), "function": lambda X: X @ weight.T + bias}
    expected = pr.evaluate_grid(models[kind], UNIT, resolution=200, response=response).values
    with torch.device("meta"), torch.autocast("cpu"), torch.inference_mode():
        found = pr.evaluate_grid(models[kind], UNIT, resolution=200, response=response).values
    assert found.equal(expected)


def test_reduced_matmul_precision_keeps_an_affine_module_exact():
    module = nn.Sequential(nn.Linear(2, 256), nn.Linear(256, 256), nn.Linear(256, 9))
    expected = pr.evaluate_grid(module, SQUARE).values
    torch.set_float32_matmul_precision("medium")
    try:
        assert pr.evaluate_grid(module, SQUARE).values.equal(expected)
        assert pr.decision_regions(module, SQUARE).exact
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(max_iter=999), SGDClassifier(loss="modified_huber", random_state=0), KNeighborsClassifier(4)],
)
def test_estimators_give_their_own_answers(estimator, classes):
    X, y = blobs(classes, 2)
    estimator.fit(X, y)
    grids = {name: pr.evaluate_grid(estimator, pr.Window.around(X), resolution=30, response=name) for name in RESPONSES}
    points, winners = pixels(grids["winner"]), grids["winner"].values.flatten()
    chances = estimator.predict_proba(points)
    assert (np.array(grids["winner"].classes)[winners] == estimator.predict(points)).all()
    np.testing.assert_allclose(grids["probabilities"].values.flatten(0, 1).numpy(), chances, atol=1e-12)
    np.testing.assert_allclose(grids["confidence"].values.flatten().numpy(), chances[range(900), winners], atol=1e-12)
    assert grids["scores"].values.shape == (30, 30, classes)
    assert (grids["margin"].values >= 0).all()


def test_labels_that_turn_up_late_are_sorted_in():
    grid = pr.evaluate_grid(lambda X: 1000 - np.floor(X[:, 1]), ((0, 1), (0, 300)), resolution=(200, 300))
    assert grid.classes == tuple(range(701, 1001))
    assert grid.values[:, 7].tolist() == list(range(299, -1, -1))


def test_only_long_work_shows_progress(capsys, monkeypatch):
    pr.evaluate_grid(curved_module(), UNIT, resolution=100)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    pr.evaluate_grid(curved_module(), UNIT, resolution=400)
    assert "Grid" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (stripes(3), {"device": "cuda:99"}, "'cuda:99' is not available"),
        (stripes(3), {"device": "abacus"}, "must name a torch device"),
        (stripes(3), {"resolution": 0}, "at least 1"),
        (stripes(3), {"resolution": 2.5}, "whole number"),
        (stripes(3), {"resolution": 200_000}, "past the limit"),
        (stripes(5000), {"resolution": 1000, "response": "scores"}, "past the limit"),
        (stripes(3), {"response": "odds"}, "must be one of"),
        (lambda X: X[:, 0] > 0.5, {"response": "margin"}, "only labels"),
        (lambda X: np.where(X < 0.999, X, np.nan), {"resolution": 1000}, "NaN"),
        (LinearSVC().fit(*blobs(3, 2)), {"response": "confidence"}, "no predict_proba"),
        (SVC(decision_function_shape="ovo").fit(*blobs(3, 2)), {"response": "scores"}, "pairs of classes"),
    ],
)
def test_bad_input(model, options, message):
    with pytest.raises(ValueError, match=message):
        pr.evaluate_grid(model, UNIT, **options)

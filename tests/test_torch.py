import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import polyregions as pr
from polyregions.readers.torch import operations

from .data import disagreement
from .heads import SQUARE
from .modules import Forward, linear, predictor, trained_norm
from .partition import areas

torch.manual_seed(0)
W, B = torch.randn(5, 2, dtype=torch.float64), torch.randn(5, dtype=torch.float64) / 4


def in_place(x, first, second):
    hidden = first(x)
    alias, earlier = hidden, hidden.clone()
    hidden += 1
    hidden.mul_(2).sub_(earlier, alpha=0.5)
    return second(alias)


def assigned(x, layer):
    scores = x.new_ones(len(x), 5) / 4
    scores[:, 1:4] = layer(x)[:, :3]
    scores[:, 2] = 0.1
    return scores


def through_views(x, layer):
    scores, extra = layer(x), torch.ones(len(x), 5, dtype=x.dtype) / 4
    scores[:, 0].mul_(3)
    scores[:, 1:3] += scores[:, 3:]
    scores.data.sub_(0.2 * x[:, :1].expand_as(scores))
    extra[:, 2].copy_(x[:, 1])
    return scores - extra


def hooked():
    layer = nn.Linear(2, 5)
    layer.register_forward_hook(lambda module, inputs, output: -output)
    return layer


AFFINE = {
    "nested": nn.Sequential(nn.Sequential(nn.Linear(2, 8), nn.Dropout()), nn.Identity(), nn.Linear(8, 5)),
    "softmax": Forward(lambda x, layer, end: end(layer(x)), nn.Linear(2, 5), nn.Softmax(dim=1)),
    "log softmax": Forward(lambda x, layer: F.log_softmax(layer(x), -1).squeeze(), nn.Linear(2, 5)),
    "sigmoids": nn.Sequential(nn.Linear(2, 5), nn.Sigmoid()),
    "batch norm": nn.Sequential(trained_norm(nn.BatchNorm1d, 2), nn.Linear(2, 5)),
    "by hand": Forward(lambda x: (W.to(x) @ ((1 - x) / 2).T).T + B.to(x)),
    "einsum": Forward(lambda x: torch.einsum("nd,kd->nk", x, W.to(x)) - 0.1 * B.to(x)),
    "addmm": Forward(lambda x: torch.addmm(B.to(x), x, W.to(x).t())),
    "columns": Forward(lambda x: torch.stack([x[:, 0] - 0.2, torch.zeros_like(x[:, 0]) + 0.1, -x.sum(1)], 1)),
    "split": Forward(lambda x, layer: torch.cat(layer(x).chunk(2, dim=1)[::-1], 1), nn.Linear(2, 6)),
    "masked": Forward(lambda x, layer: layer(x).masked_fill(torch.arange(5) == 1, -torch.inf), nn.Linear(2, 5)),
    "in place": Forward(in_place, nn.Linear(2, 8), nn.Linear(8, 5)),
    "assigned": Forward(assigned, nn.Linear(2, 5)),
    "through views": Forward(through_views, nn.Linear(2, 5)),
    "hooked": hooked(),
    "weight norm": nn.utils.parametrizations.weight_norm(nn.Linear(2, 5)),
    "unused curve": Forward(lambda x, layer: (x.tanh(), layer(x))[1], nn.Linear(2, 5)),
}


@pytest.mark.parametrize("name", AFFINE)
def test_affine_modules(name):
    regions = pr.decision_regions(AFFINE[name], ((-3, 3), (-3, 3)), exact=True)
    assert len(regions) > 1
    assert disagreement(regions, predictor(AFFINE[name])) == 0


def test_images_through_convolutions():
    torch.manual_seed(1)
    module = nn.Sequential(
        nn.ConstantPad2d(1, 0.7), nn.Conv2d(2, 4, 3, stride=2), trained_norm(nn.BatchNorm2d, 4),
        nn.ConvTranspose2d(4, 3, 2), nn.ReflectionPad2d(1), nn.AvgPool2d(2), nn.Dropout2d(),
        nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 6),
    )  # fmt: skip
    images = 30 * torch.randn(3, 2, 8, 8)
    regions, predict = pr.decision_regions(module, pr.Window.through(*images), exact=True), predictor(module)
    assert len(regions) > 1
    assert disagreement(regions, predict) == 0
    nearest, inputs = pr.nearest_boundary(module, images), images.double().numpy()
    assert (predict(inputs + 1.0001 * (nearest.point - inputs)) == nearest.label).all()
    assert (predict(inputs + 0.9999 * (nearest.point - inputs)) == predict(inputs)).all()


TWO_COLUMNS, ONE_COLUMN = linear([[0, 0], [1, 0]], [0, -0.25]), linear([[1, 0]], [-0.25])


@pytest.mark.parametrize(
    "module",
    [
        TWO_COLUMNS,
        ONE_COLUMN,
        nn.Sequential(nn.Dropout(0.5), TWO_COLUMNS),
        nn.Sequential(nn.BatchNorm1d(2, eps=1e-12), TWO_COLUMNS),
        nn.Sequential(ONE_COLUMN, nn.Sigmoid()),
        nn.Sequential(ONE_COLUMN, nn.LogSigmoid()),
        nn.Sequential(linear([[4000, 0]], [-1000.0]), nn.Sigmoid(), nn.Flatten(0)),
        nn.Sequential(linear([[0.25, 0]], [-0.0625]), nn.Identity()).half(),
        nn.Sequential(linear([[1, 0]], [-0.25]), nn.Sigmoid()).bfloat16(),
        Forward(lambda x, layer: layer(x.float()).squeeze(-1), ONE_COLUMN),
        Forward(lambda x: x.sub_(0.25)[:, 0]),
    ],
)
def test_module_is_left_as_found(module):
    before = {name: value.clone() for name, value in module.state_dict().items()}
    assert areas(pr.decision_regions(module, SQUARE, exact=True)) == pytest.approx([2.5, 1.5])
    assert all(layer.training for layer in module.modules())
    assert all(parameter.grad is None and parameter.requires_grad for parameter in module.parameters())
    torch.testing.assert_close(dict(module.state_dict()), before, rtol=0, atol=0)


def test_buffers_that_forward_changes_are_put_back():
    module = Forward(lambda x, layer: (layer.calls.add_(1), layer(x))[1], linear([[1, 0]], [-0.25]))
    module.layers[0].register_buffer("calls", torch.zeros(1))
    assert areas(pr.decision_regions(module, SQUARE)) == [2.5, 1.5]
    assert module.layers[0].calls == 0


def test_threshold_is_in_the_outputs_own_units():
    squashed = nn.Sequential(ONE_COLUMN, nn.Sigmoid())
    assert areas(pr.decision_regions(ONE_COLUMN, SQUARE, threshold=0.5)) == [3.5, 0.5]
    assert areas(pr.decision_regions(squashed, SQUARE, threshold=1 / (1 + np.exp(-0.5)))) == pytest.approx([3.5, 0.5])
    with pytest.raises(ValueError, match="never crosses"):
        pr.decision_regions(squashed, SQUARE, threshold=2)


def test_large_weights_are_converted_in_pieces(monkeypatch):
    module = nn.Sequential(nn.Linear(2, 600), nn.Linear(600, 500))
    expected = areas(pr.decision_regions(module, SQUARE))
    monkeypatch.setattr(operations, "LARGE", 0)
    assert areas(pr.decision_regions(module, SQUARE, exact=True)) == pytest.approx(expected)


def scripted_kink(x):
    return 5 * torch.relu(x - 0.9)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_kink_that_cannot_be_seen_is_caught_by_the_check():
    hidden = torch.jit.script(scripted_kink)
    assert not pr.decision_regions(Forward(lambda x: x + hidden(x)), SQUARE).exact


def test_an_average_of_probabilities_asks_for_a_threshold():
    with pytest.raises(ValueError, match="threshold="):
        pr.decision_regions(Forward(lambda x: (5 * x).sigmoid() @ torch.tensor([0.5, 0.5])), SQUARE)


@pytest.mark.parametrize(
    ("module", "culprit"),
    [
        (nn.Sequential(nn.Linear(2, 4), nn.Sequential(nn.GELU()), nn.Linear(4, 3)), "GELU '1.0'"),
        (nn.Sequential(nn.Linear(2, 4), nn.Sigmoid(), nn.Linear(4, 3)), "Sigmoid"),
        (nn.Sequential(nn.Linear(2, 4), nn.LayerNorm(4), nn.Linear(4, 3)), "LayerNorm"),
        (Forward(lambda x: x * x), "multiplies"),
        (Forward(lambda x: x / (3 + x)), "div"),
        (Forward(lambda x: x.to(torch.int64).float()), "int64"),
        (Forward(lambda x: x if x.sum() > -99 else -x), "bool"),
        (Forward(lambda x: x + torch.from_numpy(x.numpy() ** 3)), "numpy"),
        (Forward(lambda x: x + torch.from_dlpack(torch.utils.dlpack.to_dlpack(x)).square()), "cannot be seen"),
        (Forward(lambda x: (x[:, 0].tanh_(), x)[1]), "tanh"),
    ],
)
def test_what_is_not_exact_is_named(module, culprit):
    with pytest.raises(pr.NotExactError, match=culprit):
        pr.decision_regions(module, SQUARE, exact=True)


@pytest.mark.parametrize("exact", [None, True, False])
@pytest.mark.parametrize(
    "module",
    [
        nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3, track_running_stats=False)),
        Forward(lambda x, layer: F.dropout(layer(x)), nn.Linear(2, 3)),
        Forward(lambda x: x - x.mean(0)),
        nn.Sequential(nn.Linear(2, 3), nn.Softmax(dim=0)),
    ],
)
def test_not_a_function_of_one_point(module, exact):
    with pytest.raises(ValueError, match="not a function of one point"):
        pr.decision_regions(module, SQUARE, exact=exact)


def test_the_models_own_exception_passes_through():
    with pytest.raises(ZeroDivisionError):
        pr.decision_regions(Forward(lambda x: 1 / 0), SQUARE)

"""Heads that only rescale all scores by one positive number, or keep their order in another way."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import polyregions as pr

from .data import disagreement
from .modules import Forward, predictor

WINDOW = ((-9, 9), (-9, 9))
ROWS = torch.randn(6, 8, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def rows(h):
    return ROWS.to(h)


def by_hand_rms(h):
    wide = h.to(torch.float64)
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).type_as(h) * rows(h)[0]


HEADS = {
    "cosine": lambda h: 16 * F.linear(F.normalize(h), F.normalize(rows(h))),
    "cosine by hand": lambda h: (h / h.norm(dim=1, keepdim=True).clamp(min=1e-9)) @ rows(h).T / 0.07,
    "expanded norm": lambda h: h.div(torch.norm(h, p=2, dim=1).unsqueeze(1).expand_as(h) + 1e-5) @ rows(h).T,
    "divided late": lambda h: (h @ rows(h).T) / (h * h).sum(1, keepdim=True).sqrt() / rows(h).norm(dim=1),
    "negative gain": lambda h: -2 * F.normalize(h, dim=-1) @ rows(h).T,
    "cosine_similarity": lambda h: F.cosine_similarity(h[:, None], rows(h)[None], dim=2).softmax(1),
    "rms": lambda h: F.linear(F.rms_norm(h, (8,), rows(h)[0]), rows(h)),
    "rms by hand": lambda h: by_hand_rms(h) @ rows(h).T,
    "layer norm and relu": lambda h: F.layer_norm(h, (8,), rows(h)[1]).relu() @ rows(h).T,
    "masked": lambda h: (F.normalize(h) @ rows(h).T).masked_fill(torch.arange(6) == 2, -torch.inf),
    "prototypes": lambda h: -torch.cdist(h, rows(h) / 4),
    "squared prototypes": lambda h: (torch.cdist(h[None], rows(h)[None] / 4)[0] ** 2 / -3).log_softmax(1),
    "unit prototypes": lambda h: -torch.cdist(F.normalize(h), F.normalize(rows(h))),
    "softmin": lambda h: F.softmin(torch.cdist(h, rows(h) / 4), 1),
    "transposed": lambda h: -torch.cdist(rows(h) / 4, h).T,
    "farthest prototype": lambda h: torch.cdist(h, rows(h) / 4),
}


def behind(head, *activation):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 8), *activation, nn.Linear(8, 8), Forward(head))


@pytest.mark.parametrize("activation", [[], [nn.ReLU()]], ids=["linear", "relu"])
@pytest.mark.parametrize("name", HEADS)
def test_exact(name, activation):
    module = behind(HEADS[name], *activation)
    regions = pr.decision_regions(module, WINDOW, exact=True)
    assert len(regions) > 1
    assert disagreement(regions, predictor(module)) == 0

    grid = pr.evaluate_grid(module, WINDOW, resolution=5, response="probabilities")
    scores = module(torch.cartesian_prod(grid.y, grid.x).flip(1).float()).detach()
    expected = scores if name in ("cosine_similarity", "softmin") else scores.softmax(1)
    np.testing.assert_allclose(grid.values.flatten(0, 1), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("head", "culprit"),
    [
        (lambda h: F.linear(F.normalize(h), rows(h), rows(h)[:, 0]), "a constant is added"),
        (lambda h: (F.normalize(h) @ rows(h).T).clamp(max=0.5), "a constant is added"),
        (lambda h: (F.normalize(h) + h) @ rows(h).T, "normalize"),
        (lambda h: (F.normalize(h) + F.normalize(h + 1)) @ rows(h).T, "normalize"),
        (lambda h: F.normalize(h.view(-1, 2, 4), dim=2).flatten(1) @ rows(h).T, "normalize"),
        (lambda h: h / (h.norm(dim=1, keepdim=True) - 1), "norm"),
        (lambda h: F.layer_norm(h, (8,), None, rows(h)[0]), "layer_norm"),
        (lambda h: -torch.cdist(F.normalize(h), rows(h)), "cdist"),
        (lambda h: -torch.cdist(h, rows(h), p=1), "cdist"),
        (lambda h: -torch.cdist(h, rows(h) / 4) * rows(h)[:, 0].abs(), "cdist"),
        (lambda h: (torch.cdist(h, rows(h) / 4) - 1) ** 2, "cdist"),
    ],
)
def test_what_changes_the_order_is_named(head, culprit):
    with pytest.raises(pr.NotExactError, match=culprit):
        pr.decision_regions(behind(head), WINDOW, exact=True)


def test_a_threshold_on_rescaled_scores_is_curved():
    module = behind(lambda h: 4 * F.normalize(h) @ rows(h)[:2].T)
    assert pr.decision_regions(module, WINDOW, threshold=0.5).exact
    regions = pr.decision_regions(module, WINDOW, threshold=0.8, resolution=40)
    assert not regions.exact
    assert disagreement(regions, lambda inputs: module(torch.tensor(inputs).float()).softmax(1)[:, 1] > 0.8) < 1e-3


def test_distances_and_a_predict_of_the_nearest_prototype():
    module = behind(lambda h: torch.cdist(h, rows(h) / 4))
    module.predict = lambda x: module(x).argmin(1)
    X = np.random.default_rng(0).normal(size=(20, 2))
    nearest = pr.nearest_boundary(module, X)
    assert (module.predict(torch.tensor(X + 1.001 * (nearest.point - X)).float()).numpy() == nearest.label).all()

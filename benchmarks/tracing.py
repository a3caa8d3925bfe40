"""Traced regions, beside labelling a 2048 x 2048 grid, and by budget beside a grid of as many points."""

import math
import time

import numpy as np
import torch
from sklearn.datasets import make_blobs, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import polyregions as pr

from .baselines import centred_network
from .timing import duration, ratio, row, table

SIDE = 2048
BUDGETS = (100, 300, 1000, 2000, 10_000, 30_000, 100_000)


class Metered:
    """Counts a model's evaluations and seconds."""

    def __init__(self, function):
        self.function, self.evaluations, self.seconds = function, 0, 0.0

    def __call__(self, points):
        start = time.perf_counter()
        labels = self.function(points)
        self.evaluations += len(points)
        self.seconds += time.perf_counter() - start
        return labels


def models():
    blobs = make_blobs(600, centers=6, cluster_std=2.0, random_state=7)
    crowd = make_blobs(3000, centers=6, cluster_std=1.5, random_state=3)
    moons = make_moons(400, noise=0.3, random_state=1)
    for name, estimator, (X, y) in [
        ("RBF SVC", SVC(gamma=0.3), blobs),
        ("GaussianNB", GaussianNB(), blobs),
        ("5 nearest neighbours", KNeighborsClassifier(5), blobs),
        ("15 nearest neighbours", KNeighborsClassifier(15), blobs),
        ("5 nearest neighbours, two moons", KNeighborsClassifier(5), moons),
        ("15 nearest neighbours, 3,000 points", KNeighborsClassifier(15), crowd),
        ("random forest", RandomForestClassifier(50, random_state=0), blobs),
    ]:
        yield name, estimator.fit(X, y).predict, pr.Window.around(X)
    network = torch.nn.Sequential(
        *(layer if hasattr(layer, "bias") else torch.nn.Tanh() for layer in centred_network(32, 3))
    )
    network.requires_grad_(False)[-1].bias -= network(6 * torch.rand(999, 2, dtype=torch.float64) - 3).mean(0)
    yield "tanh network", lambda X: network(torch.tensor(X)).argmax(1).numpy(), pr.Window((-3, 3), (-3, 3))


def mislabelled(predict, regions, count, side=SIDE):
    """The shares of random points that the regions and the grid get wrong. The grid answers with its pixel's centre."""
    low, high = np.transpose([regions.window.xlim, regions.window.ylim])
    shares = np.random.default_rng(0).random((count, 2))
    points, centres = low + shares * (high - low), low + (np.floor(shares * side) + 0.5) / side * (high - low)
    truth = predict(points)
    return np.mean(regions.label_at(points) != truth), np.mean(predict(centres) != truth)


def by_budget(count):
    table("Mislabelled by budget: traced / a grid of as many points", "model", *(f"{cap:,}" for cap in BUDGETS))
    disc = "disc", lambda X: np.hypot(*(X - [0.1, 0.2]).T) < 0.6, pr.Window((-1, 1), (-1, 1))
    for name, predict, window in [disc, *models()]:
        errors = (
            mislabelled(
                predict, pr.decision_regions(Metered(predict), window, max_evaluations=cap), count, math.isqrt(cap)
            )
            for cap in BUDGETS
        )
        row(name, *(f"{ours:.3%} / {grid:.2%}" for ours, grid in errors))


def main(options):
    columns = (
        "mislabelled",
        "grid's",
        "ratio (target 2×)",
        "evaluations",
        "fewer (target 40×)",
        "own time (target 100 ms)",
    )
    table("Traced regions", "model", *columns)
    for name, predict, window in models():
        own = np.inf
        for _ in range(4):
            metered, start = Metered(predict), time.perf_counter()
            regions = pr.decision_regions(metered, window)
            assert len(regions.polygons)
            own = min(own, time.perf_counter() - start - metered.seconds)
        count = 200_000 if options.quick else 1_000_000
        ours, grid = mislabelled(predict, regions, count)
        better = ratio(grid / ours, 2) if ours else f"over {grid * count:,.0f}×"
        row(
            name,
            f"{ours:.4%}",
            f"{grid:.4%}",
            better,
            f"{metered.evaluations:,}",
            ratio(SIDE**2 / metered.evaluations, 40),
            duration(own),
        )
    by_budget(20_000 if options.quick else 200_000)

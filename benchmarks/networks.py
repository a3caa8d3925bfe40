"""Exact regions of piecewise-linear models, beside labelling a 512 x 512 grid."""

import copy
from functools import partial

import numpy as np
import torch
from sklearn.datasets import load_digits, make_blobs, make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import polyregions as pr

from .baselines import centred_network, network_labels, pixel_centres
from .inputs import spanning_rows
from .models import polygons
from .timing import best_times, duration, peak_megabytes, ratio, row, table

SQUARE = ((-1, 1), (-1, 1))


def trained(network, X, y, steps):
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(X), y).backward()
        optimiser.step()
    return network


def spiral_network(width, depth):
    radius, y = torch.linspace(0.05, 1, 600), torch.arange(600) % 10
    angle = 4 * radius + y * torch.pi / 5
    return trained(
        centred_network(width, depth).float(), radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1), y, 300
    )


def digits_cnn():
    X, y = load_digits(return_X_y=True)
    images = torch.tensor(X / 16, dtype=torch.float32).view(-1, 1, 8, 8)
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(),
        nn.Flatten(), nn.Linear(256, 10),
    )  # fmt: skip
    return trained(network, images, torch.tensor(y), 60), pr.Window.through(*images[:3])


class OnPlane(nn.Module):
    def __init__(self, network, window):
        super().__init__()
        self.network, self.shape = network, window.origin.shape
        self.rows = torch.tensor(spanning_rows(window), dtype=torch.float32)

    def forward(self, points):
        return self.network(torch.addmm(self.rows[2], points, self.rows[:2]).view(-1, *self.shape))


def network_row(name, network, window=None, target=None):
    single = copy.deepcopy(network).float()
    grid = partial(network_labels, single, SQUARE, 512)
    if window:
        grid = partial(network_labels, OnPlane(single, window), (window.xlim, window.ylim), 512)
    window = window or pr.Window(*SQUARE)
    points = pixel_centres((window.xlim, window.ylim), 512, torch.zeros(1, dtype=torch.float64))
    assert np.mean(pr.decision_regions(network, window).label_at(points) != grid().flatten().numpy()) < 1e-4
    ours, labelling = best_times(partial(polygons, network, window), grid)
    cells = len(pr.linear_cells(network, window))
    row(name, f"{cells:,}", duration(ours), ratio(labelling / ours, target), f"{target}×" if target else "")


def on_threads(count, model, window):
    torch.set_num_threads(count)
    polygons(model, window)
    torch.set_num_threads(1)


def main(options):
    table("ReLU networks", "network", "cells", "time", "512² grid / ours", "target")
    for width, depth in ((64, 3), (128, 4), (256, 4)):
        for seed in (0,) if options.quick else (0, 11):
            network_row(f"{width}×{depth}, seed {seed}", centred_network(width, depth, seed), target=4)
    network_row("64×3, trained on spirals", spiral_network(64, 3))
    network_row("128×4, trained on spirals", spiral_network(128, 4))
    network_row("CNN, trained on digits", *digits_cnn())

    table("Two threads", "model", "one thread", "two", "gain", "target")
    X, y = make_blobs(3000, centers=6, cluster_std=2.5, random_state=1)
    wide = make_classification(5000, 20, n_informative=8, n_classes=3, random_state=1)
    for name, model, window in [
        *((f"{width}×4 network", centred_network(width, 4, 5), SQUARE) for width in (128, 256, 512)),
        ("forest, 3,000 points in six blobs", RandomForestClassifier(random_state=0).fit(X, y), pr.Window.around(X)),
        ("extra trees, principal plane of 20", ExtraTreesClassifier(random_state=0).fit(*wide), pr.Window.pca(wide[0])),
    ]:
        one, two = best_times(*(partial(on_threads, count, model, window) for count in (1, 2)))
        row(name, duration(one), duration(two), ratio(one / two, 1.6), "1.6×")

    table("Votes, trees and nearest neighbours", "model", "time", "`predict` at 512² / ours")
    for name, estimator, count, classes, *target in [
        ("linear SVC, 10 classes", SVC(kernel="linear"), 500, 10),
        ("linear SVC, 40 classes", SVC(kernel="linear"), 400, 40),
        ("tree, 1,000 points", DecisionTreeClassifier(random_state=0), 1000, 10),
        ("tree, 100,000 points", DecisionTreeClassifier(random_state=0), 100_000, 10, 2),
        ("1 nearest neighbour, 100,000 points", KNeighborsClassifier(1), 100_000, 10),
    ]:
        X, y = make_blobs(count, centers=classes, random_state=0)
        window = pr.Window.around(X)
        points = pixel_centres((window.xlim, window.ylim), 512, torch.tensor(X)).numpy()
        ours, grid = best_times(
            partial(polygons, estimator.fit(X, y), window), partial(estimator.predict, points), budget=0.5
        )
        row(name, duration(ours), ratio(grid / ours, *target))

    if not options.quick:
        table("Memory of the whole process, 512×4", "job", "peak", "target")
        for job in ("decision_regions", "linear_cells"):
            peak, _ = peak_megabytes(
                "from benchmarks.networks import *", f"pr.{job}(centred_network(512, 4), SQUARE).polygons"
            )
            row(f"`{job}`", f"{peak:,.0f} MB", "2,000 MB")

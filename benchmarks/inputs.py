"""Heads to time, each as (weight, bias, window)."""

from pathlib import Path

import numpy as np

from .baselines import crowded_head

UNIT = ((0.0, 1.0), (0.0, 1.0))


def from_sites(sites):
    return 2 * sites, -(sites**2).sum(axis=1), UNIT


def even(classes):
    return *crowded_head(classes, seed=1), UNIT


def clustered(classes):
    rng = np.random.default_rng(2)
    return from_sites(rng.uniform(0.1, 0.9, (5, 2))[rng.integers(5, size=classes)] + rng.normal(0, 2e-3, (classes, 2)))


def lattice(classes):
    steps = (np.arange(round(classes**0.5)) + 0.5) / round(classes**0.5)
    return from_sites(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))


def ring(classes):
    angles = 2 * np.pi * np.arange(classes) / classes
    return from_sites(0.5 + 0.4 * np.c_[np.cos(angles), np.sin(angles)])


def presorted(classes):
    weight, bias, window = even(classes)
    order = np.argsort(weight[:, 0])
    return weight[order], bias[order], window


def few_winners(folder=None):
    """Large heads of which few classes win: random ones, and any .npz with weight, bias, xlim and ylim in a folder."""
    for classes in (1000, 50_257):
        rows = np.random.default_rng(classes).normal(size=(classes, 3))
        yield "Gaussian", (rows[:, :2].copy(), rows[:, 2].copy(), ((-3.0, 3.0), (-3.0, 3.0)))
    for path in sorted(Path(folder).glob("*.npz")) if folder else ():
        head = np.load(path)
        yield path.stem, (head["weight"], head["bias"], (tuple(head["xlim"]), tuple(head["ylim"])))


def spanning_rows(window):
    """The input at (x, y), flattened, is (x, y, 1) times these."""
    return np.vstack([window.basis.reshape(2, -1), window.origin.ravel()])

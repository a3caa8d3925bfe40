"""Data sets and checks for fitted models."""

import numpy as np
import pandas as pd

from .partition import check_partition, random_points


def blobs(classes, features, seed=0, count=400):
    """Unbalanced, overlapping, off-centre and of mixed scales, so that priors and offsets matter."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, count, p=np.arange(1, classes + 1) ** 1.5 / (np.arange(1, classes + 1) ** 1.5).sum())
    X = 2 * rng.normal(size=(classes, features))[y] + rng.normal(size=(count, features)) + 10
    return X * rng.uniform(0.5, 3, features), np.array(list("qwertyuiop"))[y]


def customers(count=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 80, count), "city": rng.choice(["Oslo", "Lima", "Lima"], count)})
    frame = frame.assign(income=rng.normal(5e4, 2e4, count), member=rng.random(count) < 0.3)
    worth = frame.age / 30 + frame.income / 3e4 + (frame.city == "Oslo") + rng.normal(0, 0.3, count)
    return frame, np.array(["low", "mid", "top"])[np.digitize(worth, [3, 4.2])]


def disagreement(regions, predict, count=3000):
    """The share of random points at which the regions differ from the model."""
    points = random_points(check_partition(regions).window, count)
    return np.mean(regions.label_at(points) != np.asarray(predict(regions.window.embed(points))))

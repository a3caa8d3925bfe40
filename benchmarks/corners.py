"""Every public function and method, through each kind of model, at a usual size and at ten times that."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import polyregions as pr

from .inputs import UNIT, even
from .pictures import saved
from .timing import best_times, duration, resident_megabytes, row, table


def measured(job):
    """The time, and the memory if that is worth a mention."""
    job()  # may load a compiled kernel
    before = resident_megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    seconds = best_times(job, budget=0.15)[0]
    extra = resident_megabytes("VmHWM") - before
    return duration(seconds) + (f", {extra:,.0f} MB" if extra > 100 else "")


def data(count, features=10):
    rng = np.random.default_rng(8)
    y = rng.integers(6, size=count)
    return 2 * rng.normal(size=(6, features))[y] + rng.normal(size=(count, features)), y


def models():
    X, y = data(600)
    frame, linear = pd.DataFrame(X).add_prefix("f"), LogisticRegression().fit(X, y)
    torch.manual_seed(0)
    yield "pair", (linear.coef_, linear.intercept_), True
    yield "pipeline on a frame", make_pipeline(StandardScaler(), LogisticRegression()).fit(frame, y), True
    yield "k-means", KMeans(30, random_state=0).fit(X), True
    yield "affine module", nn.Sequential(nn.Linear(10, 6), nn.Softmax(1)), True
    yield (
        "ReLU module",
        nn.Sequential(nn.Linear(10, 48), nn.ReLU(), nn.Linear(48, 48), nn.ReLU(), nn.Linear(48, 6)),
        False,
    )
    yield "tanh module", nn.Sequential(nn.Linear(10, 48), nn.Tanh(), nn.Linear(48, 6)), False
    yield "linear SVC", SVC(kernel="linear").fit(X, y), False
    yield "tree", DecisionTreeClassifier(random_state=0).fit(X, y), False
    yield "GaussianNB", GaussianNB().fit(X, y), False
    yield "function", lambda inputs: np.sin(inputs[:, :6]), False


def by_model():
    columns = "`decision_regions`", "`plot_regions`, 2,000 points", "20,000", "`evaluate_grid`, 300²", "950²"
    table("Each kind of model, with ten features", "model", *columns, "`nearest_boundary`, 20,000", "200,000")
    for name, model, is_linear in models():
        X, y = data(200_000)
        X = pd.DataFrame(X).add_prefix("f") if "frame" in name else X
        window = pr.Window.pca(X[:2000])
        jobs = [lambda model=model, window=window: pr.decision_regions(model, window).polygons]
        jobs += [partial(saved, partial(pr.plot_regions, model, X[:count], y[:count])) for count in (2000, 20_000)]
        jobs += [partial(pr.evaluate_grid, model, window, resolution=side) for side in (300, 950)]
        jobs += [partial(pr.nearest_boundary, model, X[:count]) for count in (20_000, 200_000) if is_linear]
        row(name, *map(measured, jobs), *[""] * (7 - len(jobs)))


def jobs_of_size(count):
    *head, _ = even(count)
    regions, points = pr.decision_regions(head, UNIT), np.random.default_rng(0).random((10 * count, 2))
    X, few = data(count, 50)[0], even(count // 100)[:2]
    window, lines = pr.Window.pca(X), pr.pairwise_lines(head)
    angles = np.arange(count) * (2 * np.pi / count)
    hub = np.vstack([[0, 0], np.c_[np.cos(angles), np.sin(angles)]]), np.append(0, np.full(count, -0.5))

    def fresh(use):
        return lambda: use(pickle.loads(pickle.dumps(regions)))

    def grid(response, side):
        return partial(pr.evaluate_grid, few, UNIT, resolution=side, response=response)

    winners = grid("winner", int((200 * count) ** 0.5))()
    return {
        "`decision_regions` with text labels": partial(
            pr.decision_regions, head, UNIT, labels=[f"c{k}" for k in range(count)]
        ),
        "pickling `Regions`": fresh(len),
        "`Regions.items()`": fresh(lambda regions: list(regions.items())),
        "`Regions.boundaries.items()`": fresh(lambda regions: list(regions.boundaries.items())),
        "`list(Regions.junctions)`": fresh(lambda regions: list(regions.junctions)),
        "`Regions.__geo_interface__`": lambda: regions.__geo_interface__,
        "`repr(Regions)`": fresh(repr),
        "`Regions.label_at`, 10n points": fresh(lambda regions: regions.label_at(points)),
        "`Regions.nearest_boundary`, 10n points": fresh(lambda regions: regions.nearest_boundary(points)),
        "`clip_lines`, one class beside all": partial(
            pr.clip_lines, pr.pairwise_lines(hub), pr.decision_regions(hub, ((-1, 1), (-1, 1)))
        ),
        "`nearest_boundary`, 1,000 points": partial(pr.nearest_boundary, head, points[:1000]),
        "`cyclic_lines`": partial(pr.cyclic_lines, head),
        "`pairwise_lines`, n look-ups": lambda: [lines[0, k] for k in range(1, count)],
        "`clip_lines` of all pairs": partial(pr.clip_lines, lines, regions),
        "`check_shortcut`, printed": lambda: str(pr.check_shortcut(head, UNIT)),
        "`Window.around`, n × 50": partial(pr.Window.around, X),
        "`Window.pca`, n × 50": partial(pr.Window.pca, X),
        "`Window.through`, 10n features": partial(pr.Window.through, *X.reshape(5, -1)[:3]),
        "`Window.project`, n × 50": partial(window.project, X),
        "`Window.embed`, n × 50": partial(window.embed, points[:count]),
        "margin grid, 512², n/100 classes": grid("margin", 512),
        "probability grid, 128², n/100 classes": grid("probabilities", 128),
        "`Grid.plot`, 200n pixels": partial(saved, winners.plot),
    }


def main(options):
    by_model()
    sizes = (1000, 10_000) if options.quick else (10_000, 100_000)
    table("Each function and method, for n classes or rows", "job", *(f"n = {size:,}" for size in sizes))
    small, large = map(jobs_of_size, sizes)
    for name in small:
        row(name, measured(small[name]), measured(large[name]))

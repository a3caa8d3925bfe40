"""Exact regions of forests, boosted trees and nearest neighbours, beside their own `predict` on a 512 x 512 grid."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import datasets, ensemble
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

import polyregions as pr

from .models import polygons
from .timing import best_times, duration, peak_megabytes, ratio, row, table

SIDE = 512
MODELS = {
    "random forest": partial(ensemble.RandomForestClassifier, random_state=0),
    "extra trees": partial(ensemble.ExtraTreesClassifier, random_state=0),
    "gradient boosting": partial(ensemble.GradientBoostingClassifier, random_state=0),
    "histogram boosting": partial(ensemble.HistGradientBoostingClassifier, random_state=0),
    "5 neighbours": KNeighborsClassifier,
}
BOOSTERS = {
    "XGBoost": partial(XGBClassifier, n_jobs=1),
    "LightGBM": partial(LGBMClassifier, n_jobs=1, verbose=-1),
    "CatBoost": partial(CatBoostClassifier, 100, thread_count=1, verbose=False, allow_writing_files=False),
}


def inputs():
    """Each with its window, and the targets for trees and for neighbours."""
    X, y = datasets.make_classification(1000, 20, n_informative=8, n_classes=3, random_state=0)
    yield "two features of 20", X, y, pr.Window.around(X), 20, 20
    X, y = datasets.load_wine(return_X_y=True)
    yield "wine, principal plane", X, y, pr.Window.pca(X, standardize=True), 10, 20
    X, y = datasets.load_digits(return_X_y=True)
    yield "digits, principal plane", X, y, pr.Window.pca(X), 10, 20
    for count, *targets in (600, 2, 4), (3000, 1, 1):
        X, y = datasets.make_moons(count, noise=0.35, random_state=0)
        yield f"two moons, {count:,} points", X, y, pr.Window.around(X), *targets
        X, y = datasets.make_blobs(count, centers=6, cluster_std=2.5, random_state=1)
        yield f"six blobs, {count:,} points", X, y, pr.Window.around(X), *targets


def compared(model, window, target):
    low, high = np.transpose([window.xlim, window.ylim])
    points = np.random.default_rng(0).uniform(low, high, (1000, 2))
    predict = partial(model.predict, thread_count=1) if isinstance(model, CatBoostClassifier) else model.predict
    try:
        found = pr.decision_regions(model, window, exact=True).label_at(points)
    except pr.NotExactError:
        return "traced"
    assert np.mean(found != predict(window.embed(points)).ravel()) <= 0.001
    grid = window.embed(np.stack(np.meshgrid(*np.linspace(low, high, SIDE).T), axis=-1).reshape(-1, 2))
    ours, theirs = best_times(partial(polygons, model, window), partial(predict, grid), budget=0.1)
    return f"{duration(ours)}, {ratio(theirs / ours, target)}"


def large_forest():
    """Fitted here and measured in a fresh process, which starts without the memory that fitting leaves."""
    X, y = datasets.make_classification(100_000, 10, n_informative=6, n_classes=3, random_state=0)
    forest = ensemble.RandomForestClassifier(500, n_jobs=-1, random_state=0).fit(X, y).set_params(n_jobs=1)
    table("500 trees on 100,000 rows", "window", "result", "time", "memory beyond the model (target 1,000 MB)")
    with tempfile.TemporaryDirectory() as folder:
        for name, window in ("two features", pr.Window.around(X)), ("principal plane", pr.Window.pca(X)):
            with (path := Path(folder, "forest.pickle")).open("wb") as file:
                pickle.dump((forest, window), file)
            setup = f"import pickle, polyregions as pr; job = pickle.load(open({str(path)!r}, 'rb'))"
            memory = peak_megabytes(setup, "pr.decision_regions(*job).polygons")[1]
            result = "exact" if pr.decision_regions(forest, window).exact else "traced"
            row(name, result, duration(*best_times(partial(polygons, forest, window))), f"{memory:,.0f} MB")


def main(options):
    table("scikit-learn: our time, and `predict` at 512² / ours", "window", "targets", *MODELS)
    for name, X, y, window, for_trees, for_neighbours in inputs():
        targets = [for_neighbours if "neighbours" in kind else for_trees for kind in MODELS]
        cells = [compared(make().fit(X, y), window, target) for make, target in zip(MODELS.values(), targets)]
        row(name, f"{for_trees}×, {for_neighbours}×", *cells)
    table("Boosters: our time, and `predict` at 512² / ours", "window", *BOOSTERS)
    for name, X, y, window, *_ in inputs():
        row(name, *(compared(make().fit(X, y), window, None) for make in BOOSTERS.values()))
    if not options.quick:
        large_forest()

"""The nearest change that flips a decision, beside a plain mixed-integer program and DiCE."""

import importlib.util
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import polyregions as pr

from .baselines import forest_distance
from .timing import best_times, duration, ratio, row, table


def data_sets():
    X, y = load_wine(return_X_y=True)
    yield "wine", X, (y == 1).astype(int)
    yield "breast cancer", *load_breast_cancer(return_X_y=True)


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def forest_row(name, X, y, trees, count):
    forest, scale = RandomForestClassifier(trees, random_state=1).fit(X, y), X.std(axis=0)
    samples = np.random.default_rng(trees).permutation(X)[:count]
    best, peer = timed(lambda: np.array([forest_distance(forest, x, scale) for x in samples]))
    search = partial(pr.nearest_boundary, forest, samples, scale=scale)
    excess, (quick,) = search().distance / best - 1, best_times(search)
    proved, proving = timed(partial(search, exact=True))
    np.testing.assert_allclose(proved.distance, best, rtol=1e-4)
    cells = duration(quick / count), ratio(peer / quick, 100), f"{abs(np.median(excess)):.1%}", f"{excess.max():.1%}"
    row(name, trees, duration(peer / count), *cells, duration(proving / count), ratio(peer / proving, 2))


def dice_points(model, X, y, samples, method):
    import dice_ml

    data = dice_ml.Data(dataframe=X.assign(outcome=y), continuous_features=list(X.columns), outcome_name="outcome")
    dice = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method=method)
    found = dice.generate_counterfactuals(samples, total_CFs=1, desired_class="opposite").cf_examples_list
    answers = [each.final_cfs_df if each.final_cfs_df_sparse is None else each.final_cfs_df_sparse for each in found]
    rows = [samples.iloc[[place]] if each is None else each[X.columns][:1] for place, each in enumerate(answers)]
    return pd.concat(rows).astype(float)


def beside_dice(name, model, X, y):
    X = pd.DataFrame(X).add_prefix("x")
    samples, scale = X.sample(10, random_state=0), X.std()
    ours = partial(pr.nearest_boundary, model.fit(X, y), samples, scale=scale, bounds=X.agg(["min", "max"]))
    ours()
    cells = []
    for job in (
        lambda: ours().point,
        *(partial(dice_points, model, X, y, samples, each) for each in ("random", "genetic")),
    ):
        points, seconds = timed(job)
        flips = model.predict(points) != model.predict(samples)
        distances = np.linalg.norm((points.to_numpy() - samples.to_numpy()) / scale.to_numpy(), axis=1)[flips]
        cells.append(f"{flips.mean():.0%}, {np.median(distances):.2f}, {duration(seconds / len(samples))}")
    row(name, *cells)


def main(options):
    columns = "plain program", "default", "faster (100×)", "median excess", "worst", "`exact=True`", "faster (2×)"
    table("Forests, for each sample", "data", "trees", *columns)
    for name, X, y in data_sets():
        for trees in (30,) if options.quick else (30, 100):
            forest_row(name, X, y, trees, 20 if trees == 30 else 8)

    table("Linear models, 200,000 samples", "classes × features", "no constraints", "with bounds", "/ none", "target")
    rng = np.random.default_rng(0)
    for classes, features in ((2, 30), (6, 10)):
        head, X = (rng.normal(size=(classes, features)), None), rng.uniform(-1, 1, (200_000, features))
        free, bounded = best_times(*(partial(pr.nearest_boundary, head, X, bounds=each) for each in (None, (-1, 1))))
        row(f"{classes} × {features}", duration(free), duration(bounded), f"{bounded / free:.1f}×", "10× at most")

    if importlib.util.find_spec("dice_ml"):
        warnings.simplefilter("ignore")
        table("Valid share, median distance and time a sample", "model", "ours", "DiCE, random", "DiCE, genetic")
        for name, X, y in data_sets():
            beside_dice(f"{name}, forest", RandomForestClassifier(random_state=1), X, y)
            for kind, model in {
                "logistic": LogisticRegression(),
                "network": MLPClassifier(random_state=1),
                "RBF SVC": SVC(probability=True),
            }.items():
                beside_dice(f"{name}, {kind}", make_pipeline(StandardScaler(), model), X, y)

"""Computing, drawing and saving a picture, beside scikit-learn's DecisionBoundaryDisplay."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyregions as pr

from .inputs import UNIT
from .timing import best_times, duration, ratio, row, table


def saved(draw, kind="png"):
    figure, file = Figure(), io.BytesIO()
    draw(ax=figure.add_subplot())
    figure.savefig(file, format=kind)
    return file.tell()


def display(model, X, y, resolution, ax):
    DecisionBoundaryDisplay.from_estimator(model, X, grid_resolution=resolution, ax=ax)
    if y is not None:
        ax.scatter(*X.T, c=y, edgecolor="k")


def planes_table():
    columns = "raw principal", "standardised principal", "separating", "target", "time to choose"
    table("The share of points that keep their prediction", "data", "model", *columns)
    three = make_classification(1000, 25, n_informative=8, n_classes=3, n_clusters_per_class=1, random_state=0)
    split = make_classification(1000, 25, n_informative=8, n_classes=3, n_clusters_per_class=2, random_state=0)
    for name, (X, y), has_targets in [
        ("3 classes, 25 features", three, True),
        ("the same, with two clusters a class", split, False),
        ("10 digits, 64 features", load_digits(return_X_y=True), False),
    ]:
        for kind, estimator, target in [
            ("linear", LogisticRegression(max_iter=1000), 0.99),
            ("network", MLPClassifier(max_iter=2000, random_state=0), 0.87),
            ("forest", RandomForestClassifier(random_state=0), 0.87),
        ]:
            model = make_pipeline(StandardScaler(), estimator).fit(X, y)
            windows = pr.Window.pca(X), pr.Window.pca(X, standardize=True), pr.Window.separating(model, X)
            shares = [np.mean(model.predict(each.embed(each.project(X))) == model.predict(X)) for each in windows]
            verdict = f"{target:.0%}{' **missed**' * bool(shares[-1] < target)}" * has_targets
            (seconds,) = best_times(partial(pr.Window.separating, model, X))
            row(name, kind, *(f"{share:.0%}" for share in shares), verdict, duration(seconds))


def main(options):
    X, y = load_digits(return_X_y=True)
    X = PCA(2).fit_transform(X)
    model = LogisticRegression(max_iter=1000).fit(X, y)
    columns = "time", "default (target 1.2×)", "resolution 1000 (target 10×)", "PDF", "default's PDF", "1000's PDF"
    table("Ten classes of digits, beside DecisionBoundaryDisplay", "picture", *columns)
    for name, labels, ours in [
        ("regions alone", None, partial(pr.plot_regions, model, X, points=False, legend=False)),
        ("with points", y, partial(pr.plot_regions, model, X, y, legend=False)),
        ("with points, and a legend only in ours", y, partial(pr.plot_regions, model, X, y)),
    ]:
        draws = [ours, *(partial(display, model, X, labels, resolution) for resolution in (100, 1000))]
        mine, default, fine = best_times(*(partial(saved, draw) for draw in draws))
        sizes = [f"{saved(draw, 'pdf') / 1000:,.0f} kB" for draw in draws]
        row(name, duration(mine), ratio(default / mine, 1.2), ratio(fine / mine, 10), *sizes)
    print(f"\nAn empty figure takes {duration(best_times(partial(saved, lambda ax: None))[0])}.")

    planes_table()

    table("Many regions, computed, drawn and saved", "regions", "time")
    for count in options.sizes[:3]:
        sites = np.random.default_rng(0).random((count, 2))
        row(f"{count:,}", duration(best_times(lambda sites=sites: saved(pr.voronoi_regions(sites, UNIT).plot))[0]))

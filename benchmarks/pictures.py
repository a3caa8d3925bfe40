"""Computing, drawing and saving a picture, beside scikit-learn's DecisionBoundaryDisplay."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression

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

    table("Many regions, computed, drawn and saved", "regions", "time")
    for count in options.sizes[:3]:
        sites = np.random.default_rng(0).random((count, 2))
        row(f"{count:,}", duration(best_times(lambda sites=sites: saved(pr.voronoi_regions(sites, UNIT).plot))[0]))

"""Real linear models on slices, Voronoi regions, and point queries."""

from functools import partial

import numpy as np
import shapely
import torch
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyregions as pr

from .inputs import UNIT, spanning_rows
from .linear import geos_voronoi
from .timing import best_times, duration, peak_megabytes, ratio, row, table


def polygons(model, window):
    return pr.decision_regions(model, window, exact=True).polygons


def compare(job, peer_name, ours, peer, target):
    mine, theirs = best_times(ours, peer)
    row(job, duration(mine), peer_name, ratio(theirs / mine, target), f"{target}×")


def large_head():
    torch.manual_seed(0)
    return torch.nn.Linear(768, 50_257), pr.Window.through(*torch.randn(3, 768))


def slices():
    head, window = large_head()
    weight, plane = head.weight.detach().double().numpy(), spanning_rows(window).T.copy()
    for name, model in [
        ("float32 `nn.Linear`", head),
        ("float64 pair", (weight, head.bias)),
        ("module with softmax", torch.nn.Sequential(head, torch.nn.Softmax(1))),
    ]:
        compare(
            f"50,257 × 768, {name}",
            "one float64 product",
            partial(polygons, model, window),
            lambda: weight @ plane,
            0.5,
        )

    for as_frame in (False, True):
        X, y = load_iris(return_X_y=True, as_frame=as_frame)
        pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
        window = pr.Window.around(X, features=(2, 3))
        grid = window.embed(
            np.stack(np.meshgrid(*np.linspace(*np.transpose([window.xlim, window.ylim]), 300).T), -1).reshape(-1, 2)
        )
        name = f"Iris pipeline on {'a frame' if as_frame else 'an array'}"
        compare(name, "`predict` at 300²", partial(polygons, pipeline, window), partial(pipeline.predict, grid), 1)


def voronoi(sizes):
    maps = np.array([[4.1e5, 4.3e5], [5.62e6, 5.64e6]])
    for count, window, name in [*((count, UNIT, "") for count in sizes), (sizes[1], maps, " in map coordinates")]:
        sites = np.random.default_rng(4).uniform(*np.transpose(window), (count, 2))
        ours = partial(lambda *arguments: pr.voronoi_regions(*arguments).polygons, sites, window)
        compare(f"{count:,} sites{name}", "GEOS Voronoi", ours, partial(geos_voronoi, sites, window), 3)


def queries(count, size):
    """Both sides build their index within the time. shapely's points are made beforehand."""
    sites, points = np.split(np.random.default_rng(5).random((count + size, 2)), [count])
    regions, geometries = pr.voronoi_regions(sites, UNIT), shapely.points(points)
    cells, lines = regions.polygons, np.array(list(regions.boundaries.values()))

    def fresh(method):
        vars(regions).pop("_edge_tree", None)
        return method(points)

    def containing():
        return shapely.STRtree(cells).query(geometries, predicate="intersects")

    def closest():
        return shapely.STRtree(lines).query_nearest(geometries, return_distance=True, all_matches=False)

    job = f"{size:,} points, {count:,} regions"
    compare(f"`label_at`, {job}", "STRtree", partial(fresh, regions.label_at), containing, 1)
    compare(f"`nearest_boundary`, {job}", "STRtree", partial(fresh, regions.nearest_boundary), closest, 1)


def main(options):
    table("Models, sites and queries", "job", "time", "peer", "peer's time / ours", "target")
    slices()
    voronoi(options.sizes[:3])
    for count in (10, 100_000):
        queries(count, 100_000 if options.quick else 1_000_000)
    setup = "from benchmarks.models import *; head, window = large_head(); polygons(head, window)"
    table("Memory of a slice", "job", "beyond the model", "the weights")
    row("50,257 × 768, float32", f"{peak_megabytes(setup, 'polygons(head, window)')[1]:,.0f} MB", "147 MB")

"""From linear weights to polygons, beside Qhull, GEOS, geogram and pairwise clipping."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import shapely

import polyregions as pr

from . import inputs
from .baselines import qhull_regions
from .timing import best_times, duration, peak_megabytes, ratio, row, table


def ours(weight, bias, window):
    return pr.decision_regions((weight, bias), window).polygons


def frame_of(window):
    return shapely.box(*np.transpose(window).ravel())


def geos_voronoi(sites, window):
    frame = frame_of(window)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=frame))
    return shapely.clip_by_rect(cells, *frame.bounds)


def pairwise_clipping(weight, bias, window):
    frame = frame_of(window)
    regions = np.full(len(bias), frame)
    centre, reach = np.mean(window, axis=1), 4 * frame.length
    for rival in range(len(bias)):
        others = np.flatnonzero((np.arange(len(bias)) != rival) & ~shapely.is_empty(regions))
        normal = weight[others] - weight[rival]
        size = np.hypot(*normal.T)[:, None]
        normal = normal / size
        foot = centre - normal * (normal @ centre + (bias[others] - bias[rival]) / size[:, 0])[:, None]
        along, inward = reach * normal[:, ::-1] * [1, -1], normal * (reach + np.hypot(*(foot - centre).T))[:, None]
        sides = np.stack([foot - along, foot + along, foot + along + inward, foot - along + inward], axis=1)
        regions[others] = shapely.intersection(regions[others], shapely.polygons(sides))
    return regions


def geogram_triangles(weight, bias, window):
    """geogram stops at a triangle soup, so it is spared the making of polygons."""
    import geogram

    corners = shapely.get_coordinates(frame_of(window))[:4]
    sites = weight / 2
    return geogram.Voronoi(sites, bias + (sites**2).sum(axis=1), corners, np.uint32([[0, 1, 2], [0, 2, 3]]))


def compare(name, head, target, peers):
    weight, _, window = head
    jobs = {"ours": partial(ours, *head), "qhull": partial(qhull_regions, *head)}
    if peers:
        jobs |= {"geos": partial(geos_voronoi, weight / 2, window), "geogram": partial(geogram_triangles, *head)}
    if len(weight) <= 100:
        jobs["clipping"] = partial(pairwise_clipping, *head)
    polygons = ours(*head)
    if len(weight) <= 100_000:
        for peer in {"qhull", "clipping"} & set(jobs):
            expected = np.sort(shapely.area(jobs[peer]()))[-len(polygons) :]
            np.testing.assert_allclose(np.sort(shapely.area(polygons))[-len(expected) :], expected, 1e-5, 1e-9)
    seconds = dict(zip(jobs, best_times(*jobs.values())))
    others = [
        ratio(seconds[peer] / seconds["ours"]) if peer in jobs else "" for peer in ("geos", "geogram", "clipping")
    ]
    against_qhull = ratio(seconds["qhull"] / seconds["ours"], target)
    row(name, f"{len(weight):,}", f"{len(polygons):,}", duration(seconds["ours"]), against_qhull, f"{target}×", *others)


def start_up():
    """In fresh processes. The cache starts empty, and the largest job is the first that is worth compiling for."""
    ten = "import polyregions as pr; pr.decision_regions(([[k, k * k % 7] for k in range(10)], [-k * k / 9 for k in range(10)]), ((0, 2), (-1, 1))).polygons"  # noqa: E501
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.run, check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        large = "import numpy, polyregions as pr; s = numpy.random.rand({}, 2); pr.decision_regions((2 * s, -(s * s).sum(1)), ((0, 1), (0, 1)))"  # noqa: E501
        codes = ten, "import sklearn.inspection", large.format(10_000), large.format(100_000)
        small, sklearn, medium, compiling = (partial(run, [sys.executable, "-c", code]) for code in codes)
        table("Start-up", "fresh process", "time")
        for name, seconds in zip(["import and ten classes", "`import sklearn.inspection`"], best_times(small, sklearn)):
            row(name, duration(seconds))
        for name, job in ("10,000", medium), ("100,000", compiling):
            row(f"import and {name} classes, with an empty cache", duration(best_times(job, budget=1e-9)[0]))
        for name, job in ("10,000", medium), ("100,000", compiling):
            row(f"import and {name} classes, once compiled", duration(best_times(job)[0]))


def main(options):
    ours(*inputs.lattice(10_000))  # load the compiled kernels
    columns = "input", "classes", "winners", "time", "Qhull", "target", "GEOS Voronoi", "geogram", "pairwise clipping"
    table("Linear heads", *columns)
    for classes in (3, 10, 100):
        compare("even", inputs.even(classes), 1, peers=True)
    for make in (inputs.even, inputs.clustered):
        for classes in options.sizes:
            compare(make.__name__, make(classes), 5, peers=classes <= 100_000)
    for name, head in inputs.few_winners(options.heads):
        compare(name, head, 3 if len(head[1]) > 50_000 else 1, peers=False)

    table("Hostile heads, time for each class", "input", *(f"{classes:,}" for classes in options.sizes))
    for make in (inputs.lattice, inputs.ring, inputs.presorted):
        row(make.__name__, *(duration(best_times(partial(ours, *make(size)))[0] / size) for size in options.sizes))

    table("Memory of the whole process", "input", "classes", "peak", "target")
    for name in ("even", "lattice"):
        setup = f"import polyregions as pr, benchmarks.inputs as i; *head, window = i.{name}({options.sizes[-1]})"
        peak, _ = peak_megabytes(setup, "pr.decision_regions(head, window).polygons")
        row(name, f"{options.sizes[-1]:,}", f"{peak:,.0f} MB", "2,000 MB")
    start_up()

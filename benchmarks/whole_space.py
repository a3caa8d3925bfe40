"""Who touches whom in the whole input space, beside one HiGHS program a pair."""

import math
import time

import numpy as np
import torch

import polyregions as pr

from .baselines import pair_margin
from .timing import best_times, duration, peak_megabytes, ratio, row, table


def gaussian(classes, features, seed=0):
    rng = np.random.default_rng([seed, classes])
    return rng.normal(size=(classes, features)), rng.normal(size=classes)


def sites(classes, features):
    points = np.random.default_rng(0).random((classes, features))
    return 2 * points, -(points**2).sum(axis=1)


def pairs_row(name, head, target=None):
    (ours,) = best_times(lambda: pr.polyhedra(head).pairs)
    pairs, rng, seconds, sampled = pr.polyhedra(head).pairs, np.random.default_rng(1), 0, 0
    while seconds < 2:
        pair, start = tuple(rng.choice(len(head[1]), 2, replace=False)), time.perf_counter()
        margin = pair_margin(*head, *pair)
        seconds, sampled = seconds + time.perf_counter() - start, sampled + 1
        assert (margin > 0) == (pair in pairs)
    peer = seconds / sampled * math.comb(len(head[1]), 2)
    shape = "{:,} × {}".format(*head[0].shape)
    row(name, shape, f"{len(pairs):,}", duration(ours), ratio(peer / ours, target), f"{target:,}×" if target else "")


def language_head():
    """With a crowd of rare tokens that have nearly the same row, and a few that lie among the others."""
    rng = np.random.default_rng(0)
    weight = rng.standard_normal((50_257, 768), np.float32) * rng.uniform(0.6, 1.4, (50_257, 1)).astype(np.float32)
    weight[:200] = weight[200] + 0.02 * weight[:200]
    weight[-5:] = weight[1000:1500].reshape(5, 100, -1).mean(axis=1)
    return torch.from_numpy(weight + weight[201])


def product_seconds(weight):
    """Of the weight with its own transpose in float32, from a tenth of its rows."""
    some = weight[: len(weight) // 10].split(1024)
    return 10 * best_times(lambda: [(rows @ weight.T).shape for rows in some])[0]


def main(options):
    table("All pairs", "head", "classes × features", "pairs that touch", "time", "HiGHS / ours", "target")
    for classes, features, target in ((60, 4, 100), (100, 8, 20), (200, 16, 100), (400, 256, 2000)):
        pairs_row("Gaussian", gaussian(classes, features), target)
    pairs_row("nearest of random sites", sites(500, 3))
    if options.quick:
        return
    pairs_row("Gaussian", gaussian(1000, 512))
    table("Winners of a language model's head", "head", "never win", "time", "in products", "target", "memory")
    weight = language_head()
    start, winners = time.perf_counter(), pr.polyhedra((weight, None)).winners
    seconds = time.perf_counter() - start
    setup = "from benchmarks.whole_space import *; weight = language_head()"
    _, extra = peak_megabytes(setup, "pr.polyhedra((weight, None)).winners")
    products = f"{seconds / product_seconds(weight):.1f}"
    row("50,257 × 768, synthetic", len(weight) - len(winners), duration(seconds), products, "3", f"{extra:,.0f} MB")

"""Tiles on several threads, and giving up a route that is too slow."""

import os
import threading

import joblib
import numpy as np
import pytest
import shapely
import torch
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info, threadpool_limits
from torch import nn

import polyregions as pr
from benchmarks.baselines import centred_network
from polyregions.basics import compiling
from polyregions.geometry.cells import bounds, neighbours, networks, trees
from polyregions.regions import decide

from .heads import SQUARE
from .partition import check_partition


@pytest.fixture(autouse=True)
def _many_tiles(monkeypatch):
    monkeypatch.setattr(networks, "WORTH_BOUNDING", 100)
    monkeypatch.setattr(networks, "WORTH_REPLAYING", 100)
    monkeypatch.setattr(trees, "WORTH_TILING", 100)
    monkeypatch.setattr(neighbours, "WORTH_TILING", 100)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def job(kind):
    """A model, its window, and its answers at points of that."""
    if "network" in kind:
        network = centred_network(24, 3)
        network[1] = nn.LeakyReLU() if kind == "leaky network" else network[1]
        return network, pr.Window(*SQUARE), lambda points: network(torch.tensor(points)).argmax(1).numpy()
    X, y = make_blobs(150, 4 if kind == "oblique forest" else 2, centers=4, cluster_std=3, random_state=0)
    model = (KNeighborsClassifier() if kind == "neighbours" else ExtraTreesClassifier(9, random_state=0)).fit(X, y)
    window = pr.Window.pca(X) if kind == "oblique forest" else pr.Window.around(X)
    return model, window, lambda points: model.predict(window.embed(points))


def bits(model, window):
    return shapely.to_wkb(pr.decision_regions(model, window, exact=True).polygons).tolist()


@pytest.mark.parametrize("kind", ["network", "leaky network", "forest", "oblique forest", "neighbours"])
def test_any_number_of_threads_gives_the_same_bits(kind):
    model, window, predict = job(kind)
    results = []
    for count in (1, 2, 5):
        torch.set_num_threads(count)
        results.append(bits(model, window))
    assert results[0] == results[1] == results[2]
    points = np.random.default_rng(0).uniform(*np.transpose([window.xlim, window.ylim]), (3000, 2))
    assert (check_partition(pr.decision_regions(model, window)).label_at(points) == predict(points)).all()


def test_tiles_add_no_linear_cells(monkeypatch):
    torch.set_num_threads(2)
    tiled = check_partition(pr.linear_cells(centred_network(24, 2), SQUARE))
    monkeypatch.setattr(networks, "WORTH_BOUNDING", 10**9)
    monkeypatch.setattr(networks, "SMALL", 100)
    whole = pr.linear_cells(centred_network(24, 2), SQUARE)
    assert np.sort(shapely.area(tiled.polygons)) == pytest.approx(np.sort(shapely.area(whole.polygons)), abs=1e-12)


@pytest.mark.parametrize("count", [1, 3])
def test_torchs_thread_count_is_followed_and_nothing_is_left_changed(count, monkeypatch):
    used, small_network = set(), networks.small_network
    monkeypatch.setattr(
        networks, "small_network", lambda *args: used.add(threading.current_thread()) or small_network(*args)
    )
    torch.set_num_threads(count)
    with threadpool_limits(2, "blas"):
        before = threading.enumerate(), threadpool_info()
        bits(*job("network")[:2])
        assert (threading.enumerate(), threadpool_info()) == before
    assert (threading.current_thread() in used) == (count == 1)
    assert len(used) <= count


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_under_fork_and_joblib(backend):
    model, window, _ = job("forest")
    torch.set_num_threads(2)
    expected = bits(model, window)
    assert (
        joblib.Parallel(2, backend, timeout=60)(joblib.delayed(bits)(model, window) for _ in range(3)) == [expected] * 3
    )


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("kind", ["network", "forest", "neighbours"])
def test_an_exact_route_that_is_too_slow_is_traced_unless_it_is_demanded(kind, count, monkeypatch):
    monkeypatch.setattr(decide, "PATIENCE_SECONDS", 1e-9)
    model, window, _ = job(kind)
    torch.set_num_threads(count)
    traced = check_partition(pr.decision_regions(model, window, max_evaluations=5000))
    assert not traced.exact
    assert "Pass exact=True" in repr(traced)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("polyregions")]
    assert pr.decision_regions(model, window, exact=True).exact


def test_interpreted_and_compiled_networks_give_the_same_bits(monkeypatch):
    model, window, _ = job("network")
    monkeypatch.setattr(compiling, "EAGER", True)
    compiled = bits(model, window)
    for kernel in (networks.cut_by_units, bounds._sift_layer):
        monkeypatch.setattr(kernel, "expect", lambda _: None)
        monkeypatch.setattr(kernel, "compiled", None)
    assert bits(model, window) == compiled

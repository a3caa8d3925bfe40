"""On a simulated second device, in a process of its own."""

import copy
import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.naive_bayes import GaussianNB
from torch import nn

import polyregions as pr

from . import simulated
from .data import blobs
from .heads import SQUARE, UNIT, from_sites, lattice
from .partition import check_partition
from .simulated import NAME, card, counted
from .test_grid import RESPONSES, curved_module, dense, pixels


@pytest.fixture(scope="module")
def process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), simulated.install) as pool:
        yield pool


def run_with(name, settings, *arguments):
    vars(card).update(has_float64=True, free_bytes=4 * 2**30, largest_bytes=0)
    vars(card).update(settings)
    globals()[name](*arguments)


@pytest.fixture
def there(process):
    return lambda check, *arguments, **settings: process.submit(run_with, check.__name__, settings, *arguments).result()


def the_device_is_strict():
    ones = torch.ones(3, device=NAME)
    with pytest.raises(AssertionError, match="mixes devices"):
        ones + torch.ones(3)
    with pytest.raises(AssertionError, match="float64"):
        ones.to("cpu", torch.float64)
    assert counted(lambda: float((ones[:2] * 2).sum())) == (3, 1)


def test_the_device_is_strict(there):
    there(the_device_is_strict, has_float64=False)


def relu_module():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(2, 12), nn.LeakyReLU(), nn.Linear(12, 12), nn.ReLU(), nn.Linear(12, 4))


def linear_module():
    torch.manual_seed(2)
    return nn.Linear(2, 40)


MODULES = {"linear": linear_module, "relu": relu_module, "curved": lambda: curved_module().float().eval()}


def grids_are_right(kind, response, is_moved):
    module = MODULES[kind]()
    moved = copy.deepcopy(module).to(NAME) if is_moved else module
    grid = pr.evaluate_grid(moved, SQUARE, resolution=(301, 250), response=response, device=None if is_moved else NAME)
    assert (grid.values.device.type, next(moved.parameters()).device.type) == (NAME, NAME if is_moved else "cpu")
    expected = dense(response, module.double()(torch.tensor(pixels(grid))).detach().view(250, 301, -1))
    assert np.isclose(grid.values.numpy(force=True), expected, atol=1e-5).mean() > 0.9999
    grid.plot()


@pytest.mark.parametrize("has_float64", [True, False])
@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("kind", MODULES)
def test_grids_are_right(there, kind, response, has_float64):
    for is_moved in (True, False):
        there(grids_are_right, kind, response, is_moved, has_float64=has_float64)


def ties_and_estimators():
    sites = lattice(9) * 2
    grid = pr.evaluate_grid(from_sites(sites), ((-0.5, 15.5),) * 2, resolution=16, device=NAME)
    nearest = ((pixels(grid)[:, None] - sites) ** 2).sum(axis=2).argmin(axis=1)
    assert grid.values.flatten().tolist() == nearest.tolist()
    model = GaussianNB().fit(*blobs(3, 2))
    grid = pr.evaluate_grid(model, SQUARE, resolution=20, response="probabilities", device=NAME)
    assert grid.values.device.type == NAME
    np.testing.assert_allclose(
        grid.values.numpy(force=True).reshape(-1, 3), model.predict_proba(pixels(grid)), atol=1e-6
    )


@pytest.mark.parametrize("has_float64", [True, False])
def test_ties_and_estimators(there, has_float64):
    there(ties_and_estimators, has_float64=has_float64)


def regions_are_exact(kind):
    module = MODULES[kind]() if kind in MODULES else nn.Sequential(nn.Linear(2, 2100), nn.Linear(2100, 2100))
    regions = check_partition(pr.decision_regions(copy.deepcopy(module).to(NAME), SQUARE, exact=True))
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    assert (regions.label_at(points) == module.double()(torch.tensor(points)).argmax(1).numpy()).all()


@pytest.mark.parametrize("has_float64", [True, False])
@pytest.mark.parametrize("kind", ["linear", "relu", "large"])
def test_regions_are_exact(there, kind, has_float64):
    there(regions_are_exact, kind, has_float64=has_float64)


def polyhedra_are_hunted_there():
    torch.manual_seed(0)
    head, found = nn.Linear(12, 60), []
    launches, _ = counted(lambda: found.extend(pr.polyhedra(copy.deepcopy(head).to(NAME), bounds=(-3, 3)).pairs))
    assert launches > 100
    assert found == list(pr.polyhedra(head, bounds=(-3, 3)).pairs)


@pytest.mark.parametrize("has_float64", [True, False])
def test_polyhedra_are_hunted_on_the_models_device(there, has_float64):
    there(polyhedra_are_hunted_there, has_float64=has_float64)


def few_launches_and_reads(response, side, most_launches, most_reads):
    head = from_sites(np.random.default_rng(0).random((1000, 2)))
    job = functools.partial(pr.evaluate_grid, head, UNIT, resolution=side, response=response, device=NAME)
    launches, reads = counted(job)
    assert launches <= most_launches
    assert reads <= most_reads


def test_labels_take_few_launches_and_reads(there):
    there(few_launches_and_reads, "winner", 8192, 60, 2)


def test_margins_never_wait_for_the_device(there):
    there(few_launches_and_reads, "margin", 1024, 700, 0, free_bytes=2**28)


def batches_fit(kind, response):
    model = curved_module().float() if kind == "curved" else linear_module()
    grid = pr.evaluate_grid(model, SQUARE, resolution=1024, response=response, device=NAME)
    assert max(grid.values.nbytes + 256, card.free_bytes / 100) < card.largest_bytes <= card.free_bytes / 8


@pytest.mark.parametrize("free_bytes", [2**27, 2**29])
@pytest.mark.parametrize(("kind", "response"), [("curved", "winner"), ("linear", "margin")])
def test_batches_follow_the_free_memory(there, kind, response, free_bytes):
    there(batches_fit, kind, response, free_bytes=free_bytes)

"""Dense grids, beside scoring every class at every pixel in float32."""

import ctypes
import subprocess
import sys
from functools import partial

import torch
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.ensemble import RandomForestClassifier

import polyregions as pr

from . import inputs
from .baselines import centred_network, dense_labels, network_labels, pixel_centres
from .timing import best_times, duration, peak_megabytes, ratio, row, table

SQUARE = ((-1, 1), (-1, 1))
COMPILED_TARGETS = {3: 3, 10: 15, 100: 40}  # on a CPU, by the classes
MOST_SCORES = 2**32  # on a CPU, the baseline runs at a lower resolution beyond this, and its time is scaled up


def dense_response(reduce, weight, bias, window, resolution):
    rows = max(1, (2**19 if weight.is_cpu else 2**28) // len(bias))
    chunks = pixel_centres(window, resolution, weight).split(rows)
    return torch.cat([reduce(torch.addmm(bias, chunk, weight.T)) for chunk in chunks]).view(resolution, -1)


REDUCTIONS = {
    "confidence": lambda scores: scores.softmax(1).amax(1),
    "margin": lambda scores: -scores.topk(2).values.diff()[:, 0],
}


def fused_labels(weight, bias, x, y):
    """The dense form as one expression, which torch.compile can run without storing the scores."""
    return (x[None, :, None] * weight[:, 0] + y[:, None, None] * weight[:, 1] + bias).argmax(2)


def compiled_jobs(weight, bias, grid):
    """The whole grid in one call, and in bands that suit the device. None where there is no compiler or Triton."""
    x, y = grid.x.to(weight), grid.y.to(weight)
    torch.compiler.reset()
    compiled = torch.compile(fused_labels, dynamic=False)
    heights = len(y), (2**17 if weight.is_cpu else 2**24) // len(x)
    jobs = [lambda height=height: [compiled(weight, bias, x, band) for band in y.split(height)] for height in heights]
    try:
        for job in jobs:
            job()
    except Exception:
        return []
    return jobs


def timed(device, *jobs):
    def synchronised(job):
        job()
        if device.type != "cpu":
            torch.accelerator.synchronize(device)

    # One after another: the dense jobs leave the allocator work that would be charged to the next.
    return [best_times(partial(synchronised, job), budget=1.0)[0] for job in jobs]


def check(grid, weight, bias):
    """Against float64 at a sample of the pixels."""
    rows, columns = torch.randint(
        len(grid.x), (2, 2**22 // max(len(bias), 64)), generator=torch.Generator().manual_seed(0)
    )
    scores = torch.stack([grid.x[columns], grid.y[rows]], 1) @ torch.tensor(weight).T + torch.tensor(bias)
    expected = scores.argmax(1) if grid.response == "winner" else REDUCTIONS[grid.response](scores)
    found = grid.values.cpu()[rows, columns]
    torch.testing.assert_close(found, expected.to(found))


def linear_row(name, head, resolution, device, with_confidence):
    weight, bias, window = head
    on_gpu = device.type != "cpu"
    single = [torch.tensor(part, dtype=torch.float32, device=device) for part in (weight, bias)]
    ours = partial(pr.evaluate_grid, (weight, bias), window, resolution=resolution, device=device)
    grid = ours()
    check(grid, weight, bias)
    side = resolution
    while not on_gpu and side**2 * len(bias) > (MOST_SCORES if side == resolution else MOST_SCORES / 4):
        side //= 2
    factor, mark = (resolution / side) ** 2, "" if side == resolution else "†"

    jobs = [ours, partial(ours, response="boundary"), partial(dense_labels, *single, window, side)]
    jobs.append(partial(grid.values.fill_, 1))
    can_compile = len(bias) <= 1000 if on_gpu else len(bias) <= 100 and resolution <= 2048
    labels, boundary, dense, filling, *peers = timed(
        device, *jobs, *compiled_jobs(*single, grid) if can_compile else []
    )
    target, compiled_target = (
        (None, 10 if len(bias) >= 100 else None) if on_gpu else (40, COMPILED_TARGETS.get(len(bias)))
    )
    cells = [duration(labels), *(ratio(factor * dense / own, target) + mark for own in (labels, boundary))]
    cells += [ratio(min(peers) / labels, compiled_target) if peers else "", ratio(labels / filling)]
    for response, reduce in REDUCTIONS.items() if with_confidence else ():
        check(ours(response=response), weight, bias)
        fast, slow = timed(
            device, partial(ours, response=response), partial(dense_response, reduce, *single, window, side)
        )
        cells.append(ratio(factor * slow / fast, 5 if response == "confidence" and not on_gpu else None) + mark)
    row(name, f"{len(bias):,}", f"{resolution}²", *cells, *[""] * 2 * (not with_confidence))


def piecewise_row(name, model, window, dense, target, device):
    """`dense` labels a grid of any resolution. A slow one is timed at a quarter of the side."""
    ours = partial(pr.evaluate_grid, model, window, resolution=2048)
    grid, side = ours(), 2048 if device.type != "cpu" else 512
    assert (pr.evaluate_grid(model, window, resolution=512).values.cpu() != dense(512).cpu()).float().mean() < 1e-4
    labels, boundary, loop = timed(device, ours, partial(ours, response="boundary"), partial(dense, side))
    ratios = (ratio(loop * (len(grid.x) / side) ** 2 / own, target) + "†" * (side < 2048) for own in (labels, boundary))
    row(name, duration(labels), *ratios, f"{target}×" if target else "")


def predicted_labels(model, window, resolution):
    points = pixel_centres((window.xlim, window.ylim), resolution, torch.zeros(1, dtype=torch.float64)).numpy()
    return torch.from_numpy(model.predict(window.embed(points))).view(resolution, -1)


def piecewise_table(device):
    table("Piecewise-linear models at 2048²", "model", "labels", "labels / dense", "boundary / dense", "target")
    for width, depth in ((16, 2), (64, 3), (256, 4)):
        network = centred_network(width, depth, seed=3).float().to(device)
        dense, target = partial(network_labels, network, SQUARE), 20 if device.type == "cpu" else None
        piecewise_row(f"ReLU network, {width}×{depth}", network, SQUARE, dense, target, device)
    for name, (X, y) in (
        {
            "600 points in two moons": make_moons(600, noise=0.25, random_state=1),
            "3,000 points in six blobs": make_blobs(3000, centers=6, cluster_std=2.5, random_state=1),
            "digits, principal plane": load_digits(return_X_y=True),
        }.items()
        if device.type == "cpu"
        else ()
    ):
        forest = RandomForestClassifier(random_state=0).fit(X, y)
        window = pr.Window.around(X) if X.shape[1] == 2 else pr.Window.pca(X)
        piecewise_row(f"forest, {name}", forest, window, partial(predicted_labels, forest, window), 50, device)


def launches_table():
    """To be run in a process of its own."""
    from tests import simulated

    simulated.install()
    table("Launches and reads at 16384², on a simulated device", "input", "classes", "labels", "boundary", "margin")
    for name, (*head, window) in (("even", inputs.even(100)), ("clustered", inputs.clustered(1000))):
        job = partial(pr.evaluate_grid, head, window, resolution=16384, device=simulated.NAME)
        counts = (simulated.counted(partial(job, response=each)) for each in ("winner", "boundary", "margin"))
        row(name, f"{len(head[1]):,}", *(f"{launches:,}, {reads:,}" for launches, reads in counts))


def keep_freed_memory():
    """Otherwise glibc can hand back and fault in every chunk, which slows the dense baseline up to twentyfold."""
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def main(options):
    keep_freed_memory()
    device = torch.device(options.device)
    sizes = (16384,) if device.type != "cpu" else (2048,) if options.quick else (2048, 8192)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    columns = "labels", "labels / dense", "boundary / dense", "`torch.compile`", "cost / filling", "confidence / dense"
    columns += ("margin / dense",)
    table(f"Linear grids on the {name}", "input", "classes", "pixels", *columns)
    heads = [("even", inputs.even(classes)) for classes in (3, 10, 100, 1000)]
    for name, head in [*heads, ("clustered", inputs.clustered(1000)), *inputs.few_winners(options.heads)]:
        for resolution in sizes:
            linear_row(name, head, resolution, device, with_confidence=resolution == sizes[0] or len(head[1]) <= 10)

    piecewise_table(device)
    table("Tanh networks on a grid", "network", "pixels", "time", "hand-written loop", "target")
    for width, depth, resolution in ((16, 2, 1024), (64, 3, 1024), (256, 4, 512)):
        network, window = centred_network(width, depth, seed=3).float().to(device), SQUARE
        for place in range(1, len(network), 2):
            network[place] = torch.nn.Tanh()
        jobs = (
            partial(pr.evaluate_grid, network, window, resolution=resolution),
            partial(network_labels, network, window, resolution),
        )
        assert (jobs[0]().values != jobs[1]()).float().mean() < 1e-4
        ours, loop = timed(device, *jobs)
        row(f"{width}×{depth}", f"{resolution}²", duration(ours), f"{loop / ours:.2f}×", "1×")

    if device.type == "cpu" and not options.quick:
        setup = "import torch, polyregions as pr, benchmarks.inputs as i; *head, window = list(i.few_winners())[1][1]"
        _, extra = peak_megabytes(setup, "pr.evaluate_grid(head, window, resolution=16384)")
        table("Memory of a grid", "job", "beyond the output", "target")
        row("labels of 50,257 classes at 16384²", f"{extra - 1024:,.0f} MB", "500 MB")
        subprocess.run([sys.executable, "-c", "from benchmarks.grid import *; launches_table()"], check=True)

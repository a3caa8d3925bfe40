"""Dense grids, beside scoring every class at every pixel in float32."""

import ctypes
from functools import partial

import torch

import polyregions as pr

from . import inputs
from .baselines import centred_network, dense_labels, network_labels, pixel_centres
from .timing import best_times, duration, peak_megabytes, ratio, row, table

MOST_SCORES = 2**32  # on a CPU, the baseline runs at a lower resolution beyond this, and its time is scaled up


def dense_confidence(weight, bias, window, resolution):
    rows = max(1, (2**28 if weight.is_cuda else 2**19) // len(bias))
    chunks = pixel_centres(window, resolution, weight).split(rows)
    return torch.cat([torch.addmm(bias, chunk, weight.T).softmax(1).amax(1) for chunk in chunks]).view(resolution, -1)


def fused_labels(weight, bias, x, y):
    """The dense form as one expression, which torch.compile can run without storing the scores."""
    return (x[None, :, None] * weight[:, 0] + y[:, None, None] * weight[:, 1] + bias).argmax(2)


def compiled_job(weight, bias, grid):
    x, y = grid.x.to(weight), grid.y.to(weight)
    torch.compiler.reset()
    job = partial(torch.compile(fused_labels, dynamic=False), weight, bias, x, y)
    try:
        job()
    except Exception:  # it needs a C++ compiler or Triton
        return None
    return job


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
    expected = scores.argmax(1) if grid.response == "winner" else scores.softmax(1).amax(1)
    torch.testing.assert_close(grid.values[rows, columns].cpu().to(expected), expected)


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
    compiled = (
        compiled_job(*single, grid) if side == resolution and len(bias) <= 100 and (on_gpu or side <= 2048) else None
    )
    labels, boundary, dense, filling, *peer = timed(device, *jobs, *filter(None, [compiled]))
    target = (10 if len(bias) >= 100 else 1) if on_gpu else 40
    cells = [duration(labels), ratio(factor * dense / labels, target) + mark]
    cells += [ratio(factor * dense / boundary, None if on_gpu else target) + mark]
    cells += [ratio(peer[0] / labels) if peer else "", ratio(labels / filling)]
    if with_confidence:
        check(ours(response="confidence"), weight, bias)
        fast, slow = timed(
            device, partial(ours, response="confidence"), partial(dense_confidence, *single, window, side)
        )
        cells.append(ratio(factor * slow / fast, None if on_gpu else 5) + mark)
    row(name, f"{len(bias):,}", f"{resolution}²", *cells, *[""] * (not with_confidence))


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
    table(f"Linear grids on the {name}", "input", "classes", "pixels", *columns)
    heads = [("even", inputs.even(classes)) for classes in (3, 10, 100, 1000)]
    for name, head in [*heads, ("clustered", inputs.clustered(1000)), *inputs.few_winners(options.heads)]:
        for resolution in sizes:
            linear_row(name, head, resolution, device, with_confidence=resolution == sizes[0] or len(head[1]) <= 10)

    table("Modules on a grid", "network", "pixels", "time", "hand-written loop", "target")
    for width, depth, resolution in ((16, 2, 1024), (64, 3, 1024), (256, 4, 512)):
        network, window = centred_network(width, depth, seed=3).float().to(device), ((-1, 1), (-1, 1))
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

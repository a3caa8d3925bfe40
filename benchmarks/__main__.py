"""Run the benchmarks on one thread, and print their tables as Markdown."""

import argparse
import importlib
import os

SUITES = (
    "first_calls",
    "linear",
    "grid",
    "models",
    "tracing",
    "networks",
    "ensembles",
    "whole_space",
    "changes",
    "pictures",
    "corners",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
parser.add_argument("--heads", help="a folder of further heads: .npz files with weight, bias, xlim and ylim")
parser.add_argument("--device", default="cpu", help="the torch device for the grid suite (default: cpu)")
parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
options = parser.parse_args()
if set(options.suites) - set(SUITES):
    parser.error(f"choose suites from {', '.join(SUITES)}")
options.sizes = (1000, 10_000) if options.quick else (1000, 10_000, 100_000, 1_000_000)

# The libraries read these when they load.
os.environ.update(
    OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", MPLBACKEND="Agg", TQDM_DISABLE="1"
)
importlib.import_module("polyregions.basics.compiling").EAGER = True  # times are warm, except in the fresh processes
for suite in options.suites or SUITES:
    importlib.import_module(f"benchmarks.{suite}").main(options)

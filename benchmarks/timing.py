"""Side-by-side timing and Markdown tables."""

import subprocess
import sys
import time
from pathlib import Path


def best_times(*jobs, budget=1.5):
    """The least seconds of each job, warm. The jobs take turns, so that all see the same machine."""
    best = [float("inf")] * len(jobs)
    spent = [0.0] * len(jobs)
    for turn in range(200):
        for index, job in enumerate(jobs):
            if spent[index] < budget or (turn < 3 and spent[index] < 8 * budget):
                start = time.perf_counter()
                job()
                seconds = time.perf_counter() - start
                best[index], spent[index] = min(best[index], seconds), spent[index] + seconds
    return best


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def ratio(value, target=None):
    text = f"{value:,.0f}×" if value >= 20 else f"{value:.1f}×"
    return text if target is None or value >= target else f"{text} **missed**"


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def resident_megabytes(field):
    """VmRSS is now, and VmHWM the peak since that was last cleared. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak_megabytes(setup, job):
    """The peak resident memory of a fresh process, in all and beyond what it had before the job."""
    program = f"""
from benchmarks.timing import resident_megabytes as megabytes
{setup}
before = megabytes("VmRSS")
open("/proc/self/clear_refs", "w").write("5")
{job}
print(megabytes("VmHWM"), megabytes("VmHWM") - before)
"""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", program], text=True).split()))

"""The disk cache, bounds checks and Ctrl-C, each in processes of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import polyregions
from polyregions.geometry.assembly import assemble
from polyregions.geometry.partition import Edges

PACKAGE = Path(polyregions.__file__).parent

TINY = """
from typing import NamedTuple
import numpy as np
from polyregions.basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel

@inlined
def item(values, index):
    return values[index]

@kernel(seconds_per_row=9, compile_seconds=1)
def pick(values, index) -> float:
    return item(values, index)

@kernel(seconds_per_row=1e-3, compile_seconds=2)
def count(values) -> int:
    return len(values)

@kernel(seconds_per_row=1e-3, compile_seconds=2)
def again(values) -> int:
    return len(values)

class Halves(NamedTuple):
    first: np.ndarray
    second: np.ndarray

@kernel(seconds_per_row=9, compile_seconds=1)
def halves(values, steps) -> Halves:
    for step in range(steps):
        heed_interrupt(step, QUICK_STEPS)
    return Halves(values[:1], values[1:])
"""

# The array goes on past its view, so that reading beyond the view is harmless.
PICK = """
import json, numpy as np, tiny
try:
    value = tiny.pick(np.arange(10.0, 20.0)[:3], {index})
except IndexError:
    value = "IndexError"
print(json.dumps([value, "loaded" if tiny.pick.compiled.stats.cache_hits else "compiled"]))
"""


def run(folder, code, **variables):
    """What the code prints, with its own cache, and with the folder first on the path."""
    (folder / "tiny.py").write_text(TINY)
    own = {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_BOUNDSCHECK": "0", "PYTHONPATH": str(PACKAGE.parent)}
    command = [sys.executable, "-c", code]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | own | variables, timeout=120))


def pick(folder, before="", index=1, **variables):
    return run(folder, before + PICK.format(index=index), **variables)


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:2000], lambda content: content[:200] + bytes(700) + content[900:]],
    ids=["empty", "cut short", "corrupt"],
)
def test_a_damaged_cache_heals(tmp_path, damage):
    assert pick(tmp_path) == [11, "compiled"]
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [pick(tmp_path), pick(tmp_path)] == [[11, "compiled"], [11, "loaded"]]


def test_no_folder_can_be_written(tmp_path):
    """Files stand where the folders should be, which stops root too."""
    for name in ("cache", "__pycache__", "home"):
        (tmp_path / name).touch()
    assert pick(tmp_path, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / "home")) == [11, "compiled"]
    assert not list(tmp_path.rglob("*.kernel"))
    outcomes = [pick(tmp_path, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / "own")) for _ in range(2)]
    assert outcomes == [[11, "compiled"], [11, "loaded"]]


def test_the_folder_is_lost_after_the_check(tmp_path):
    lose = "import numpy, pathlib, shutil, tiny; tiny.pick(numpy.ones(1, int), 0)\n"
    lose += "shutil.rmtree('cache'); pathlib.Path('cache').touch()"
    assert pick(tmp_path, lose) == [11, "compiled"]


def test_a_full_disk_never_leaves_stale_code_in_use(tmp_path):
    pytest.importorskip("resource")
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
    assert pick(tmp_path, fill, PYTHONDONTWRITEBYTECODE="1") == [11, "compiled"]
    assert [file.stat().st_size for file in tmp_path.rglob("*.kernel")] == [3000]
    assert [pick(tmp_path), pick(tmp_path)] == [[11, "compiled"], [11, "loaded"]]


def test_work_is_weighed_against_the_cost_of_getting_the_kernel(tmp_path):
    """For each job: whether it ran compiled, whether numba is loaded, and the lines that it printed."""
    code = """
import contextlib, io, json, sys, numpy as np, tiny
outcomes = []
for name, rows in {jobs}:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        assert getattr(tiny, name)(np.ones(rows)) == rows
    outcomes.append([bool(getattr(tiny, name).compiled), "numba" in sys.modules, said.getvalue().count("compiling")])
print(json.dumps(outcomes))
"""
    jobs = [("count", 1), ("count", 900), ("count", 9000), ("again", 50), ("again", 9000)]
    assert run(tmp_path, code.format(jobs=jobs)) == [[0, 0, 0], [0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 1, 1]]
    jobs = [("count", 50), ("count", 900), ("again", 1), ("again", 50)]
    assert run(tmp_path, code.format(jobs=jobs)) == [[0, 0, 0], [1, 1, 0], [0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    "model",
    [
        "MLPClassifier(random_state=0)",
        "KNeighborsClassifier(1)",
        "KNeighborsClassifier()",
        "GradientBoostingClassifier()",
    ],
)
def test_a_classroom_model_needs_no_compiler(tmp_path, model):
    code = f"""
import sys, polyregions as pr
from sklearn.datasets import make_moons
from sklearn.ensemble import *; from sklearn.neighbors import *; from sklearn.neural_network import *
X, y = make_moons(1000, noise=0.25, random_state=0)
pr.decision_regions({model}.fit(X, y), pr.Window.around(X), exact=True).polygons
print(int("numba" in sys.modules))
"""
    assert run(tmp_path, code, PYTHONWARNINGS="ignore") == 0


def test_reading_a_module_does_not_import_torchs_compiler(tmp_path):
    code = """
import sys, polyregions as pr
from torch import nn
before = set(sys.modules)
pr.decision_regions(nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 3)), ((0, 1), (0, 1)), exact=True)
print(len({"torch._dynamo", "torch._export", "sympy"} & (sys.modules.keys() - before)))
"""
    assert run(tmp_path, code) == 0


def test_the_key_depends_on_the_kernels_sources_and_not_on_what_ran_before(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "polyregions", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "geometry" / "late.py").write_text(TINY)
    assert pick(tmp_path) == [11, "compiled"]
    assert pick(tmp_path, "import numpy, polyregions.geometry.late as late; late.pick(numpy.ones(1), 0)") == [
        11,
        "loaded",
    ]
    (copy / "geometry" / "late.py").write_text(TINY + "# changed")
    assert pick(tmp_path) == [11, "compiled"]


def test_bounds_checks_reach_inlined_helpers_and_have_their_own_cache(tmp_path):
    outcomes = [pick(tmp_path, index=5, NUMBA_BOUNDSCHECK=checks) for checks in "0110"]
    assert outcomes == [[15, "compiled"], ["IndexError", "compiled"], ["IndexError", "loaded"], [15, "loaded"]]


@pytest.mark.skipif("not config.getoption('--compiled')")
def test_the_compiled_option_compiles_at_once_and_checks_bounds():
    vertices = np.zeros((9, 2))[:2]  # the edges name a third
    with pytest.raises(IndexError, match=r"^index is out of bounds$"):  # numba's words, and not numpy's
        assemble(Edges(vertices, *np.array([[0, 1, 2], [1, 2, 0], [0, 0, 0], [-1, -1, -1]])))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
class TestInterrupts:
    def test_at_any_moment_of_a_short_call(self, tmp_path):
        code = """
import signal, numpy as np, tiny
values, caught = np.ones(2), 0
tiny.halves(values, 0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(500):
    try:
        signal.setitimer(signal.ITIMER_REAL, 2e-4)
        while True:
            tiny.halves(values, 0)
    except KeyboardInterrupt:
        caught += 1
print(caught)
"""
        assert run(tmp_path, code) == 500

    def test_while_numba_is_imported(self, tmp_path):
        before = """
import signal, sys, numpy, tiny
signal.signal(signal.SIGINT, signal.default_int_handler)
moments = ["numba.core.decorators"]
def interrupt(event, arguments):
    if event == "import" and arguments[0] in moments:
        moments.clear()
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
try:
    tiny.pick(numpy.ones(1), 0)
    sys.exit("The interrupt was lost.")
except KeyboardInterrupt:
    pass
"""
        assert pick(tmp_path, before) == [11, "compiled"]

    def test_threads_forks_and_handlers_that_do_not_raise(self, tmp_path):
        code = """
import os, signal, numpy as np, tiny
from concurrent.futures import ThreadPoolExecutor
def job(value):
    return int(tiny.halves(np.array([0, value]), 2**25).second[0])
with ThreadPoolExecutor(3) as pool:
    results = list(pool.map(job, [1, 2, 3]))
if os.fork() == 0:
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
    os._exit(job(4))
print([*results, os.waitstatus_to_exitcode(os.wait()[1])])
"""
        assert run(tmp_path, code) == [1, 2, 3, 4]

    @pytest.mark.parametrize("job", ["locate", "nearest", "envelope"])
    def test_ctrl_c_stops_a_long_kernel(self, job):
        """Each job would take minutes. Its small run loads the kernel before, and shows that it still works after."""
        code = """
import signal, sys, numpy as np
from polyregions.basics import compiling
from polyregions.geometry import linear, search
from polyregions.geometry.partition import Edges
compiling.EAGER = True
signal.signal(signal.SIGINT, signal.default_int_handler)

def prepared(count):
    angles, rays = np.linspace(0.1, 1.4, count), np.arange(count)
    ends = np.c_[np.cos(angles), np.sin(angles)]
    if sys.argv[1] == "envelope":  # level planes, too alike to be shuffled, each replace a face that all touch
        planes = np.zeros((2 * count, 4))
        planes[:count, :2], planes[count:, 2], planes[count:, 3] = ends, 0.1, rays * 1e-30
        return lambda: len(linear.envelope(planes, (-1.0, 1.0, -1.0, 1.0), (1e-13, 1e-13)).winners)
    tree = search.edge_tree(Edges(np.vstack([ends, [0, 0]]), np.full(count, count), rays, rays + 1, rays))
    points, own = np.full((count, 2), 0.01), np.zeros(count, np.int32)
    if sys.argv[1] == "locate":
        return lambda: search.locate(points, (0.0, 0.0), *tree)[0]
    return lambda: search.nearest(points, own, (1.0, 1.0), 0.0, *tree).distances[0]

small, large = prepared(20), prepared(200_000)
before = small()
try:
    print("started", flush=True)
    large()
except KeyboardInterrupt:
    print("interrupted", small() == before, flush=True)
"""
        command = [sys.executable, "-c", code, job]
        with subprocess.Popen(command, cwd=PACKAGE.parent, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout.readline() == "started\n"
                time.sleep(0.3)
                process.send_signal(signal.SIGINT)
                assert process.communicate(timeout=5)[0] == "interrupted True\n"
            finally:
                process.kill()

import os

import matplotlib
import pytest
from hypothesis import settings

from polyregions.basics import compiling

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--compiled", action="store_true", help="compile every kernel at once, with bounds checks")


def pytest_configure(config):
    if config.getoption("--compiled"):
        os.environ["NUMBA_BOUNDSCHECK"] = "1"
        compiling.EAGER = True


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")

"""Linear heads to test with, most of them degenerate on purpose."""

import numpy as np

UNIT = ((0, 1), (0, 1))
SQUARE = ((-1, 1), (-1, 1))


def stripes(count):
    """Class k owns k < x < k + 1."""
    k = np.arange(count)
    return np.c_[k, 0 * k], -k * (k + 1) / 2


def from_sites(sites):
    sites = np.asarray(sites, float)
    return 2 * sites, -(sites**2).sum(axis=1)


def ring(count, phase=0.0):
    angles = phase + 2 * np.pi * np.arange(count) / count
    return np.c_[np.cos(angles), np.sin(angles)]


def lattice(side):
    return np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1).reshape(-1, 2)


def _noise(rng, values):
    return values * (1 + rng.normal(size=np.shape(values)) * 10.0 ** rng.uniform(-17, -11))


def _concurrent(rng, count):
    weight = rng.normal(size=(count, 2)) if rng.random() < 0.5 else ring(count, rng.random())
    return weight, _noise(rng, -weight @ rng.choice([0.1, 0.3, -1, 1, 1 / 3], 2))


def _one_tie_line(rng, count):
    steps = rng.integers(-9, 10, count) / 10
    rows = _noise(rng, steps[:, None] * rng.integers(-9, 10, 3) / 10 + rng.integers(-9, 10, 3) / 10)
    rows[: count // 4] = rng.integers(-9, 10, (count // 4, 3)) / 10
    return rows[:, :2], rows[:, 2]


def _thin_stripes(rng, count):
    """All win, side by side, within about the grain."""
    steps = np.linspace(-1, 1, count)
    rows = steps[:, None] * rng.choice([0.0, 0.1, 1.0, -0.7], 3)
    rows[:, 2] -= steps**2 * 10.0 ** rng.uniform(-16, -10)
    rows[: count // 5] = rng.normal(size=(count // 5, 3)) / 4
    return rows[:, :2], rows[:, 2]


def _ulps_apart(rng, count):
    rows = np.tile(rng.choice([0.0, 1.0, 0.1, -3.0], 3), (count, 1))
    rows += rng.integers(-2, 3, (count, 3)) * np.spacing(rows)
    return rows[:, :2], rows[:, 2]


def _wild_exponents(rng, count):
    rows = rng.integers(-3, 4, (count, 3)) * 10.0 ** rng.choice([-320, -300, -150, -17, 0, 17, 150, 307], (count, 3))
    return rows[:, :2], rows[:, 2]


FAMILIES = {
    "normal": lambda rng, count: (rng.normal(size=(count, 2)), rng.normal(size=count) / 4),
    "integers": lambda rng, count: (rng.integers(-2, 3, (count, 2)), rng.integers(-2, 3, count)),
    "tenths": lambda rng, count: (rng.integers(-9, 10, (count, 2)) / 10, rng.integers(-3, 4, count) / 10),
    "lattice": lambda rng, count: from_sites(_noise(rng, rng.integers(-5, 6, (count, 2)) / rng.choice([4, 5, 10]))),
    "ring": lambda rng, count: from_sites(ring(count, rng.choice([0, 0.3])) * rng.random() + rng.choice([0, 0.1, 1])),
    "cluster": lambda rng, count: from_sites(rng.normal(size=(count, 2)) * 10.0 ** rng.uniform(-14, -11)),
    "concurrent": _concurrent,
    "one tie line": _one_tie_line,
    "thin stripes": _thin_stripes,
    "ulps apart": _ulps_apart,
    "wild exponents": _wild_exponents,
}

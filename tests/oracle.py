"""Each class's region by half-plane clipping in rational arithmetic. Shares no code with the package."""

from fractions import Fraction

import numpy as np


def _clip(polygon, a, b, c):
    kept = []
    for (x0, y0), (x1, y1) in zip(polygon, polygon[1:] + polygon[:1]):
        here, there = a * x0 + b * y0 + c, a * x1 + b * y1 + c
        if here >= 0:
            kept.append((x0, y0))
        if here * there < 0:
            share = here / (here - there)
            kept.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
    return kept


def exact_shares(weight, bias, window):
    """The share of the window that each class wins. Biases may be fractions, or minus infinity."""
    (x0, x1), (y0, y1) = [[Fraction(float(value)) for value in pair] for pair in window]
    rows = {
        index: (Fraction(a), Fraction(b), Fraction(c))
        for index, ((a, b), c) in enumerate(zip(np.asarray(weight, float).tolist(), np.asarray(bias).tolist()))
        if c != -np.inf
    }
    shares = np.zeros(len(bias))
    for index, row in rows.items():
        if any(other < index and rival == row for other, rival in rows.items()):
            continue
        polygon = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        for rival in rows.values():
            polygon = _clip(polygon, *(mine - theirs for mine, theirs in zip(row, rival)))
        twice = sum(p[0] * q[1] - p[1] * q[0] for p, q in zip(polygon, polygon[1:] + polygon[:1]))
        shares[index] = twice / (2 * (x1 - x0) * (y1 - y0))
    return shares

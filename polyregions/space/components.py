"""Dense or sparse data about its mean, and its first two principal components."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from ..basics.arrays import Floats, Ints, as_array, is_sparse, require_finite

DIRECT = 200  # up to this many features, the covariance is solved whole


class Centred:
    """A table less its mean, in raw units or in standard deviations. Directions are columns, in those units."""

    def __init__(self, table: Any, standardize: bool) -> None:
        first = as_array(table[:1])[0].astype(np.float64)
        if is_sparse(table):  # centring would fill the matrix, so it happens inside the products
            require_finite(table.data, "X's stored values")
            self.varies = (table.max(axis=0) - table.min(axis=0)).toarray().ravel() > 0
            self.mean = self.shift = np.where(self.varies, table.mean(axis=0), first)
            variance = (table.multiply(table).mean(axis=0) - self.mean**2).clip(min=1e-300)
        else:
            table = table.astype(np.float64)
            require_finite(table, "X")
            self.varies = np.ptp(table, axis=0) > 0
            self.mean, self.shift = np.where(self.varies, table.mean(axis=0), first), np.zeros(len(first))
            table -= self.mean
            variance = np.einsum("ij,ij->j", table, table) / len(table)
        self.table, self.is_standardised = table, standardize
        self.units = np.sqrt(np.where(self.varies & standardize, variance, 1))

    def take(self, rows: Ints) -> "Centred":
        part = copy.copy(self)
        part.table = self.table[rows]
        return part

    def times(self, directions: Floats) -> Floats:
        return self.table @ (directions / self.units[:, None]) - (self.shift / self.units) @ directions

    def transposed_times(self, columns: Floats) -> Floats:
        return ((columns.T @ self.table).T - np.outer(self.shift, columns.sum(axis=0))) / self.units[:, None]

    def principal_directions(self) -> Floats:
        directions = _leading(lambda each: self.transposed_times(self.times(each)), len(self.mean))
        if abs(directions[~self.varies]).max(initial=0) < 1e-6:
            directions[~self.varies] = 0  # exactly, so that a constant feature keeps its value all over the plane
        return directions * leading_signs(directions)


def leading_signs(directions: Floats) -> Floats:
    """Those that make the largest loading of two directions positive."""
    return np.sign(directions[abs(directions).argmax(axis=0), [0, 1]])


def _leading(multiply: Callable[[Floats], Floats], size: int) -> Floats:
    """The two leading eigenvectors of a symmetric operator that has no negative eigenvalue."""
    if size <= DIRECT:
        return np.linalg.eigh(multiply(np.eye(size)))[1][:, :-3:-1]
    from scipy.sparse.linalg import LinearOperator, eigsh

    start = np.random.default_rng(0).normal(size=size)
    scale = abs(multiply(start[:, None])).max() or 1.0
    # Shifted, because ARPACK fails where the data has fewer than two directions to give.
    shifted = LinearOperator((size, size), lambda v: multiply(v[:, None])[:, 0] / scale + 1e-6 * v, dtype=float)
    return eigsh(shifted, 2, which="LA", v0=start, tol=1e-12)[1][:, ::-1]

"""The first two principal components of dense or sparse data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_array, is_sparse, require_finite

DIRECT = 200  # up to this many features, the covariance is solved whole


def principal_components(table: Any, standardize: bool) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean, the unit of each feature, the two directions in those units, and the data's coordinates."""
    first = as_array(table[:1])[0].astype(np.float64)
    if is_sparse(table):  # centring would fill the matrix, so it happens inside the products
        require_finite(table.data, "X's stored values")
        varies = (table.max(axis=0) - table.min(axis=0)).toarray().ravel() > 0
        mean = shift = np.where(varies, table.mean(axis=0), first)
        variance = (table.multiply(table).mean(axis=0) - mean**2).clip(min=1e-300)
    else:
        table = table.astype(np.float64)
        require_finite(table, "X")
        varies = np.ptp(table, axis=0) > 0
        mean, shift = np.where(varies, table.mean(axis=0), first), np.zeros(len(first))
        table -= mean
        variance = np.einsum("ij,ij->j", table, table) / len(table)
    units = np.sqrt(np.where(varies & standardize, variance, 1))

    def coordinates(directions: Floats) -> Floats:
        return table @ (directions / units[:, None]) - (shift / units) @ directions

    def scatter(directions: Floats) -> Floats:
        along = coordinates(directions)
        return ((along.T @ table).T - np.outer(shift, along.sum(axis=0))) / units[:, None]

    directions = _leading(scatter, len(first))
    if abs(directions[~varies]).max(initial=0) < 1e-6:
        directions[~varies] = 0  # exactly, so that a constant feature keeps its value all over the plane
    directions *= np.sign(directions[abs(directions).argmax(axis=0), [0, 1]])  # the largest loadings are positive
    return mean, units, directions.T, coordinates(directions)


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

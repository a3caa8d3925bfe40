import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polyregions as pr

from .data import customers
from .heads import UNIT
from .partition import areas

TABLE = np.random.default_rng(0).integers(0, 200, (30, 5)) * (
    np.random.default_rng(1).random((30, 5)) < [1, 0.3, 1, 0.8, 0.4]
)
HOLDERS = {
    "list": np.ndarray.tolist,
    "uint8": lambda table: table.astype(np.uint8),
    "float32": lambda table: table.astype(np.float32),
    "tensor": lambda table: torch.tensor(table, dtype=torch.bfloat16, requires_grad=True),
    "csr": scipy.sparse.csr_matrix,
    "coo": scipy.sparse.coo_array,
    "pandas": lambda table: pd.DataFrame(table, columns=list("abcde")),
    "nullable": lambda table: pd.DataFrame(table).convert_dtypes(),
    "polars": lambda table: pl.DataFrame(table, schema=list("abcde")),
}


def box(window):
    return *window.xlim, *window.ylim


def one_row(X, row):
    return X.tocsr()[[row]] if scipy.sparse.issparse(X) else getattr(X, "iloc", X)[row]


MAKERS = {
    "around": lambda X: pr.Window.around(X, features=(3, 1)),
    "pca": pr.Window.pca,
    "standardized": lambda X: pr.Window.pca(X, standardize=True),
    "through": lambda X: pr.Window.through(*(one_row(X, row) for row in range(3))),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("maker", MAKERS)
def test_data_as_users_hold_it(holder, maker):
    X = HOLDERS[holder](TABLE)
    window, expected = pickle.loads(pickle.dumps(MAKERS[maker](X))), MAKERS[maker](TABLE.astype(float))
    assert box(window) == pytest.approx(box(expected))
    np.testing.assert_allclose(window.project(X), expected.project(TABLE), atol=1e-8)
    inputs = window.embed([[1, 2], [3, 4]])
    assert type(inputs) is (type(X) if holder in ("pandas", "nullable", "polars") else np.ndarray)
    np.testing.assert_allclose(np.asarray(inputs, float), expected.embed([[1, 2], [3, 4]]), atol=1e-8)
    np.testing.assert_allclose(window.project(inputs), [[1, 2], [3, 4]])


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("rows", [4, 30])
def test_pca_is_scikit_learns(standardize, rows):
    expected = make_pipeline(StandardScaler(with_std=standardize), PCA(2)).fit_transform(TABLE[:rows])
    window = pr.Window.pca(TABLE[:rows], standardize=standardize)
    np.testing.assert_allclose(window.project(TABLE[:rows]), expected, atol=1e-9)


def test_plane_through_images():
    images = torch.rand(3, 2, 4, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    window = pr.Window.through(*images)
    basis = window.basis.reshape(2, -1)
    np.testing.assert_allclose(basis @ basis.T, np.eye(2), atol=1e-15)
    np.testing.assert_allclose(window.embed(window.project(images)), images.numpy(), atol=1e-14)
    assert pr.Window.around(images, features=((1, 0, 2), 0)).basis[0, 1, 0, 2] == 1


def test_margins_are_relative_and_flat_data_is_usable():
    assert box(pr.Window.around([[0, 0], [1e-4, 1e6]])) == pytest.approx((-5e-6, 1.05e-4, -5e4, 1.05e6))
    assert box(pr.Window.around([[0, 1], [0, 3]], margin=0)) == (-0.5, 0.5, 1, 3)
    assert np.ptp(pr.Window.pca([[0, 0, 0], [1, 2, 3], [3, 6, 9]]).ylim) == pytest.approx(1)
    assert areas(pr.decision_regions(([[1]], [-1]), pr.Window.around([0, 4], margin=0))) == [1, 3]


def test_missing_values_are_skipped_where_that_changes_nothing():
    X = [[0, 0, np.nan], [np.nan, 1, 4], [2, 2, 6]]
    window = pr.Window.around(X, margin=0)
    assert box(window) == (0, 2, 0, 2)
    assert window.embed([1, 1]).tolist() == [[1, 1, 5]]
    assert window.project(X)[0].tolist() == [0, 0]


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_text_columns_are_held(convert):
    frame = convert(customers()[0])
    assert list(pr.Window.around(frame).embed([[30, 1e4]])["city"]) == ["Lima"]
    window = pr.Window.around(frame, features=("income", 0), at={"city": "Oslo", "member": True})
    assert window.names == ("income", "age")
    assert [window.embed([[1e4, 30]])[name][0] for name in frame.columns] == [30, "Oslo", 1e4, 1]


def test_slice_of_a_head():
    window = pr.Window.around([[0, 0, 9], [1, 1, 9]], at={2: 0.5}, margin=0)
    assert areas(pr.decision_regions(([[0, 0, 0], [1, 1, 1]], [0, -1]), window)) == [0.125, 0.875]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pr.Window.around(TABLE, features=(0, 5)), "Unknown feature 5"),
        (lambda: pr.Window.around(customers()[0], features=("age", "size")), "Unknown feature 'size'"),
        (lambda: pr.Window.around(customers()[0], features=("age", "city")), "not numeric"),
        (lambda: pr.Window.around(TABLE, features=(1, 1)), "two different"),
        (lambda: pr.Window.around(TABLE, at={0: 1}), "is an axis"),
        (lambda: pr.Window.around([[0, 1, np.nan], [1, 2, np.nan]]), "only NaN"),
        (lambda: pr.Window.around([[0, np.inf], [1, 2]]), "infinite"),
        (lambda: pr.Window.around(np.zeros((0, 2))), "at least one row"),
        (lambda: pr.Window.pca([[0, 1, np.nan], [1, 2, 3]]), "finite"),
        (lambda: pr.Window.through([0, 0, 0], [0.1, 0.2, 0.3], [0.3, 0.6, 0.9]), "collinear"),
        (lambda: pr.Window.through([1, 2], [1, 2], [0, 0]), "collinear"),
        (lambda: pr.Window.through([1, 2], [1, 2, 3], [0, 0]), "one shape"),
        (lambda: pr.Window(*UNIT, origin=[0, 0, 0], basis=np.eye(2)), "basis must be"),
        (lambda: pr.Window.pca(TABLE).project(TABLE[:, :4]), "must have shape"),
        (lambda: pr.decision_regions((np.ones((3, 4)), None), pr.Window.pca(TABLE)), "4 features.*have 5"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("shape", [(2, 300), (5, 1000), (700, 400)])
@pytest.mark.parametrize("holder", [np.asarray, scipy.sparse.csr_array])
def test_pca_of_many_features(shape, holder):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 2, shape[1]) ** 3
    window = pr.Window.pca(holder(X))
    np.testing.assert_allclose(window.basis @ window.basis.T, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(window.project(X), PCA(2, svd_solver="full").fit_transform(X), atol=1e-5)
    assert box(pr.Window.pca(holder(np.zeros(shape)))) == (-0.5, 0.5, -0.5, 0.5)


def test_a_narrow_range_far_away_and_a_row_as_at():
    assert np.ptp(pr.Window.around([[1.7e12, 0], [1.7e12 + 1, 1]], margin=0).xlim) == 1
    frame = customers()[0]
    assert pr.Window.around(frame, at=frame.iloc[2]).embed([0, 0]).city[0] == frame.city[2]


def test_a_window_is_immutable():
    origin = np.zeros(3)
    window = pickle.loads(pickle.dumps(pr.Window(*UNIT, origin=origin, basis=np.eye(3)[:2])))
    for change in (
        lambda: setattr(window, "xlim", (0, 2)),
        lambda: delattr(window, "names"),
        lambda: setattr(window, "new", 1),
    ):
        with pytest.raises(AttributeError, match="immutable"):
            change()
    for change in (lambda: window.origin.fill(1), lambda: window.basis.setflags(write=True)):
        with pytest.raises(ValueError, match=r"read-only|WRITEABLE"):
            change()
    assert origin.flags.writeable


def test_windows_compare_by_all_that_they_hold():
    frame = customers()[0]
    makers = [
        lambda: pr.Window.around(frame),
        lambda: pr.Window.around(frame, at={"city": "Oslo"}),
        lambda: pr.Window.around(frame, at={"city": None}),
        lambda: pr.Window.around(frame, at={"member": np.nan}),
        lambda: pr.Window.around(frame.astype({"member": int})),
        lambda: pr.Window.around(frame.rename(columns={"member": "guest"})),
        lambda: pr.Window.around(pl.DataFrame(frame.to_dict("list"))),
        lambda: pr.Window.around(frame.drop(columns="city").to_numpy(float)),
    ]
    windows, again = [make() for make in makers], [pickle.loads(pickle.dumps(make())) for make in makers]
    assert [[first == second for first in windows] for second in again] == np.eye(len(makers)).tolist()
    assert len({*windows, *again}) == len(makers)
    assert pr.Window.around([[0, 0], [1, 1]], margin=0) == pr.Window(*UNIT)

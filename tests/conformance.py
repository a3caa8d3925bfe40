"""What every supported model must pass. The expected labels come from the model, on rows that are built here."""

import numpy as np
import pandas as pd
import polars as pl

import polyregions as pr

from .partition import check_partition, random_points

AXES = "income", "age"
NUMBERS = ["age", "code", "income", "member", "debt"]
HELD = {"code": 2, "member": True, "debt": 1.25, "city": "Oslo", "plan": "gold"}


def table(classes=3, count=240):
    """Unbalanced, with integers, floats, booleans, text and a category, of which each matters."""
    rng = np.random.default_rng(classes)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "city": rng.choice(["Lima", "Oslo", "Pune"], count),
            "code": rng.integers(1, 4, count),
            "income": rng.uniform(20, 90, count),
            "member": rng.random(count) < 0.4,
            "plan": pd.Categorical(rng.choice(["basic", "gold"], count), ["none", "gold", "basic"]),
            "debt": rng.uniform(0, 3, count),
        },
        index=rng.permutation(count) + 100,
    )
    worth = X.age / 20 + X.income / 12 + (X.code == 2) + X.member - X.debt / 2 + (X.city == "Oslo") + (X.plan == "gold")
    worth = worth + rng.normal(0, 0.3, count)
    return X, np.digitize(worth, np.quantile(worth, [0.55, 0.8][: classes - 1]))


def rows_at(points, X, held):
    """A frame like X, in its own order and types, with the two axes as floats."""
    rows = X.iloc[np.zeros(len(points), int)].reset_index(drop=True)
    for name in set(held) & set(X):
        rows[name] = pd.Series([held[name]] * len(points), dtype=X[name].dtype)
    return rows.assign(**dict(zip(AXES, points.T)))


def as_polars(frame):
    return pl.from_pandas(frame.reset_index(drop=True))


def as_floats(frame):
    return frame.to_numpy(np.float64)


def check_conforms(
    model, X, predict=None, holder=lambda frame: frame, exact=None, held=HELD, by_name=True, resolution=24, **options
):
    """`holder` turns a pandas frame into what the model was fitted on. `exact` is the expected route, if known."""
    held = {name: value for name, value in held.items() if name in X}
    if holder is as_floats:
        place = X.columns.get_loc
        window = pr.Window.around(as_floats(X), [*map(place, AXES)], at={place(name): held[name] for name in held})
    else:
        shown = X[np.random.default_rng(1).permutation(X.columns)] if by_name else X
        window = pr.Window.around(holder(shown), AXES, at=held)
    regions = check_partition(pr.decision_regions(model, window, resolution=resolution, **options))
    assert exact in (None, regions.exact), regions

    def expected_at(points):
        return np.asarray((predict or model.predict)(holder(rows_at(points, X, held)))).ravel()

    points = random_points(window, 600)
    assert np.mean(regions.label_at(points) != expected_at(points)) <= (0 if regions.exact else 0.02)
    grid = pr.evaluate_grid(model, window, resolution=(9, 7), **options)
    pixels = np.stack(np.meshgrid(grid.x.numpy(), grid.y.numpy()), axis=-1).reshape(-1, 2)
    assert [grid.classes[index] for index in grid.values.flatten()] == expected_at(pixels).tolist()
    return regions

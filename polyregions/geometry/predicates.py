"""Signs that are always right: computed in floats, and again exactly when the error bound leaves doubt.

A row is the constraint a·x + b·y + constant <= w·z: a score plane if w = 1, a wall if w = 0. Only exact steps read
the table that the rows came from.
"""

from ..basics.arrays import Floats
from ..basics.compensated import exact_product, exact_sum
from ..basics.compiling import inlined
from .exact import NO_PLACE, Row, determinant, quotient, slope_determinant

Point = tuple[float, float]

EPSILON = 2.0**-53
UNDERFLOW = 2.0**-1000  # more than a product can lose by underflowing
# With three rows, these give the numerators of Cramer's rule.
X_ROW = Row(-1.0, 0.0, 0.0, 0.0, 0.0, NO_PLACE)
Y_ROW = Row(0.0, -1.0, 0.0, 0.0, 0.0, NO_PLACE)


@inlined
def point_at(vertices: Floats, vertex: int) -> Point:
    return vertices[vertex, 0], vertices[vertex, 1]


@inlined
def _less(row: Row, plane: Row) -> tuple[float, float, float, float]:
    """The line where a row meets a plane, and the size of the terms that made its constant."""
    high, low = row.c - row.w * plane.c, row.c_low - row.w * plane.c_low
    size = abs(high) + 2 * (abs(row.c_low) + abs(plane.c_low))  # which covers the tails, as an error of it
    return row.a - row.w * plane.a, row.b - row.w * plane.b, high + low, size


@inlined
def slope_turn(first: Row, second: Row, plane: Row) -> float:
    """Positive if the three rows' slopes (a, b) turn left. A wall's slope lies at infinity."""
    left = (first.a - first.w * plane.a) * (second.b - second.w * plane.b)
    right = (first.b - first.w * plane.b) * (second.a - second.w * plane.a)
    if abs(left - right) > 4 * EPSILON * (abs(left) + abs(right)) + UNDERFLOW:
        return left - right
    return slope_determinant(first, second, plane)[0]


@inlined
def turn(first: Point, second: Point, third: Point) -> float:
    """Positive if the points turn left, negative if right, and zero if they lie on one line."""
    return slope_turn(_with_slope(first), _with_slope(second), _with_slope(third))


@inlined
def _with_slope(slope: Point) -> Row:
    return Row(slope[0], slope[1], 0.0, 0.0, 1.0, NO_PLACE)


@inlined
def rises_above(first: Row, second: Row, third: Row, plane: Row, table: Floats) -> bool:
    """Whether the plane is strictly above the vertex of three rows whose slopes turn left."""
    a1, b1, c1, size1 = _less(first, plane)
    a2, b2, c2, size2 = _less(second, plane)
    a3, b3, c3, size3 = _less(third, plane)
    estimate = c1 * (a2 * b3 - a3 * b2) + c2 * (a3 * b1 - a1 * b3) + c3 * (a1 * b2 - a2 * b1)
    size = (
        size1 * (abs(a2 * b3) + abs(a3 * b2) + UNDERFLOW)
        + size2 * (abs(a3 * b1) + abs(a1 * b3) + UNDERFLOW)
        + size3 * (abs(a1 * b2) + abs(a2 * b1) + UNDERFLOW)
    )
    if abs(estimate) > 10 * EPSILON * size + UNDERFLOW:
        return estimate < 0
    return determinant(first, second, third, plane, table)[0] < 0


@inlined
def meeting_point(first: Row, second: Row, plane: Row, table: Floats, tolerance: Point) -> Point:
    """The (x, y) where two rows and a plane meet: within the tolerance, or else within two ulps."""
    x, y, is_close = _estimate(first, second, plane, 0.0, tolerance)
    return (x, y) if is_close else _refined(first, second, plane, table, (x, y), tolerance)


@inlined
def _estimate(first: Row, second: Row, plane: Row, doubt: float, tolerance: Point) -> tuple[float, float, bool]:
    """`doubt` is how far the rows' constants are off already."""
    a1, b1, c1, size1 = _less(first, plane)
    a2, b2, c2, size2 = _less(second, plane)
    divisor = a1 * b2 - a2 * b1
    divisor_size = abs(a1 * b2) + abs(a2 * b1) + UNDERFLOW
    if not abs(divisor) > 64 * EPSILON * divisor_size:
        return 0.0, 0.0, False
    x, y = (b1 * c2 - b2 * c1) / divisor, (a2 * c1 - a1 * c2) / divisor
    size1, size2, error = size1 + doubt / EPSILON, size2 + doubt / EPSILON, 6 * EPSILON / abs(divisor)
    x_error = error * (abs(b1) * size2 + abs(b2) * size1 + abs(x) * divisor_size + UNDERFLOW)
    y_error = error * (abs(a1) * size2 + abs(a2) * size1 + abs(y) * divisor_size + UNDERFLOW)
    return x, y, x_error < tolerance[0] and y_error < tolerance[1] and error > UNDERFLOW


@inlined
def _refined(first: Row, second: Row, plane: Row, table: Floats, guess: Point, tolerance: Point) -> Point:
    """Solve again with the origin at the guess, which is enough for windows far from the origin. Else be exact."""
    moved = recentred(first, guess), recentred(second, guess), recentred(plane, guess)
    doubt = moved[0][1] + moved[1][1] + moved[2][1]
    x, y, is_close = _estimate(moved[0][0], moved[1][0], moved[2][0], doubt, tolerance)
    if is_close:
        return guess[0] + x, guess[1] + y
    divisor = slope_determinant(first, second, plane)
    x = quotient(determinant(first, second, plane, X_ROW, table), divisor)
    return x, quotient(determinant(first, second, plane, Y_ROW, table), divisor)


@inlined
def recentred(row: Row, origin: Point) -> tuple[Row, float]:
    """The row as seen from another origin, and a bound on the error of its constant."""
    (along_x, x_error), (along_y, y_error) = exact_product(row.a, origin[0]), exact_product(row.b, origin[1])
    partial, first_error = exact_sum(along_x, along_y)
    high, second_error = exact_sum(partial, row.c)
    low = x_error + y_error + first_error + second_error + row.c_low
    size = 3 * EPSILON * (abs(along_x) + abs(along_y) + abs(row.c)) + 3 * abs(row.c_low)
    return Row(row.a, row.b, high, low, row.w, NO_PLACE), 4 * EPSILON * size + UNDERFLOW

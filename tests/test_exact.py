from fractions import Fraction
from itertools import combinations, permutations
from math import prod

from hypothesis import given, settings
from hypothesis import strategies as st

from polyregions.geometry.exact import Row, determinant

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 0.1, 0.3, 1.0, -1.0, 5e-324])
rows = st.builds(Row, numbers, numbers, numbers, numbers, st.sampled_from([0.0, 1.0]))


@settings(max_examples=300)
@given(st.lists(rows, min_size=4, max_size=4))
def test_determinant_equals_the_rational_one(matrix):
    exact = [[Fraction(a), Fraction(b), Fraction(c) + Fraction(low), Fraction(w)] for a, b, c, low, w in matrix]
    expected = sum(
        (-1) ** sum(a > b for a, b in combinations(order, 2)) * prod(exact[row][order[row]] for row in range(4))
        for order in permutations(range(4))
    )
    value, exponent = determinant(*matrix)
    assert abs(Fraction(value) * Fraction(2) ** int(exponent) - expected) <= abs(expected) / 2**51

from fractions import Fraction
from itertools import combinations, permutations
from math import prod

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from polyregions.basics.compensated import take_leading
from polyregions.geometry.exact import Row, determinant, slope_determinant

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 0.1, 0.3, 1.0, -1.0, 5e-324])
rows = st.tuples(*[numbers] * 6, st.sampled_from([0.0, 1.0]))  # a, b, four terms of the constant, and w


def check_determinant(found, matrix):
    expected = sum(
        (-1) ** sum(a > b for a, b in combinations(order, 2))
        * prod(Fraction(row[column]) for row, column in zip(matrix, order))
        for order in permutations(range(len(matrix)))
    )
    assert abs(Fraction(found[0]) * Fraction(2) ** int(found[1]) - expected) <= abs(expected) / 2**51


@settings(max_examples=300)
@given(st.lists(rows, min_size=4, max_size=4))
def test_determinants_equal_the_rational_ones(matrix):
    named = [Row(*row[:4], row[-1], place) for place, row in enumerate(matrix)]
    exact = [[a, b, sum(map(Fraction, terms)), w] for a, b, *terms, w in matrix]
    check_determinant(determinant(*named, np.array(matrix)[:, :-1]), exact)
    check_determinant(slope_determinant(*named[:3]), [[a, b, w] for a, b, _, w in exact[:3]])


@settings(max_examples=300)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=20), st.integers(0, 20))
def test_taking_the_leading_part_of_a_sum_loses_nothing(values, cancelled):
    terms = np.array(values + [-value for value in values[:cancelled]])
    leading, left = take_leading(terms, len(terms))
    rest = sum(map(Fraction, terms[:left]))
    assert Fraction(leading) + rest == sum(map(Fraction, values[cancelled:]))
    assert abs(rest) <= abs(Fraction(leading)) / 2**51 * Fraction(1001, 1000)

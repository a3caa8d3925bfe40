"""Exact determinants of float64 rows, over the whole exponent range.

Every term is a product of three floats. It is multiplied out in integer digits and added to one long
fixed-point number, so nothing rounds, overflows or underflows.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import filled, inlined, jitable

# The columns of a table of rows. Those from TAILS on, if any, are further terms of the constant c + c_low. Together
# they may be no larger than about 2**-51 of c_low, so that estimates can do without them.
A, B, C, C_LOW, TAILS = range(5)
NO_PLACE = -1


class Row(NamedTuple):
    """Stands for (a, b, c + c_low + tails, w), where w is 0 or 1."""

    a: float
    b: float
    c: float
    c_low: float
    w: float
    place: int  # in the table, or NO_PLACE for a row without tails


Split = tuple[int, int]
Scaled = tuple[float, int]  # value * 2 ** exponent: right to an ulp, and with the exact sign

DIGIT_BITS = 27  # two digits hold a mantissa, and hundreds of digit products fit an int64
DIGIT_MASK = (1 << DIGIT_BITS) - 1
EXPONENT_OFFSET = 1075
DIGITS = 3 * 2047 // DIGIT_BITS + 9


@inlined
def _split(value: float) -> Split:
    """Integers with value = mantissa * 2 ** (exponent - EXPONENT_OFFSET)."""
    bits = int(np.float64(value).view(np.int64))
    exponent = (bits >> 52) & 2047
    mantissa = (bits & ((1 << 52) - 1)) | (int(exponent > 0) << 52)
    return (-mantissa if bits < 0 else mantissa), max(exponent, 1)


@inlined
def _add_product(total: Ints, first: Split, second: Split, third: Split) -> int:
    """Add the product to the total, and return the lowest digit that it touched."""
    exponent = first[1] + second[1] + third[1]
    place = exponent // DIGIT_BITS
    shift = exponent - place * DIGIT_BITS

    first_low, first_high = first[0] & DIGIT_MASK, first[0] >> DIGIT_BITS
    second_low, second_high = second[0] & DIGIT_MASK, second[0] >> DIGIT_BITS
    pair0 = first_low * second_low
    pair1 = first_low * second_high + first_high * second_low + (pair0 >> DIGIT_BITS)
    pair2 = first_high * second_high + (pair1 >> DIGIT_BITS)
    pair0, pair1, pair2, pair3 = pair0 & DIGIT_MASK, pair1 & DIGIT_MASK, pair2 & DIGIT_MASK, pair2 >> DIGIT_BITS

    third0 = (third[0] & DIGIT_MASK) << shift
    third1 = ((third[0] >> DIGIT_BITS) << shift) + (third0 >> DIGIT_BITS)
    third0, third1, third2 = third0 & DIGIT_MASK, third1 & DIGIT_MASK, third1 >> DIGIT_BITS

    total[place] += pair0 * third0
    total[place + 1] += pair1 * third0 + pair0 * third1
    total[place + 2] += pair2 * third0 + pair1 * third1 + pair0 * third2
    total[place + 3] += pair3 * third0 + pair2 * third1 + pair1 * third2
    total[place + 4] += pair3 * third1 + pair2 * third2
    total[place + 5] += pair3 * third2
    return place


@jitable
def determinant(first: Row, second: Row, third: Row, fourth: Row, table: Floats) -> Scaled:
    """Of the rows (a, b, constant, w), with the tails of their constants from the table."""
    rows = (first, second, third, fourth)
    total = filled(DIGITS, 0, np.int64)
    lowest, highest = DIGITS, 0
    for w_row in range(4):
        if rows[w_row].w == 0:
            continue
        sign = 1 if w_row & 1 else -1
        for step in range(1, 4):
            row = rows[(w_row + step) & 3]
            after, before = rows[(w_row + step % 3 + 1) & 3], rows[(w_row + (step + 1) % 3 + 1) & 3]
            for column in range(C, TAILS if row.place == NO_PLACE else table.shape[1]):
                c = row.c if column == C else row.c_low if column == C_LOW else table[row.place, column]
                if c != 0:
                    lowest, highest = _add_minor(total, lowest, highest, sign * c, after, before)
    return _rounded(total, lowest, highest)


@jitable
def slope_determinant(first: Row, second: Row, third: Row) -> Scaled:
    """Of the rows (a, b, w)."""
    total = filled(DIGITS, 0, np.int64)
    lowest, highest = DIGITS, 0
    for row, after, before in ((first, second, third), (second, third, first), (third, first, second)):
        if row.w != 0:
            lowest, highest = _add_minor(total, lowest, highest, row.w, after, before)
    return _rounded(total, lowest, highest)


@inlined
def _add_minor(total: Ints, lowest: int, highest: int, factor: float, first: Row, second: Row) -> tuple[int, int]:
    """Add the factor times the cross product of two rows' slopes, and widen the range of places where terms start."""
    for a, b in ((first.a, second.b), (-second.a, first.b)):
        if a != 0 and b != 0:
            place = _add_product(total, _split(a), _split(b), _split(factor))
            lowest, highest = min(lowest, place), max(highest, place)
    return lowest, highest


@inlined
def _rounded(total: Ints, lowest: int, highest: int) -> Scaled:
    # Carry into balanced digits, so that the leading one has the sign of the whole.
    leading = -1
    for place in range(lowest, highest + 8):
        carry = (total[place] + (1 << (DIGIT_BITS - 1))) >> DIGIT_BITS
        total[place] -= carry << DIGIT_BITS
        total[place + 1] += carry
        if total[place] != 0:
            leading = place
    value = 0.0
    for place in range(max(leading - 3, 0), leading + 1):
        value = value / (1 << DIGIT_BITS) + total[place]
    return value, leading * DIGIT_BITS - 3 * EXPONENT_OFFSET


@jitable
def quotient(numerator: Scaled, denominator: Scaled) -> float:
    # In two steps, because ldexp raises on overflow when interpreted.
    exponent = max(min(numerator[1] - denominator[1], 2000), -2000)
    return numerator[0] / denominator[0] * math.ldexp(1.0, exponent // 2) * math.ldexp(1.0, exponent - exponent // 2)

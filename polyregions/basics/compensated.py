"""Sums and products with their rounding errors, for floats and arrays alike."""

from typing import Any

from .compiling import inlined


@inlined
def exact_sum(first: Any, second: Any) -> tuple[Any, Any]:
    """The rounded sum and its error (Knuth)."""
    total = first + second
    from_second = total - first
    return total, (first - (total - from_second)) + (second - from_second)


@inlined
def exact_product(first: Any, second: Any) -> tuple[Any, Any]:
    """The rounded product and its error (Dekker)."""
    (first_high, first_low), (second_high, second_low) = _halves(first), _halves(second)
    product = first * second
    error = first_high * second_high - product + first_high * second_low + first_low * second_high
    return product, error + first_low * second_low


@inlined
def _halves(value: Any) -> tuple[Any, Any]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


@inlined
def take_leading(terms: Any, count: int) -> tuple[float, int]:
    """Take their sum, to 2**-51 of itself, out of the first `count` terms. Returns it and how many terms are left.

    Each pass leaves the rounding errors of a running sum in the terms' place, so the exact total never changes.
    """
    while True:
        total, left, doubt = terms[0], 0, 0.0
        for place in range(1, count):
            total, error = exact_sum(total, terms[place])
            terms[left] = error
            left, doubt = left + int(error != 0), doubt + abs(error)
        if not doubt > 2.0**-51 * abs(total):
            return total, left
        terms[left], count = total, left + 1

"""The product of a vector and a matrix for kernels. BLAS would bring its own threads, and its own order of adding."""

import numpy as np

from .arrays import Floats
from .compiling import compiled_as


def _in_loops(out: Floats, factors: Floats, matrix: Floats, top: int, left: int, of_sizes: bool) -> None:
    done = 0
    while done + 4 <= len(factors):  # four rows to each load and store of the output
        first, second = matrix[top + done][left:], matrix[top + done + 1][left:]
        third, fourth = matrix[top + done + 2][left:], matrix[top + done + 3][left:]
        a, b, c, d = factors[done], factors[done + 1], factors[done + 2], factors[done + 3]
        for column in range(len(out)):
            e, f, g, h = first[column], second[column], third[column], fourth[column]
            if of_sizes:
                e, f, g, h = abs(e), abs(f), abs(g), abs(h)
            out[column] = out[column] + a * e + b * f + c * g + d * h
        done += 4
    for row in range(done, len(factors)):
        first, a = matrix[top + row][left:], factors[row]
        for column in range(len(out)):
            out[column] += a * (abs(first[column]) if of_sizes else first[column])


@compiled_as(_in_loops)
def add_product(out: Floats, factors: Floats, matrix: Floats, top: int, left: int, of_sizes: bool) -> None:
    """Add a block of the matrix, or its absolute values, row by row. Compiled, it gives the same bits."""
    block = matrix[top : top + len(factors), left : left + len(out)]
    terms = factors[:, None] * (abs(block) if of_sizes else block)
    terms[0] += out
    out[:] = np.add.accumulate(terms)[-1]

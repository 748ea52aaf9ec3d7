"""The wide path's definition: a matrix product rules out the clusters that cannot be a row's cheapest.

``|x - c|^2 = |x|^2 + |c|^2 - 2 x.c``. The right side is quick but rounds differently in every BLAS, so it
only screens. Where it leaves several candidates the exact costs decide, and labels stay the same everywhere.
"""

from typing import Any, TypeGuard

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.backends.shapes import AnyCosts

LEAST_COLUMNS, LEAST_CLUSTERS = 64, 16  # for a product in float32 to be worth storing
UNDERFLOW = 1e-30


def is_wide(costs: AnyCosts) -> TypeGuard[Costs]:
    if not isinstance(costs, Costs) or costs.shares is not None:
        return False
    return len(costs.scales) >= LEAST_COLUMNS and costs.k >= LEAST_CLUSTERS


def rounding(rows: Rows) -> float:
    """How far a float32 sum over a row's columns can be off, in any order, as a share of its terms."""
    return float(6.2e-8 * (rows.numbers.shape[1] + rows.codes.shape[1] + 8))


def candidates(xp: Any, rows: Rows, costs: Costs) -> Array:
    """Bool (n, k): the clusters that may be each row's cheapest. All of them, if a number is missing."""
    squares = (costs.centres * costs.centres).sum(axis=1)
    estimates = squares - 2 * rows.numbers @ (costs.centres * costs.scales).T
    sizes = squares + ((rows.numbers * costs.scales) ** 2).sum(axis=1, keepdims=True)
    for column in range(rows.codes.shape[1]):
        entries = costs.table[rows.codes[:, column]]
        estimates, sizes = estimates + entries, sizes + abs(entries)
    # The estimate and the exact cost are each off by at most twice the rounding of these sizes.
    errors = np.float32(4 * rounding(rows)) * sizes + np.float32(UNDERFLOW)
    return ~(estimates - errors > (estimates + errors).min(axis=1, keepdims=True))

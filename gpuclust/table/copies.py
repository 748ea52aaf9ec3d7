"""Numeric columns that only repeat an earlier one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.distributions import Distributions
from gpuclust.table.values import Floats
from gpuclust.threads import quiet_blas

COPY_CORRELATION = 0.99
FEWEST_ROWS = 20  # fewer can agree by chance
SCREEN_ROWS = 256
SCREEN_COLUMNS = 512
SCREEN_CORRELATION = 0.9
CLOSE_CORRELATION = 0.988


def find_copies(
    found: Distributions, lines: Sequence[int], droppable: Sequence[bool], order_free: bool
) -> dict[int, tuple[int, float]]:
    """For each near copy among these distributions, the earlier one that it repeats and their correlation."""
    n_rows = found.cells.shape[1]
    if not any(droppable[1:]) or n_rows < FEWEST_ROWS:
        return {}
    chosen = np.array(lines)
    # A few rows are screened without their extremes, which could hide a copy there or fake many.
    places = np.array([found.counts // 20, found.counts - 1 - found.counts // 20])
    first, last = found.at(places)[:, chosen, None]
    some = found.cells[chosen, :: 1 if order_free else max(1, n_rows // SCREEN_ROWS)]
    some = np.where(first < last, some.clip(first, last), some)
    suspects = _screen(found.tamed(some, chosen), SCREEN_CORRELATION)
    if sum(map(len, suspects.values())) > len(chosen):  # too many to try one by one
        suspects = _screen(found.tamed(found.cells[chosen], chosen), CLOSE_CORRELATION)
    copies: dict[int, tuple[int, float]] = {}
    for at, others in suspects.items():
        for earlier in chosen[others].tolist() if droppable[at] else ():
            if earlier not in copies and (correlation := _correlation(found, earlier, lines[at])):
                copies[lines[at]] = earlier, correlation
                break
    return copies


@quiet_blas()
def _screen(values: Floats, least: float) -> dict[int, NDArray[np.intp]]:
    """For each line, the earlier ones that go along with it, over the rows that both have."""
    present = ~np.isnan(values)
    if not (complete := present.all()):
        values = np.where(present, values, 0.0)
    values -= values.sum(axis=1, keepdims=True) / np.maximum(1, present.sum(axis=1, keepdims=True))
    values *= present
    values /= np.maximum(np.sqrt(np.vecdot(values, values)), 1e-300)[:, None]
    units, suspects = values.astype(np.float32), {}
    for start in range(0, len(units), SCREEN_COLUMNS):
        own, earlier = slice(start, start + SCREEN_COLUMNS), slice(start + SCREEN_COLUMNS)
        norms: float | NDArray[np.float32] = 1.0
        if not complete:
            squares, marks = units[earlier] ** 2, present[earlier].astype(np.float32)
            norms = (squares[own] @ marks.T) * (marks[own] @ squares.T)
        close = np.tril((units[own] @ units[earlier].T) ** 2 > least**2 * norms, start - 1)
        for offset in np.flatnonzero(close.any(axis=1)).tolist():
            suspects[start + offset] = np.flatnonzero(close[offset])
    return suspects


def _correlation(found: Distributions, first: int, second: int) -> float:
    """The correlation if it is that of a copy, in values and in ranks, else 0."""
    pair = found.tamed(found.cells[[first, second]], [first, second])
    both = ~np.isnan(pair).any(axis=0)
    # A column that fills many of the other's gaps is more than a copy.
    if np.count_nonzero(both) < max(FEWEST_ROWS, found.counts[second] / 2):
        return 0.0
    pair = pair[:, both]
    weights = np.ones(pair.shape[1]) if found.row_weights is None else found.row_weights[both]
    if abs(correlation := _pearson(pair, weights)) < COPY_CORRELATION:
        return 0.0
    ranks = np.array([_ranks(each, weights) for each in pair])
    return correlation if abs(_pearson(ranks, weights)) >= COPY_CORRELATION else 0.0


def _pearson(pair: Floats, weights: Floats) -> float:
    shares = weights / weights.sum()
    x, y = (values - shares @ values for values in pair)
    norm = np.sqrt(shares @ (x * x)) * np.sqrt(shares @ (y * y))
    return float(shares @ (x * y) / norm) if norm else 0.0


def _ranks(values: Floats, weights: Floats) -> Floats:
    groups = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(groups, weights)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2)[groups]
    return ranks

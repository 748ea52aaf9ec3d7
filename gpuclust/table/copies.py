"""Numeric columns that only repeat an earlier one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.calibration import Sample

COPY_CORRELATION = 0.99
FEWEST_ROWS = 20  # fewer can agree by chance
SCREEN_ROWS = 256
SCREEN_QUANTILES = 32
SCREEN_CORRELATION = 0.9
CLOSE_CORRELATION = 0.988
SCREEN_COLUMNS = 512


def find_copies(samples: Sequence[Sample], droppable: Sequence[bool]) -> dict[int, tuple[int, float]]:
    """For each near copy, the earlier column that it repeats and their correlation."""
    if len(samples) < 2 or not any(droppable[1:]) or len(samples[0].numbers) < FEWEST_ROWS:
        return {}
    step = max(1, len(samples[0].numbers) // SCREEN_ROWS)
    suspects = _screen(samples, step, SCREEN_CORRELATION)
    if sum(map(len, suspects.values())) > len(samples):  # too many to try one by one
        suspects = _screen(samples, 1, CLOSE_CORRELATION)
    copies: dict[int, tuple[int, float]] = {}
    for column, others in suspects.items():
        for earlier in others.tolist() if droppable[column] else ():
            if earlier not in copies and (found := _correlation(samples[earlier], samples[column])):
                copies[column] = earlier, found
                break
    return copies


def _screen(samples: Sequence[Sample], step: int, least: float) -> dict[int, NDArray[np.int32]]:
    """For each column, the earlier ones whose ranks in every `step`-th row correlate with its own."""
    shape = len(samples), len(samples[0].numbers.values[::step])
    ranks, present = np.empty(shape, np.float32), np.empty(shape, np.bool_)
    for line, sample in enumerate(samples):
        numbers = sample.numbers.take(slice(None, None, step))
        quantiles = sample.sorted[:: 1 if step == 1 else max(1, len(sample.sorted) // SCREEN_QUANTILES)]
        below, up_to = (quantiles.searchsorted(numbers.values, side) for side in ("left", "right"))
        ranks[line], present[line] = below + up_to, numbers.present()
    ranks *= present
    ranks -= ranks.sum(axis=1, keepdims=True) / np.maximum(1, present.sum(axis=1, keepdims=True))
    ranks *= present
    suspects = {}
    for start in range(0, len(samples), SCREEN_COLUMNS):
        stop = start + SCREEN_COLUMNS
        close = np.tril(_correlated(ranks[:stop], present[:stop], start, least), start - 1)
        for offset in np.flatnonzero(close.any(axis=1)).tolist():
            suspects[start + offset] = np.flatnonzero(close[offset]).astype(np.int32)
    return suspects


def _correlated(
    ranks: NDArray[np.float32], present: NDArray[np.bool_], start: int, least: float
) -> NDArray[np.bool_]:
    """Which columns from `start` on go along with which others, over the rows that both have."""
    products, squares = ranks[start:] @ ranks.T, ranks * ranks
    if present.all():
        norms = np.outer(squares[start:].sum(axis=1), squares.sum(axis=1))
    else:
        marks = present.astype(np.float32)
        norms = (squares[start:] @ marks.T) * (marks[start:] @ squares.T)
    close: NDArray[np.bool_] = products * products > least**2 * norms
    return close


def _correlation(first: Sample, second: Sample) -> float:
    """The correlation if it is that of a copy, in values and in ranks, else 0."""
    both = first.numbers.present() & second.numbers.present()
    # A column that fills many of the other's gaps is more than a copy.
    if np.count_nonzero(both) < max(FEWEST_ROWS, len(second.sorted) / 2):
        return 0.0
    weights = np.ones(np.count_nonzero(both)) if first.row_weights is None else first.row_weights[both]
    pair = [sample.tamed(sample.numbers.values[both]) for sample in (first, second)]
    found = _pearson(pair, weights)
    if abs(found) < COPY_CORRELATION:
        return 0.0
    return (
        found if abs(_pearson([_ranks(each, weights) for each in pair], weights)) >= COPY_CORRELATION else 0.0
    )


def _pearson(pair: Sequence[NDArray[np.float64]], weights: NDArray[np.float64]) -> float:
    shares = weights / weights.sum()
    x, y = (values - shares @ values for values in pair)
    norm = np.sqrt(shares @ (x * x)) * np.sqrt(shares @ (y * y))
    return float(shares @ (x * y) / norm) if norm else 0.0


def _ranks(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    groups = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(groups, weights)
    ranks: NDArray[np.float64] = (np.cumsum(sizes) - sizes / 2)[groups]
    return ranks

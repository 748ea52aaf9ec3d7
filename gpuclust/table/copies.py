"""Numeric columns that only repeat an earlier one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.calibration import Sample

COPY_CORRELATION = 0.99
FEWEST_ROWS = 20  # fewer can agree by chance
SCREEN_ROWS = 256
SCREEN_CORRELATION = 0.9
SCREEN_COLUMNS = 512


def find_copies(samples: Sequence[Sample], droppable: Sequence[bool]) -> dict[int, tuple[int, float]]:
    """For each near copy, the earlier column that it repeats and their correlation."""
    if len(samples) < 2 or not any(droppable[1:]) or len(samples[0].numbers) < FEWEST_ROWS:
        return {}
    screen, present = _screen(samples)
    copies: dict[int, tuple[int, float]] = {}
    for start in range(0, len(samples), SCREEN_COLUMNS):
        stop = start + SCREEN_COLUMNS
        suspects = np.tril(_suspects(screen[:stop], present[:stop], start), start - 1)
        for offset in np.flatnonzero(suspects.any(axis=1)).tolist():
            column = start + offset
            for earlier in np.flatnonzero(suspects[offset]).tolist() if droppable[column] else ():
                if earlier not in copies and (found := _correlation(samples[earlier], samples[column])):
                    copies[column] = earlier, found
                    break
    return copies


def _screen(samples: Sequence[Sample]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """A few rows of each column as ranks from -1 to 1, with 0 where a cell is missing."""
    rows = slice(None, None, max(1, len(samples[0].numbers) // SCREEN_ROWS))
    ranks, present = [], []
    for sample in samples:
        numbers = sample.numbers.take(rows)
        ranks.append(np.searchsorted(sample.sorted, numbers.values) / max(1, len(sample.sorted)))
        present.append(numbers.present())
    marks = np.array(present)
    screen = np.array(ranks, np.float32) * marks
    screen -= screen.sum(axis=1, keepdims=True) / np.maximum(1, marks.sum(axis=1, keepdims=True))
    return screen * marks, marks


def _suspects(screen: NDArray[np.float32], present: NDArray[np.bool_], start: int) -> NDArray[np.bool_]:
    """Which columns from `start` on go along with which others, over the rows that both have."""
    products, squares = screen[start:] @ screen.T, screen * screen
    if present.all():
        norms = np.outer(squares[start:].sum(axis=1), squares.sum(axis=1))
    else:
        marks = present.astype(np.float32)
        norms = (squares[start:] @ marks.T) * (marks[start:] @ squares.T)
    suspects: NDArray[np.bool_] = products * products > SCREEN_CORRELATION**2 * norms
    return suspects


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

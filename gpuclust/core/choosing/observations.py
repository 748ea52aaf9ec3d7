"""Which rows count as independent observations, when some are weighted or are copies of others."""

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.hashing import hash_words, sample_positions

FEWEST_ORIGINALS = 100  # fewer distinct rows that repeat may be the clusters themselves
MOST_COINCIDENCES = 0.1  # equal rows that each row would meet by chance
FULL_WEIGHT_QUANTILE = 0.9
PILE = 20  # a row this much commoner still is a group by itself, such as customers with no orders


def draw_observations(sample: Rows, size: int, seed: int) -> Rows:
    """At most `size` rows without weights, among which chance patterns are as rare as tests assume.

    Whole weights count as repeated rows. Others are rescaled to add up to the effective number of rows.
    """
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    counted = not (np.any(weights % 1) or weights.sum() > 2**40)
    if not counted:
        shares = weights / weights.sum()
        weights = shares * round(1 / (shares**2).sum())
    ends = np.cumsum(_without_copies(sample, weights, counted))
    drawn = sample[np.searchsorted(ends, sample_positions(round(ends[-1]), size, seed) + 0.5)]
    return Rows(drawn.numbers, drawn.codes, None, drawn.complete)


def _without_copies(rows: Rows, weights: NDArray[np.float64], counted: bool) -> NDArray[np.float64]:
    """If rows would be drawn repeatedly where chance repeats none, weights that draw each at most once.

    A join that doubles every row, or a survey's weights, make no pattern more certain. Counts in a
    table of few possible rows do, and are left alone.
    """
    fingerprints = sum(
        np.einsum("ij,j->i", cells, hash_words(np.arange(cells.shape[1]), seed), dtype=np.uint64)
        for seed, cells in enumerate((rows.numbers.view(np.uint32), rows.codes))
    )
    _, originals, copy_of = np.unique(fingerprints, return_index=True, return_inverse=True)
    counts = np.bincount(copy_of, weights)
    if len(originals) < FEWEST_ORIGINALS or (counted and np.median(counts) < 2):
        return weights
    coincidences = float(len(originals))
    for column in (*rows.numbers[originals].T, *rows.codes[originals].T):
        coincidences *= np.square(np.unique(column, return_counts=True)[1] / len(originals)).sum()
    if coincidences > MOST_COINCIDENCES:
        return weights
    draws = counts / max(1, np.quantile(counts, FULL_WEIGHT_QUANTILE))
    once = np.zeros(len(rows))
    once[originals] = np.where(draws < PILE, np.minimum(draws, 1), draws)
    return once

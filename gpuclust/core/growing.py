"""From seeds, which have no shape, to clusters that have one."""

from dataclasses import replace

import numpy as np

from gpuclust.backends.partitions import Partitions
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.removal import merge_gaps
from gpuclust.core.statistics import Statistics, ratio

ROUND_PASSES = 10  # that move drawn seeds to the middle of their rows
MOST_SPARE_PIECES = 24
PAIRS_A_PIECE = 4  # of the closest pairs, that are tried for each merge


def piece_count(k: int) -> int:
    """Round clusters cut across long groups. Smaller pieces of those groups can be joined again."""
    return k + min(3 * k, MOST_SPARE_PIECES) * (k > 1)


def shaped_start(table: Partitions, measure: Likelihood, seeds: Statistics, k: int) -> Statistics:
    """Round clusters about drawn seeds. If they are more than k, those that lose least by it are merged."""
    pieces = refine(table, measure.euclidean(), seeds, ROUND_PASSES).prototypes
    measure = replace(measure, size_share=1.0)  # what two pieces of one group save by joining
    pieces = measure.adopt(table, pieces) if pieces.k > k else pieces
    while pieces.k > k:
        pieces = pieces.merged(*_cheapest_pair(measure, pieces))
        settled = refine(table, measure, pieces, 1).clusters
        pieces = settled if settled.k >= k else pieces
    return pieces


def refine_shapes(
    table: Partitions, measure: Likelihood, start: Statistics, max_iter: int, tolerance: float
) -> Solution:
    """`refine`. If large clusters swallow a small one at once, it tries again as if all were of one size."""
    solution = refine(table, measure, start, max_iter, tolerance)
    if solution.k == start.k or not max_iter or not start.weights.all():
        return solution
    clusters = measure.adopt(table, start)  # by the means alone
    even = Statistics(
        clusters.values * ratio(np, clusters.weights.mean(), clusters.values[:, :1]), clusters.columns
    )
    return max(solution, refine(table, measure, even, max_iter, tolerance), key=lambda each: each.k)


def _cheapest_pair(measure: Likelihood, pieces: Statistics) -> tuple[int, int]:
    download, (first, second) = measure.columns.backend.download, np.triu_indices(pieces.k, 1)
    # In float32, so that the backends' last bits do not choose between equals.
    gaps = download(merge_gaps(pieces, measure.euclidean()))[first, second].astype(np.float32)
    closest = np.argsort(gaps, kind="stable")[: PAIRS_A_PIECE * pieces.k]
    first, second, values = first[closest], second[closest], pieces.values
    both = Statistics(np.concatenate([values, values[first] + values[second]]), pieces.columns)
    apart, together = np.split(download(measure.entropies(both, pieces)), [pieces.k])
    best = (together - apart[first] - apart[second]).astype(np.float32).argmin()
    return int(second[best]), int(first[best])

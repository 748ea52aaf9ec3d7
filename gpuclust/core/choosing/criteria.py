"""Every criterion at every k of a sweep, and the order in which one of them ranks the levels."""

import math

import numpy as np

from gpuclust.core import validity
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.sweep import Level

CRITERIA = ("auto", "cum", "silhouette", "calinski_harabasz", "bic")
SILHOUETTE_ROWS = 2_500
LOOKAHEAD = 4  # levels that must lie above a k before its sharpness means anything
LEAST_GAIN = 1e-3
LEAST_SHARE = 0.01
EXACT = 1e-9  # a share of the scatter that is only rounding

Scores = dict[str, dict[int, float]]


def score_levels(
    levels: dict[int, Level], sample: Sample, measure: Measure, given: Measure, seed: int
) -> Scores:
    """The classical criteria. Category utility keeps its published meaning: it takes the `given` weights."""
    sample = sample.smaller(SILHOUETTE_ROWS, seed)
    scores: Scores = {}
    for k, (solution, _) in levels.items():
        for name, value in validity.classical_scores(solution, sample, measure, given).items():
            scores.setdefault(name, {})[k] = value
    return scores


def ranking(scores: dict[int, float], lowest_k: int, lower_is_better: bool = False) -> list[int]:
    """The levels from `lowest_k` up that have a score, best first, and the smaller k first on a tie."""
    candidates = [k for k in sorted(scores) if k >= lowest_k and not math.isnan(scores[k])]
    return sorted(candidates, key=scores.__getitem__, reverse=not lower_is_better)


def sharpness(levels: dict[int, Level], measure: Measure, n_rows: int) -> dict[int, float]:
    """For each k, the gain of the k-th cluster over the largest gain of any later one. NaN if unknown.

    A gain is the fall in log scatter. When every distinct row gets a cluster of its own, that is
    infinite, so plain shares of the scatter take its place.
    """
    ks = sorted(levels)
    clusters = [levels[k].solution.clusters for k in ks]
    scatter = np.array([float(measure.scatter(level).sum()) for level in clusters])
    scores = dict.fromkeys(ks, math.nan)
    if scatter[0] <= 0:
        return scores
    scatter /= scatter[0]
    if scatter[-1] < EXACT:
        gains, floor = -np.diff(scatter), LEAST_SHARE
        highest = ks[-1] if n_rows >= 2 * ks[-1] else max(2, ks[-1] // 2)
    else:
        gains, floor, highest = -np.diff(np.log(scatter)), LEAST_GAIN, max(2, ks[-1] - LOOKAHEAD)
    later = np.maximum.accumulate(np.append(gains[1:], floor)[::-1])[::-1]
    return scores | {k: float(score) for k, score in zip(ks[1:], gains / later, strict=False) if k <= highest}

"""The default criterion, and the order in which a criterion ranks the levels."""

import math

import numpy as np

from gpuclust.core.likelihood import Likelihood

CRITERIA = ("auto", "cum", "silhouette", "calinski_harabasz", "bic")
SILHOUETTE_ROWS = 2_500
LEAST_GAIN = 0.05  # nats a cell for each e-fold of k

type Scores = dict[str, dict[int, float]]


def ranking(scores: dict[int, float], lowest_k: int, lower_is_better: bool = False) -> list[int]:
    """The levels from `lowest_k` up that have a score, best first, and the smaller k first on a tie."""
    candidates = [k for k in sorted(scores) if k >= lowest_k and not math.isnan(scores[k])]
    return sorted(candidates, key=scores.__getitem__, reverse=not lower_is_better)


def sharpness(entropies: dict[int, float], likelihood: Likelihood) -> dict[int, float]:
    """For each k, its least gain over fewer clusters, divided by the most that more clusters gain over it.

    A gain is the fall in nats a row for each e-fold of k. With a price on log k, this is the ratio of the
    highest price at which k is the cheapest level to the lowest.
    """
    ks, n = np.array(sorted(entropies)), likelihood.layout.total_weight
    nats = (np.array([entropies[k] for k in ks]) + ks * likelihood.n_parameters * math.log(n) / 4) / n
    gains = (nats[:, None] - nats) / (np.log(ks / ks[:, None]) + np.eye(len(ks)))
    fewer, least = ks[:, None] < ks, LEAST_GAIN * (np.count_nonzero(likelihood.weights) or 1)
    ratios = gains.min(axis=0, initial=np.inf, where=fewer) / gains.max(axis=1, initial=least, where=fewer)
    return {
        int(k): float(np.float32(ratio)) if k > 1 else math.nan for k, ratio in zip(ks, ratios, strict=True)
    }

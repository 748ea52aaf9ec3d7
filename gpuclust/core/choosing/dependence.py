"""Whether any columns are related to each other, beyond chance."""

from statistics import NormalDist

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.evidence import Bins
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import ratio

FALSE_ALARMS = 0.005  # tiny tables get more leeway
MOST_BINS = 1600  # over all columns: a wide table gets coarser bins, and then only some columns are tested


def columns_are_related(sample: Sample, measure: Measure) -> bool:
    """Cross-tabulate each pair of binned columns. Test the clearest pair, and all pairs together."""
    total, n = sample.total, sample.layout.total_weight
    used = np.flatnonzero(measure.weights)[: MOST_BINS // 3]
    if (c := len(used)) < 2:
        return False
    bins = int(np.clip(np.sqrt(n / 5), 2, min(8, MOST_BINS // c - 1)))
    steps = np.sqrt(ratio(np, total.numeric_scatter, total.present))[0] * 3 / bins
    binning = Bins(total.means[0], steps + (steps == 0), bins, used)
    observed = sample.backend.evidence.cross_tables(sample.rows, binning, sample.unit)
    expected = observed.diagonal()[:, None] * observed.diagonal() / n
    pearson = ratio(np, (observed - expected) ** 2, expected)
    deviance = 2 * observed * np.log(np.where(observed > 0, ratio(np, observed, expected), 1.0))
    # Each statistic overstates in sparse tables, but not in the same ones.
    statistic = np.minimum(
        *(terms.reshape(c, -1, c, bins + 1).sum(axis=(1, 3)) for terms in (pearson, deviance))
    )
    filled = (observed.diagonal() > 0).reshape(c, -1).sum(axis=1)
    freedom, pairs = (filled[:, None] - 1) * (filled - 1), np.tri(c, k=-1)
    statistic, freedom = statistic.clip(0) * pairs, freedom * pairs
    rate, score = float(np.clip(1 / n, FALSE_ALARMS, 0.15)) / 2, NormalDist().inv_cdf
    clearest, combined = (
        _normal_score(statistic, freedom).max(),
        _normal_score(statistic.sum(), freedom.sum()),
    )
    return bool(clearest > -score(2 * rate / c / (c - 1)) or combined > -score(rate))


def _normal_score(statistic: Array, freedom: Array) -> Array:
    """Wilson and Hilferty's approximation: a chi-squared value in standard deviations of a normal."""
    freedom = freedom + (freedom == 0)
    variance = 2 / (9 * freedom)
    return ((statistic / freedom) ** (1 / 3) - 1 + variance) / variance**0.5

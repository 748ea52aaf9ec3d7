"""Cutting a sample into many small pieces, with no randomness: the start of every search."""

import math
from dataclasses import replace

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.evidence import Bins
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics, ratio

FIRST_PIECES, MOST_PIECES = 32, 2048
PASSES = 3  # after each round of splitting or joining
BIN_WIDTH = 0.1  # of a column's histogram, in standard deviations


def settle(sample: Sample, measure: Measure, clusters: Statistics) -> Statistics:
    """A few passes of Lloyd's loop. Clusters may come out empty."""
    update = measure.start(clusters)
    for _ in range(PASSES):
        update = measure.update(sample.table.assign(update.costs), update)[0]
    return Statistics(sample.backend.download(update.values), measure.columns.host)


def split(sample: Sample, measure: Measure, pieces: Statistics, count: int) -> Statistics:
    """Halve the widest pieces, each across the line to its farthest row, until there are `count`."""
    backend, pieces = sample.backend, pieces.on(measure.columns.host)
    while pieces.k < count:
        farthest = backend.evidence.farthest(*backend.nearest(sample.rows, measure.costs(pieces)), pieces.k)
        scatter = backend.download(measure.scatter(pieces)).astype(np.float32)
        widest = np.argsort(-scatter, kind="stable")[: min(count - pieces.k, math.ceil(0.6 * pieces.k))]
        rows = backend.download(backend.take(sample.rows, backend.upload(farthest[widest])))
        far = Statistics.of_rows(rows, pieces.columns)
        nudged = pieces.values[widest] + 0.01 * pieces.weights[widest, None] * far.values
        halves = settle(sample, measure, Statistics(np.concatenate([pieces.values, nudged]), pieces.columns))
        if (halves := halves[halves.weights > 0]).k <= pieces.k:
            break  # the distinct rows have run out
        pieces = halves
    return pieces


def in_units_of(spreads: Array, likelihood: Likelihood) -> Measure:
    """The squared distance with each number divided by a variance, as a likelihood would have it."""
    weights = likelihood.numeric_weights / (2 * spreads).astype(np.float32)
    return replace(likelihood.euclidean(), numeric_weights=weights, gamma=likelihood.gamma)


def variances_within(clusters: Statistics, likelihood: Likelihood) -> Array:
    return ratio(np, clusters.numeric_scatter.sum(axis=0), clusters.present.sum(axis=0)) + likelihood.floors


def local_variances(sample: Sample, likelihood: Likelihood) -> Array:
    """A guess at the variances within groups, before any are known: far lower where a column is lumpy.

    A column's entropy tells how much of its range is filled, compared with a bell curve's.
    """
    overall = variances_within(sample.total, likelihood)
    if not len(overall):
        return overall
    widths = np.maximum(BIN_WIDTH * np.sqrt(overall), np.sqrt(12 * likelihood.floors))
    bins = Bins(sample.total.means[0], widths, round(10 / BIN_WIDTH), np.arange(len(overall)))
    counts = sample.backend.evidence.histograms(sample.rows, bins, sample.unit)
    shares = ratio(np, counts[:, :-1], sample.total.present.T)
    filled = widths * np.exp(-(shares * np.log(shares + (shares == 0))).sum(axis=1))
    return overall * np.minimum(1, filled**2 / (10 * overall)) ** 2

"""The dissimilarities. All but "likelihood" are a table: what every level costs in every cluster.

Numbers always cost their squared gap from the cluster's mean, so a new dissimilarity is a function
here and an entry in `DISSIMILARITIES`. It needs no kernel: its table is then computed as it is written.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.fused import Rule
from gpuclust.core.statistics import Statistics, ratio


def majority(prototypes: Statistics, level_totals: Array) -> Array:
    return prototypes.modes


@dataclass(frozen=True)
class Dissimilarity:
    """How a row's categories are compared with a prototype.

    Attributes
    ----------
    table : (prototypes, 1 at each of their modes, each level's count in all rows) -> costs (k, levels).
    own_units : (table, k, m) -> the table in the published units, if it is kept in others to rank exactly.
    modes : the (k, m) codes that stand for the clusters.
    mixed : whether it knows numbers. If not, every column is read as a category.
    euclidean : the cost is the squared distance from the one-hot row to the cluster's mean.
    shared : each part is divided by its sum over the prototypes, as in Eq. 26.
    shaped : clusters have a size and a covariance. `core.likelihood` makes its costs, and not `table`.
    can_cycle : no objective is sure to fall from one pass to the next.
    """

    table: Callable[[Statistics, Array, Array], Array]
    own_units: Callable[[Array, int, float], Array] | None = None
    modes: Callable[[Statistics, Array], Array] = majority
    mixed: bool = False
    euclidean: bool = False
    shared: bool = False
    can_cycle: bool = False
    needs_level_totals: bool = False
    shaped: bool = False


def frequency(prototypes: Statistics, is_mode: None, level_totals: Array) -> Array:
    """``|onehot(v) - p|^2``"""
    costs = prototypes.columns.to_levels(1 + prototypes.purity) - 2 * prototypes.frequencies
    return prototypes.xp.maximum(costs, 0.0)


def matching(prototypes: Statistics, is_mode: Array, level_totals: Array) -> Array:
    """Huang 1998: a mismatch costs 1."""
    return 1 - is_mode


def grd(prototypes: Statistics, is_mode: Array, level_totals: Array) -> Array:
    """Zhou et al. 2017, times k: a match costs as much as there are other modes that share it.

    Whole numbers, because ties are common and rounding would break them at random.
    """
    return prototypes.k * (1 - is_mode) + (is_mode.sum(axis=0) - 1) * is_mode


def ng(prototypes: Statistics, is_mode: Array, level_totals: Array) -> Array:
    """Ng et al. 2007: a match costs 1 - p."""
    return 1 - is_mode * prototypes.frequencies


def cao(prototypes: Statistics, is_mode: Array, level_totals: Array) -> Array:
    """Cao et al. 2012, less 1: a match costs 1 - p / N, which float32 could not tell from 1."""
    return -is_mode * ratio(prototypes.xp, prototypes.frequencies, level_totals)


def cao_modes(prototypes: Statistics, level_totals: Array) -> Array:
    return prototypes.columns.best_levels(ratio(prototypes.xp, prototypes.counts**2, level_totals))


def indicate(modes: Array, prototypes: Statistics) -> Array:
    """(k, m) codes as (k, levels) ones and zeros."""
    columns = prototypes.columns
    return (columns.to_levels(modes) == columns.xp.arange(columns.layout.n_levels)).astype(np.float64)


DISSIMILARITIES = {
    "frequency": Dissimilarity(frequency, mixed=True, euclidean=True),
    "likelihood": Dissimilarity(frequency, mixed=True, shaped=True),
    "liang": Dissimilarity(matching, mixed=True, shared=True, can_cycle=True),
    "huang": Dissimilarity(matching, mixed=True),
    "matching": Dissimilarity(matching),
    "grd": Dissimilarity(grd, own_units=lambda table, k, m: table / (k * m), can_cycle=True),
    "ng": Dissimilarity(ng, can_cycle=True),
    "cao": Dissimilarity(
        cao, own_units=lambda table, k, m: table + 1, modes=cao_modes, can_cycle=True, needs_level_totals=True
    ),
}

# The backends' kernels know these by heart. The functions above are what they are tested against.
RULES = {DISSIMILARITIES[rule.name.lower()]: rule for rule in Rule}

"""The default rule: the sharpest drop, unless the groups that gaps part the rows into are a better answer."""

from typing import NamedTuple

import numpy as np

from gpuclust.core.choosing.criteria import ranking, sharpness
from gpuclust.core.choosing.surveyor import Surveyor
from gpuclust.core.choosing.weights import find_structure
from gpuclust.core.statistics import Statistics
from gpuclust.core.sweep import Level

FAINT_DROP = 1.5  # a smooth mass reaches this sharpness by its shape alone
CLEAR_DROP = 4.0  # and seldom this
FIRM_GAP = 7.0  # the evidence that overrules a clear drop: of many clusters, one has a gap by chance
USED_UP = 0.1  # the share of the categories' scatter below which they have nothing left to split
MANY_GAPS = 0.25  # the share of isolated clusters at the top that hints at more groups


class Ruling(NamedTuple):
    """What the rule makes of one sweep.

    Attributes
    ----------
    ranked : values of k, best first.
    groups : the isolated groups, if they are the answer.
    by_gaps : whether they overruled the sharpest drop.
    doubtful : whether the table may hold more groups than the sweep had clusters.
    """

    ranked: list[int]
    groups: Statistics | None
    by_gaps: bool
    doubtful: bool


def apply_rule(levels: dict[int, Level], surveyor: Surveyor) -> Ruling:
    sharp = sharpness(levels, surveyor.measure, len(surveyor.evidence))
    ranked = ranking(sharp, 2) or [1]
    earned = (k for k in ranked if k <= ranked[0] and not _lists_combinations(levels[k], sharp[k], surveyor))
    k = next(earned, ranked[0])

    finest = surveyor.borders(levels[max(levels)].solution.clusters)
    groups = surveyor.separate_groups(finest)
    if groups is not None and not _groups_win(groups, levels[k].solution.clusters, sharp[k], surveyor):
        groups = None
    best = k if groups is None else groups.k
    many_gaps = finest is not None and bool(finest.isolated.mean() > MANY_GAPS)
    doubtful = many_gaps or (best == k and sharp[k] < FAINT_DROP)
    return Ruling(list(dict.fromkeys([best, k, *ranked])), groups, best != k, doubtful)


def _lists_combinations(level: Level, drop: float, surveyor: Surveyor) -> bool:
    """Gains also drop once each combination of a few categories has a cluster, which shows nothing."""
    clusters, weights = level.solution.clusters, surveyor.measure.categorical_weights
    left, whole = ((part.categorical_scatter * weights).sum() for part in (clusters, clusters.total()))
    if drop < CLEAR_DROP and left < USED_UP * whole:
        return True
    return level.merge is not None and surveyor.one_step_apart(clusters, level.merge)


def _groups_win(groups: Statistics, at_drop: Statistics, drop: float, surveyor: Surveyor) -> bool:
    """More groups must fit the rows better. Fewer beat a weak drop if they have no structure inside."""
    if groups.k >= at_drop.k:
        borders = surveyor.borders(groups)
        proven = drop < CLEAR_DROP or (borders is not None and borders.evidence.min() > FIRM_GAP)
        return proven and surveyor.unexplained(groups) < surveyor.unexplained(surveyor.gather(at_drop))
    if drop >= CLEAR_DROP:
        return False
    labels = surveyor.labels(groups)
    return not any(find_structure(surveyor.evidence[labels == group]).found for group in np.unique(labels))

"""Carrying a model on with other rows. Its columns, scales, numbering and names stay."""

from dataclasses import replace

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.choosing.levels import TOLERANCE
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics, ratio
from gpuclust.core.sweep import Level
from gpuclust.model.fitted import Model

NO_NEWS = 0.002  # a change in a share, or in a mean in standard deviations


def refit(model: Model, table: Partitions, max_iter: int, *, finished: bool = True) -> Model:
    """Update the prototypes with these rows. A model that is not `finished` is a level of a sweep."""
    progress.report(f"Refining {model.k} clusters on all rows")
    measure = with_level_totals(model.measure.on(Columns(table.layout, table.backend)), table)
    start = Statistics(model.solution.prototypes.values, measure.columns.host)
    clusters = _assigned(table, measure, start)
    # A fit stops when a pass gains little. Going on from there without news would move rows for nothing.
    if finished and _alike(clusters, model.solution.clusters):
        solution = replace(refine(table, measure, start, 0), stop="converged")
    else:
        solution = _carry_on(table, measure, start, clusters.weights > 0, max_iter)
    measure, choice = measure.on_host(), model.choice
    if choice is not None:
        reason = f"The {model.k} clusters of an earlier search were updated with these rows."
        levels = choice.levels | {choice.k: Level(solution, choice.levels[choice.k].merge)}
        choice = replace(choice, measure=measure, levels=levels, reason=reason, at_ceiling=False)
    return replace(
        model,
        measure=measure,
        solution=solution,
        choice=choice,
        kept_order=tuple(model.order.tolist()) if finished else None,
        outcomes=(),
    )


def with_level_totals(measure: Measure, table: Partitions) -> Measure:
    if not measure.dissimilarity.needs_level_totals:
        return measure
    whole = Statistics.of_tally(table.add_up(tasks.whole_tally, table.layout), measure.columns.host)
    return replace(measure, level_totals=whole.counts[0])


def _carry_on(
    table: Partitions, measure: Measure, start: Statistics, filled: Array, max_iter: int
) -> Solution:
    """A cluster that gets no rows stays put. Started afresh, it would bear a name that is not its own."""
    if filled.all():
        return refine(table, measure, start, max_iter, TOLERANCE / 10)  # as for the answer of a search
    living = start[filled]
    solution = _carry_on(table, measure, living, _assigned(table, measure, living).weights > 0, max_iter)
    values = start.values * (solution.prototypes.weights.sum() / living.weights.sum())
    values[filled] = solution.prototypes.values
    prototypes = Statistics(values, start.columns)
    return replace(solution, prototypes=prototypes, clusters=_assigned(table, measure, prototypes))


def _assigned(table: Partitions, measure: Measure, prototypes: Statistics) -> Statistics:
    tally = table.assign(measure.costs(prototypes)).tally
    return Statistics.of_tally(tally, measure.columns).on_host()


def _alike(new: Statistics, old: Statistics) -> bool:
    """Whether the clusters have the same shares of the rows, means, spreads and frequencies."""
    whole = old.total()
    units = np.sqrt(ratio(np, whole.numeric_scatter, whole.present))
    figures = [
        np.hstack(
            [
                each.weights[:, None] / each.weights.sum(),
                ratio(np, each.means, units),
                ratio(np, np.sqrt(ratio(np, each.numeric_scatter, each.present)), units),
                each.frequencies,
            ]
        )
        for each in (new, old)
    ]
    return bool(new.weights.all() and np.abs(figures[0] - figures[1]).max() < NO_NEWS)

"""The Lloyd loop: assign the rows, update the prototypes, repeat."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends.fused import Update
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.shapes import ShapedLayout
from gpuclust.core import tasks
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Statistics

Stop = Literal["converged", "cycled", "max_iter"]

MOST_LATE_RESTARTS = 10  # passes beyond max_iter spent on filling empty clusters
LEAST_SHAPED_TOLERANCE = 1e-9  # shrinkage can make the cost rise a little, and then the loop could cycle
NEAR_TIE = 1e-6  # objectives this close, as a share, may rank either way in float32


@dataclass(frozen=True)
class Solution:
    """A partition, without its labels.

    Attributes
    ----------
    prototypes : what the rows were last assigned to, so their costs give the labels again.
    clusters : the rows so assigned. Equal to `prototypes` after exact convergence.
    inertia : the total cost, in the measure's own units. Under "likelihood", with `clusters` as prototypes.
    n_iter : how often the prototypes were updated.
    """

    prototypes: Statistics
    clusters: Statistics
    inertia: float
    n_iter: int
    stop: Stop

    @property
    def k(self) -> int:
        return self.prototypes.k

    def scaled(self, factor: float) -> "Solution":
        """A sample's solution at the weight of the whole table."""
        return replace(self, clusters=self.clusters.scaled(factor), inertia=self.inertia * factor)


class _Pass(NamedTuple):
    """The prototypes that a pass read, the clusters that it made, and what that cost."""

    prototypes: Update
    clusters: Update
    objective: float


def refine(
    table: Partitions, measure: Measure, start: Statistics, max_iter: int, tolerance: float = 0.0
) -> Solution:
    """Run Lloyd's loop from `start`, and return the result on the host.

    It stops when the clusters repeat themselves or, given a `tolerance`, when a pass lowers the cost by
    less than that share. A cycle ends on the best state seen. A cluster that empties restarts at the
    costliest row, and is dropped if every row already has a prototype of its own. ``max_iter=0`` only
    assigns.

    A single row has no shape to restart from. So under "likelihood" the loop stops before a pass that
    empties a cluster, and drops those that the first pass leaves empty.
    """
    can_cycle, shaped = measure.dissimilarity.can_cycle, measure.dissimilarity.shaped
    least = measure.least_cost
    tolerance = 0.0 if can_cycle else max(tolerance, shaped * LEAST_SHAPED_TOLERANCE)
    if isinstance(measure, Likelihood) and not isinstance(start.columns.layout, ShapedLayout):
        start = measure.adopt(table, _restart_empty(table, measure.euclidean(), start))
    prototypes = measure.start(_restart_empty(table, measure, start))
    seen: dict[int, int] = {}
    best: list[_Pass] = []
    lowest, n_iter, late_restarts = math.inf, 0, 0
    while True:
        clusters, (fingerprint, has_empty, objective) = measure.update(
            table.assign(prototypes.costs), prototypes
        )
        last, settled = _Pass(prototypes, clusters, objective), False
        # The start is no candidate: single rows are pure, which flatters them under Ng's and Cao's costs.
        if not has_empty and (tolerance or (can_cycle and n_iter)):
            settled = bool(tolerance) and objective - least > (lowest - least) * (1 - tolerance)
            lowest = min(objective, lowest)
            best = [each for each in (*best, last) if each.objective <= lowest + NEAR_TIE * abs(lowest)]
        period = n_iter - seen.get(fingerprint, n_iter)
        seen[fingerprint] = n_iter

        if not max_iter:
            return _solution(measure, last, 0, "max_iter")
        if has_empty and shaped and best:
            return _solution(measure, best[-1], n_iter - 1, "converged")
        if has_empty:
            kept = _on_host(measure, clusters)
            if n_iter >= max_iter:  # no update is left, so the other prototypes stay
                late_restarts += 1
                kept = Statistics(
                    _on_host(measure, prototypes).values * (kept.values[:, :1] > 0), kept.columns
                )
            kept = _restart_empty(table, measure, kept, give_up=late_restarts > MOST_LATE_RESTARTS)
            if kept.k < len(clusters.values):
                best, lowest = [], math.inf
            clusters = measure.start(kept)
        elif period == 1 or settled:
            return _solution(measure, last, n_iter, "converged")
        elif period:
            solutions = (_solution(measure, each, n_iter, "cycled") for each in best or [last])
            return min(solutions, key=lambda solution: solution.inertia)
        elif n_iter >= max_iter:
            return _solution(measure, last, n_iter, "max_iter")
        prototypes, n_iter = clusters, min(n_iter + 1, max_iter)
        progress.pulse()


def _on_host(measure: Measure, update: Update) -> Statistics:
    return Statistics(measure.columns.backend.download(update.values), measure.columns.host)


def _solution(measure: Measure, last: _Pass, n_iter: int, stop: Stop) -> Solution:
    prototypes, clusters = _on_host(measure, last.prototypes), _on_host(measure, last.clusters)
    inertia = last.objective
    # It settles ties between starts, so all backends must round it alike.
    if measure.dissimilarity.shaped:
        inertia = float(f"{inertia:.10g}")
    elif not measure.dissimilarity.shared:
        inertia = float(measure.on_host().inertia(prototypes, clusters))
    return Solution(prototypes, clusters, inertia, n_iter, stop)


def _restart_empty(
    table: Partitions, measure: Measure, clusters: Statistics, give_up: bool = False
) -> Statistics:
    """Move each empty cluster in turn to the row that is costliest with those placed so far."""
    if (filled := clusters.on_host().weights > 0).all():
        return clusters
    spacing, columns, values = measure.spacing(), measure.columns.host, clusters.on_host().values.copy()
    for cluster in [] if give_up or measure.dissimilarity.shaped else np.flatnonzero(~filled):
        costs = spacing.costs(Statistics(values[filled], columns))
        cost, row = max(table.map(tasks.costliest_row, costs), key=lambda candidate: candidate[0])
        if cost <= spacing.resolution:
            break
        values[cluster], filled[cluster] = Statistics.of_rows(row, columns).values[0], True
    return Statistics(values[filled], columns)

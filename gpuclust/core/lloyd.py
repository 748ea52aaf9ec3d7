"""The Lloyd loop: assign the rows, update the prototypes, repeat."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array, Totals
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics

Stop = Literal["converged", "cycled", "max_iter"]

MOST_LATE_RESTARTS = 10  # passes beyond max_iter spent on filling empty clusters


@dataclass(frozen=True)
class Solution:
    """A partition, without its labels.

    Attributes
    ----------
    prototypes : what the rows were last assigned to, so their costs give the labels again.
    clusters : the rows so assigned. Equal to `prototypes` after exact convergence.
    inertia : the total cost, in the measure's own units.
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


class _State(NamedTuple):
    prototypes: Statistics
    clusters: Statistics
    totals: Totals


class _Pulse(NamedTuple):
    """All that the host learns from a pass. It crosses from the device as one integer."""

    fingerprint: int
    has_empty: bool
    improved: bool
    settled: bool


def refine(
    table: Partitions, measure: Measure, start: Statistics, max_iter: int, tolerance: float = 0.0
) -> Solution:
    """Run Lloyd's loop from `start`, and return the result on the host.

    It stops when the clusters repeat themselves or, given a `tolerance`, when a pass lowers the cost by
    less than that share. A cycle ends on the best state seen. A cluster that empties restarts at the
    costliest row, and is dropped if every row already has a prototype of its own. ``max_iter=0`` only
    assigns.
    """
    xp, can_cycle = measure.columns.xp, measure.dissimilarity.can_cycle
    tolerance = 0.0 if can_cycle else tolerance
    prototypes = _restart_empty(table, measure, start) if _has_empty(start) else start.on(measure.columns)
    seen: dict[int, int] = {}
    best, lowest = None, xp.full((), np.inf)
    n_iter = late_restarts = 0
    while True:
        totals = table.assign(measure.costs(prototypes))
        state = _State(prototypes, Statistics.of_tally(totals.tally, measure.columns), totals)
        flags = (state.clusters.weights.min() <= 0).astype(np.int64)
        # The start is no candidate: single rows are pure, which flatters them under Ng's and Cao's costs.
        if tolerance or (can_cycle and n_iter):
            cost = xp.where(flags == 0, _objective(measure, state), np.inf)
            flags = flags + 2 * (cost < lowest) + 4 * (cost > lowest * (1 - tolerance))
            lowest = xp.minimum(cost, lowest)
        pulse = _read_pulse(totals.tally, flags, measure.columns)
        best = state if pulse.improved else best
        period = n_iter - seen.get(pulse.fingerprint, n_iter)
        seen[pulse.fingerprint] = n_iter

        if not max_iter:
            return _solution(measure, state, 0, "max_iter")
        if pulse.has_empty and n_iter >= max_iter:
            late_restarts += 1
            kept = Statistics(prototypes.values * (state.clusters.values[:, :1] > 0), measure.columns)
            prototypes = _restart_empty(table, measure, kept, give_up=late_restarts > MOST_LATE_RESTARTS)
            continue
        if pulse.has_empty:
            prototypes = _restart_empty(table, measure, state.clusters)
        elif period == 1 or (tolerance and pulse.settled):
            return _solution(measure, state, n_iter, "converged")
        elif period:
            return _solution(measure, best or state, n_iter, "cycled")
        elif n_iter >= max_iter:
            return _solution(measure, state, n_iter, "max_iter")
        else:
            prototypes = state.clusters
        if prototypes.k < state.prototypes.k:
            best, lowest = None, xp.full((), np.inf)
        n_iter += 1
        progress.pulse()


def _inertia(measure: Measure, state: _State) -> Array:
    if measure.dissimilarity.shared:
        return state.totals.shared_cost * measure.columns.inverse_units[0]
    return measure.inertia(state.prototypes, state.clusters)


def _objective(measure: Measure, state: _State) -> Array:
    """The Euclidean cost falls as surely after the update, and there the next pass shares the work."""
    return (
        measure.scatter(state.clusters).sum() if measure.dissimilarity.euclidean else _inertia(measure, state)
    )


def _solution(measure: Measure, state: _State, n_iter: int, stop: Stop) -> Solution:
    inertia = float(_inertia(measure, state))
    return Solution(state.prototypes.on_host(), state.clusters.on_host(), inertia, n_iter, stop)


def _read_pulse(tally: Array, flags: Array, columns: Columns) -> _Pulse:
    # Fixed-point totals end in many zero bits, so fold the high bits down before multiplying.
    lines = ((tally ^ (tally >> 32)).view(np.uint64) * columns.multipliers).sum(axis=1)
    places = columns.xp.arange(1, 2 * len(tally), 2, dtype=np.uint64)
    fingerprint = ((lines ^ (lines >> np.uint64(29))) * places).sum()
    word = int((fingerprint >> np.uint64(4)).astype(np.int64) * 8 + flags)
    return _Pulse(word >> 3, bool(word & 1), bool(word & 2), bool(word & 4))


def _has_empty(host_prototypes: Statistics) -> bool:
    return not host_prototypes.on_host().weights.all()


def _restart_empty(
    table: Partitions, measure: Measure, clusters: Statistics, give_up: bool = False
) -> Statistics:
    """Move each empty cluster in turn to the row that is costliest with those placed so far."""
    spacing, columns = measure.spacing(), measure.columns
    values = clusters.on_host().values.copy()
    filled = values[:, 0] > 0
    for cluster in [] if give_up else np.flatnonzero(~filled):
        placed = Statistics(values[filled], columns.host).on(columns)
        candidates = table.backend.download(table.map(tasks.costliest_row, spacing.costs(placed)))
        cost, row = max(candidates, key=lambda candidate: float(candidate[0]))
        if cost <= spacing.resolution:
            break
        values[cluster], filled[cluster] = Statistics.of_rows(row, columns.host).values[0], True
    return Statistics(values[filled], columns.host).on(columns)

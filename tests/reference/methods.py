"""The whole methods: starts, k-prototypes with either schedule of updates, and the descending loop."""

from dataclasses import dataclass, replace

import numpy as np

from tests.reference.dissimilarities import Prototypes, dissimilarities
from tests.reference.entropy import category_utility, worst_cluster

_TIE = 1e-12  # costs that differ by less are equal but for rounding
_ROWS_AHEAD = 32


@dataclass
class State:
    prototypes: Prototypes
    labels: np.ndarray
    cost: float
    ending: str = "max_iter"  # or "converged", "cycled"
    met_fractional_tie: bool = False  # one that float32 may break either way


def random_start(table, k, seed):
    """Row numbers of k distinct rows."""
    order = np.random.default_rng(seed).permutation(len(table))
    _, firsts = np.unique(np.c_[table.filled, table.codes][order], axis=0, return_index=True)
    return order[np.sort(firsts)[:k]]


def cao_start(table, k):
    """Cao, Liang and Bai (2009): the densest row, then the row of most density times distance, and so on."""
    density = np.array([(table.codes == row).sum() for row in table.codes])
    chosen = [density.argmax()]
    while len(chosen) < k:
        distance = (table.codes[:, None] != table.codes[chosen]).sum(axis=2).min(axis=1)
        chosen.append((density * distance).argmax())
    return chosen


def fit(table, start, measure, gamma=1.0, update="pass", max_passes=100):
    """Cluster from `start`, moving the prototypes once a "pass" or, as Section 4.1 does, once a "row".

    A run that comes back to an earlier state ends there, with the cheapest state that it has seen.
    The start does not count: to Ng's and Cao's measures, single rows look like perfectly pure clusters.
    """
    prototypes, labels = start.only(range(len(start))), np.full(len(table), -1)
    one_pass = {"pass": _update_then_assign, "row": _reallocate_row_by_row}[update]
    states, seen, met_tie = [], {}, False
    for step in range(max_passes + 1):
        before = labels
        labels = one_pass(table, prototypes, labels, measure, gamma)
        costs = dissimilarities(table, prototypes, measure, gamma)
        own = costs[np.arange(len(table)), labels]
        met_tie |= bool((((costs - own[:, None] < _TIE).sum(axis=1) > 1) & (own % 1 > 0)).any())
        states.append(
            State(prototypes.only(range(len(start))), labels, own.sum(), met_fractional_tie=met_tie)
        )
        if (labels == before).all() and len(np.unique(labels)) == len(start):
            return replace(states[-1], ending="converged")
        if seen.setdefault((labels.tobytes(), prototypes.modes.tobytes()), step) < step:
            return replace(min(states[1:], key=lambda state: state.cost), ending="cycled")
    return states[-1]


def descend(table, start, sigma=0.05, k_min=2, measure="liang", update="pass"):
    """Table 3 of the paper. Returns each k's state and each k's CUM, which is on z-scores."""
    prototypes, standardised = start, table.scaled("zscore")
    states, utilities = {}, {}
    for k in range(len(start), k_min - 1, -1):
        states[k] = state = fit(table, prototypes, measure, update=update)
        utilities[k] = category_utility(standardised, state.labels)
        if k > k_min:
            worst = worst_cluster(table, state.labels, sigma)
            prototypes = state.prototypes.only(c for c in range(k) if c != worst)
            labels = state.labels - (state.labels > worst)
            orphans = state.labels == worst
            labels[orphans] = _nearest(dissimilarities(table, prototypes, measure, rows=orphans))
            _update(table, prototypes, labels, np.unique(labels), measure)
    return states, utilities


def _nearest(costs):
    """The cheapest cluster of each row; of equals, the first."""
    return (costs <= costs.min(axis=1, keepdims=True) + _TIE).argmax(axis=1)


def _update(table, prototypes, labels, clusters, measure):
    for cluster in clusters:
        if cluster >= 0 and (members := labels == cluster).any():
            prototypes.update(cluster, table, members, measure)


def _restart_empty_clusters(table, prototypes, labels, costs, measure):
    """Each moves to one of the rows that cost most where they are."""
    empty = np.setdiff1d(np.arange(len(prototypes)), labels)
    costliest = np.argsort(-costs[np.arange(len(table)), labels], kind="stable")
    for cluster, row in zip(empty, costliest, strict=False):
        prototypes.update(cluster, table, [row], measure)


def _update_then_assign(table, prototypes, labels, measure, gamma):
    if (labels >= 0).all():
        costs = dissimilarities(table, prototypes, measure, gamma)
        _update(table, prototypes, labels, range(len(prototypes)), measure)
        _restart_empty_clusters(table, prototypes, labels, costs, measure)
    return _nearest(dissimilarities(table, prototypes, measure, gamma))


def _reallocate_row_by_row(table, prototypes, labels, measure, gamma):
    if (labels >= 0).all():
        costs = dissimilarities(table, prototypes, measure, gamma)
        _restart_empty_clusters(table, prototypes, labels, costs, measure)
    labels, row = labels.copy(), 0
    while row < len(table):
        # Rows that stay change nothing, so several are measured at once, up to the first that moves.
        ahead = slice(row, row + _ROWS_AHEAD)
        nearest = _nearest(dissimilarities(table, prototypes, measure, gamma, ahead))
        movers = np.flatnonzero(nearest != labels[ahead])
        if len(movers) == 0:
            row += _ROWS_AHEAD
            continue
        row += movers[0]
        left, labels[row] = labels[row], nearest[movers[0]]
        _update(table, prototypes, labels, [left, labels[row]], measure)
        row += 1
    return labels

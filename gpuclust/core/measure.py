"""A dissimilarity with its column weights: turns prototypes into the costs that kernels read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Costs, Embedding, Shares, Totals
from gpuclust.backends.fused import Formula, LevelKernels, Outcome, PassKernels, Rule, Update
from gpuclust.core.dissimilarities import DISSIMILARITIES, RULES, Dissimilarity, indicate
from gpuclust.core.statistics import Columns, Statistics, ratio


@dataclass(frozen=True, eq=False)
class Measure:
    """cost = sum_j numeric_weights[j] * gap^2 + gamma * sum_a categorical_weights[a] * table[x_a]

    Its fields are on the host. Its methods run on the backend of `columns`, wherever the clusters are.

    Attributes
    ----------
    name : a key of `DISSIMILARITIES`.
    level_totals : each level's weight in the whole table, for a dissimilarity that needs it.
    """

    name: str
    columns: Columns
    numeric_weights: NDArray[np.float64]
    categorical_weights: NDArray[np.float64]
    gamma: float = 1.0
    level_totals: NDArray[np.float64] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        weights = (self.numeric_weights, self.categorical_weights)
        return Measure, (self.name, self.columns, *weights, self.gamma, self.level_totals)

    @property
    def dissimilarity(self) -> Dissimilarity:
        return DISSIMILARITIES[self.name]

    def on(self, columns: Columns) -> "Measure":
        return self if columns is self.columns else replace(self, columns=columns)

    def on_host(self) -> "Measure":
        return self if self.columns.host is self.columns else self._on_host

    def euclidean(self) -> "Measure":
        """The same columns and weights with frequency prototypes: the yardstick of merging and criteria."""
        return self if self.dissimilarity.euclidean else self._euclidean

    def spacing(self) -> "Measure":
        """For seeding and restarts: a cost that is 0 just for a row that equals its prototype."""
        return self if self.dissimilarity.euclidean else replace(self, name="huang")

    def here(self, clusters: Statistics) -> Statistics:
        """The clusters on this measure's backend."""
        fits = clusters.xp is self.columns.xp and clusters.values.shape[1] == self.columns.layout.width
        return clusters if fits else clusters.on(self.columns)

    @cached_property
    def pass_kernels(self) -> PassKernels | None:
        rule = RULES.get(self.dissimilarity)
        return None if rule is None else self.columns.backend.pass_kernels(self._formula(rule))

    @cached_property
    def level_kernels(self) -> LevelKernels | None:
        return self.columns.backend.level_kernels(self._formula(Rule.FREQUENCY))

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each column's weight in the cost, numeric ones first, with gamma."""
        return np.concatenate([self.numeric_weights, self.gamma * self.categorical_weights], dtype=np.float64)

    @cached_property
    def shares(self) -> Shares:
        """The papers' r/(r+m) and m/(r+m), with columns counted by weight."""
        r, m = float(self.numeric_weights.sum()), float(self.categorical_weights.sum())
        return Shares(r / (r + m), m / (r + m)) if r + m else Shares(0.0, 0.0)

    def modes(self, prototypes: Statistics) -> Array:
        return self.dissimilarity.modes(prototypes, self._level_totals)

    def costs(self, prototypes: Statistics, own_units: bool = False) -> Costs:
        """Costs that rank clusters exactly or, for showing to people, in the published units."""
        xp, kind, prototypes = self.columns.xp, self.dissimilarity, self.here(prototypes)
        if self.pass_kernels and not own_units:
            return self.pass_kernels.costs(prototypes.values)
        table = xp.zeros((self.columns.layout.n_levels + 1, prototypes.k), np.float32)
        table[:-1] = self._table(prototypes, own_units).T
        centres = prototypes.means.astype(np.float32) * self._scales
        embedding = None
        if kind.euclidean and xp is np:  # only the CPU skips settled rows
            points = np.concatenate([centres, prototypes.frequencies * self._level_scales], axis=1)
            embedding = Embedding(points, self._space)
        costs = Costs(centres, self._scales, table, self.shares if kind.shared else None, embedding)
        return replace(costs, sums=costs.denominators()) if kind.shared else costs

    def start(self, prototypes: Statistics) -> Update:
        """What the first pass reads."""
        prototypes = self.here(prototypes)
        return Update(prototypes.values, self.costs(prototypes))

    def update(self, totals: Totals, last: Update) -> tuple[Update, Outcome]:
        """All k-sized work between two passes. `totals` are those of a pass at the `last` costs."""
        if self.pass_kernels:
            return self.pass_kernels.update(totals, last)
        clusters = Statistics.of_tally(totals.tally, self.columns)
        objective = self._objective(totals, last, clusters)
        return self.start(clusters), self.columns.backend.outcome(totals.tally, objective)

    def inertia(self, prototypes: Statistics, clusters: Statistics) -> Array:
        """The total cost of the rows tallied in `clusters`, in own units. Not for shared costs."""
        return self._total(prototypes, self._table(prototypes, own_units=True), clusters)

    def scatter(self, clusters: Statistics) -> Array:
        """(k,): each cluster's total Euclidean cost about its own mean and frequencies."""
        clusters = self.here(clusters)
        if self.level_kernels:
            return self.level_kernels.scatter(clusters.values)
        numeric = (clusters.numeric_scatter * self._numeric_weights).sum(axis=1)
        return numeric + (clusters.categorical_scatter * self._categorical_weights).sum(axis=1)

    @cached_property
    def least_cost(self) -> float:
        """A lower bound on the table's total cost."""
        return 0.0

    @cached_property
    def resolution(self) -> float:
        """A cost this small is rounding, not a difference between rows."""
        reach = np.sum(self.numeric_weights * np.square(self.columns.layout.bounds))
        return float(1e-20 * reach + 1e-13 * self.gamma * self.categorical_weights.sum())

    def _objective(self, totals: Totals, last: Update, clusters: Statistics) -> Array:
        """What a pass cost. The Euclidean cost falls as surely after the update, so it is taken there."""
        if self.dissimilarity.euclidean:
            return self.scatter(clusters).sum()
        if self.dissimilarity.shared:
            return totals.shared_cost * self.columns.inverse_units[0]
        return self._total(Statistics(last.values, self.columns), last.costs.table[:-1].T, clusters)

    def _total(self, prototypes: Statistics, table: Array, clusters: Statistics) -> Array:
        gaps = clusters.means - prototypes.means
        numeric = (clusters.numeric_scatter + clusters.present * gaps * gaps) * self._numeric_weights
        return numeric.sum() + (table * clusters.counts).sum()

    def _formula(self, rule: Rule) -> Formula:
        shares = self.shares if rule == Rule.LIANG else None
        return Formula(rule, self.columns.layout, self.weights, self.level_totals, shares, self._space)

    def _table(self, prototypes: Statistics, own_units: bool) -> Array:
        kind = self.dissimilarity
        if not self.columns.layout.n_levels:
            return prototypes.counts
        is_mode = None if kind.euclidean else indicate(self.modes(prototypes), prototypes)
        table = kind.table(prototypes, is_mode, self._level_totals)
        if own_units and kind.own_units is not None:
            table = kind.own_units(table, prototypes.k, float(self.categorical_weights.sum()))
        return table * self._level_weights

    @cached_property
    def _on_host(self) -> "Measure":
        return self.on(self.columns.host)

    @cached_property
    def _euclidean(self) -> "Measure":
        return replace(self, name="frequency")

    @cached_property
    def _numeric_weights(self) -> Array:
        return self.columns.xp.asarray(self.numeric_weights)

    @cached_property
    def _categorical_weights(self) -> Array:
        return self.columns.xp.asarray(self.gamma * self.categorical_weights)

    @cached_property
    def _scales(self) -> Array:
        return self.columns.xp.sqrt(self._numeric_weights).astype(np.float32)

    @cached_property
    def _level_weights(self) -> Array:
        return self.columns.to_levels(self._categorical_weights)

    @cached_property
    def _level_scales(self) -> Array:
        return self.columns.xp.sqrt(self._level_weights)

    @cached_property
    def _level_totals(self) -> Array:
        return self.columns.backend.upload(self.level_totals)

    @cached_property
    def _space(self) -> int:
        """The same in every process, which the hash of bytes is not."""
        return hash((*self.numeric_weights.tolist(), *self.categorical_weights.tolist(), self.gamma))


def balanced_gamma(whole: Statistics) -> float:
    """The gamma at which an even two-valued column counts as much as an average numeric one."""
    variances = ratio(np, whole.numeric_scatter, whole.present)
    return 2 * float(variances[variances > 0].mean()) if variances.any() else 1.0

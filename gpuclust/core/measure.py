"""A dissimilarity with its column weights: turns prototypes into the costs that kernels read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Costs, Embedding, Shares
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity, indicate
from gpuclust.core.statistics import Columns, Statistics, ratio


@dataclass(frozen=True, eq=False)
class Measure:
    """cost = sum_j numeric_weights[j] * gap^2 + gamma * sum_a categorical_weights[a] * table[x_a]

    Its fields are on the host. Its methods take and give arrays of the backend of `columns`.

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
        return self.on(self.columns.host)

    def euclidean(self) -> "Measure":
        """The same columns and weights with frequency prototypes: the yardstick of merging and criteria."""
        return self if self.dissimilarity.euclidean else replace(self, name="frequency")

    def spacing(self) -> "Measure":
        """For seeding and restarts: a cost that is 0 just for a row that equals its prototype."""
        return self if self.dissimilarity.euclidean else replace(self, name="huang")

    @cached_property
    def shares(self) -> Shares:
        """The papers' r/(r+m) and m/(r+m), with columns counted by weight."""
        r, m = float(self.numeric_weights.sum()), float(self.categorical_weights.sum())
        return Shares(r / (r + m), m / (r + m)) if r + m else Shares(0.0, 0.0)

    def modes(self, prototypes: Statistics) -> Array:
        return self.dissimilarity.modes(prototypes, self._level_totals)

    def costs(self, prototypes: Statistics, own_units: bool = False) -> Costs:
        """Costs that rank clusters exactly or, for showing to people, in the published units."""
        xp, kind = self.columns.xp, self.dissimilarity
        table = xp.zeros((self.columns.layout.n_levels + 1, prototypes.k), np.float32)
        table[:-1] = self._table(prototypes, own_units).T
        centres = prototypes.means.astype(np.float32) * self._scales
        embedding = None
        if kind.euclidean and xp is np:  # only the CPU skips settled rows
            points = np.concatenate([centres, prototypes.frequencies * self._level_scales], axis=1)
            embedding = Embedding(points, self._space)
        return Costs(centres, self._scales, table, self.shares if kind.shared else None, embedding)

    def inertia(self, prototypes: Statistics, clusters: Statistics) -> Array:
        """The total cost of the rows tallied in `clusters`, in own units. Not for shared costs."""
        gaps = clusters.means - prototypes.means
        numeric = (clusters.numeric_scatter + clusters.present * gaps * gaps) * self._numeric_weights
        return numeric.sum() + (self._table(prototypes, own_units=True) * clusters.counts).sum()

    def scatter(self, clusters: Statistics) -> Array:
        """(k,): each cluster's total Euclidean cost about its own mean and frequencies."""
        numeric = (clusters.numeric_scatter * self._numeric_weights).sum(axis=1)
        return numeric + (clusters.categorical_scatter * self._categorical_weights).sum(axis=1)

    @cached_property
    def resolution(self) -> float:
        """A cost this small is rounding, not a difference between rows."""
        reach = np.sum(self.numeric_weights * np.square(self.columns.layout.bounds))
        return float(1e-20 * reach + 1e-13 * self.gamma * self.categorical_weights.sum())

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

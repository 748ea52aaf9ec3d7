"""Launchers for kernels/clusters.cu."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends import fused
from gpuclust.backends.arrays import Array, Costs, Totals
from gpuclust.backends.cupy.launch import BLOCK_BYTES, WARP, Matrix, launch, vector
from gpuclust.backends.fused import LEAST_VARIANCE, ColumnSums, Outcome, Update

FILE = "clusters.cu"
SUMMARY_FIELDS = 4


class Formula(NamedTuple):
    weights: Array
    inverse_units: Array
    level_totals: Array | None
    scales: Array
    starts: Array
    column_of_level: Array
    rule: np.int32
    n_numeric: np.int32
    n_categorical: np.int32
    n_levels: np.int32


class Clusters(NamedTuple):
    tally: Array | None
    values: Array | None
    summaries: Array | None
    k: int
    width: int


class Pass(NamedTuple):
    prototypes: Array | None = None
    table: Array | None = None
    shared_cost: Array | None = None
    outcome: Array | None = None


NO_PASS = Pass()


class CupyClusterKernels:
    """Both `PassKernels` and `LevelKernels`."""

    def __init__(self, xp: Any, formula: fused.Formula) -> None:
        self.xp, self.layout, self.shares = xp, (layout := formula.layout), formula.shares
        self.n_columns = len(formula.weights)
        self.formula = Formula(
            xp.asarray(formula.weights),
            xp.asarray(1 / layout.units),
            None if formula.level_totals is None else xp.asarray(formula.level_totals, np.float64),
            xp.asarray(np.sqrt(formula.weights[: layout.n_numeric]).astype(np.float32)),
            xp.asarray(layout.level_starts),
            xp.asarray(np.repeat(np.arange(layout.n_categorical), layout.level_counts)),
            *np.array([formula.rule, layout.n_numeric, layout.n_categorical, layout.n_levels], np.int32),
        )

    def costs(self, values: Array) -> Costs:
        return self._price(self._describe(values), NO_PASS)

    def update(self, totals: Totals, last: Update) -> tuple[Update, Outcome]:
        values, words = self.xp.empty(totals.tally.shape), self.xp.zeros(len(Outcome._fields), np.int64)
        made_by = Pass(
            vector(last.values, np.float64), last.costs.table, self.xp.asarray(totals.shared_cost), words
        )
        costs = self._price(self._describe(values, totals.tally, made_by), made_by)
        return Update(values, costs), Outcome.of(self.xp.asnumpy(words))

    def scatter(self, values: Array) -> Array:
        sums = self.xp.empty(len(values))
        launch(FILE, "scatter", len(values), self.formula, self._describe(values), sums)
        return sums

    def merge_gaps(self, values: Array) -> Array:
        gaps = self.xp.empty((len(values), len(values)))
        launch(FILE, "merge_gaps", gaps.size, self.formula, self._describe(values), gaps)
        return gaps

    def between_entropies(self, log_sums: Array | None, values: Array, weights: NDArray[np.float64]) -> Array:
        sums = self.xp.empty((2, len(values)))
        arguments = (vector(log_sums, np.float64), self.xp.asarray(weights, np.float64), sums)
        launch(
            FILE, "between_entropies", WARP * len(values), self.formula, self._describe(values), *arguments
        )
        return sums

    def column_sums(self, values: Array) -> Array:
        sums = self.xp.empty((len(ColumnSums._fields), self.n_columns))
        clusters = Clusters(None, vector(values, np.float64), None, *values.shape)
        launch(FILE, "column_sums", self.n_columns, self.formula, clusters, LEAST_VARIANCE, sums)
        return sums

    def _describe(self, values: Array, tally: Array | None = None, made_by: Pass = NO_PASS) -> Clusters:
        summaries = self.xp.empty((len(values), self.n_columns, SUMMARY_FIELDS))
        clusters = Clusters(vector(tally, np.int64), vector(values, np.float64), summaries, *values.shape)
        n_threads = len(values) * self.n_columns if tally is None else tally.size
        launch(FILE, "summarize_all", n_threads, self.formula, clusters, made_by)
        return clusters

    def _price(self, clusters: Clusters, made_by: Pass) -> Costs:
        xp, k, r, lines = self.xp, clusters.k, self.layout.n_numeric, self.layout.n_levels + 1
        centres, table = xp.empty((k, r), np.float32), xp.empty((lines, k), np.float32)
        sums = xp.empty(2 * r + lines, np.float32) if self.shares else None
        arguments = (self.formula, clusters, made_by, centres, table, sums)
        launch(FILE, "price", k * max(r, lines), *arguments, shared_bytes=BLOCK_BYTES)
        denominators = None if sums is None else (sums[:r], sums[r : 2 * r], sums[2 * r :])
        return Costs(centres, self.formula.scales, table, self.shares, sums=denominators)


def outcome(xp: Any, tally: Array, objective: Array) -> Outcome:
    words = xp.zeros(len(Outcome._fields), np.int64)
    read_tally(tally, words)
    xp.copyto(words[-1:].view(np.float64), objective.reshape(1))
    return Outcome.of(xp.asnumpy(words))


def read_tally(tally: Array, words: Array, units: Array | None = None, values: Array | None = None) -> None:
    """Add its part of an `Outcome` to `words` and, given its `units`, write its `values`."""
    clusters = Clusters(vector(tally, np.int64), values, None, *tally.shape)
    launch(FILE, "read_tally", tally.size, clusters, units, words)


def silhouettes(xp: Any, costs: Array, labels: Array, *weights_sizes_scatter: Array | None) -> Array:
    scores, vectors = xp.empty(len(costs)), (vector(each, np.float64) for each in weights_sizes_scatter)
    arguments = (Matrix.of(costs, np.float32), *costs.shape, vector(labels, np.int32), *vectors, scores)
    launch(FILE, "silhouettes", len(costs), *arguments)
    return scores

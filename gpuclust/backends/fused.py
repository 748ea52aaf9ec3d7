"""The contract's operations on k-sized arrays, which a backend may fuse into a few kernels.

Their definitions are array code in `core`, named beside each. That code runs where a backend has no
kernels, and for a dissimilarity that a user registers. `values` are those of a `Statistics`.
"""

from enum import IntEnum
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Costs, Layout, Shares, Totals

LEAST_VARIANCE = 1e-3  # of a cluster in a column, as a share of the column's


class Rule(IntEnum):
    """The built-in dissimilarities."""

    FREQUENCY = 0
    LIANG = 1
    HUANG = 2
    MATCHING = 3
    GRD = 4
    NG = 5
    CAO = 6


class Formula(NamedTuple):
    """A `Measure` as plain numbers on the host. `space` is that of its `Embedding`."""

    rule: Rule
    layout: Layout
    weights: NDArray[np.float64]
    level_totals: NDArray[np.float64] | None
    shares: Shares | None
    space: int


class Update(NamedTuple):
    """Clusters on the backend, and what they cost as the prototypes of the next pass."""

    values: Array
    costs: Any  # `Costs` or `ShapedCosts`, as the measure has it


class Outcome(NamedTuple):
    """All that the host learns from a pass.

    Attributes
    ----------
    fingerprint : a hash of the tally.
    objective : what the loop lowers, in any unit that stays the same from pass to pass.
    """

    fingerprint: int
    has_empty: bool
    objective: float

    @classmethod
    def of(cls, words: NDArray[np.int64]) -> Self:
        """From the three words of one read-back."""
        return cls(int(words[0]), bool(words[1]), float(words.view(np.float64)[2]))


class ColumnSums(NamedTuple):
    """For each column, numeric ones first.

    Attributes
    ----------
    within, whole : the scatter about each cluster's own mean or frequencies, and about the table's.
    present : the weight of the cells that have a value.
    deviance, parameters : minus twice the log likelihood, and what a cluster spends on it.
    """

    within: Array
    whole: Array
    present: Array
    deviance: Array
    parameters: Array


class PassKernels(Protocol):
    def costs(self, values: Array) -> Costs:
        """`Measure.costs`"""

    def update(self, totals: Totals, last: Update) -> tuple[Update, Outcome]:
        """`Measure.update`"""


class LevelKernels(Protocol):
    def scatter(self, values: Array) -> Array:
        """`Measure.scatter`"""

    def merge_gaps(self, values: Array) -> Array:
        """`removal.merge_gaps`"""

    def between_entropies(self, log_sums: Array | None, values: Array, weights: NDArray[np.float64]) -> Array:
        """`entropy.between_entropies`, with the categorical columns' weights."""

    def column_sums(self, values: Array) -> Array:
        """`validity.column_sums`, as one array."""

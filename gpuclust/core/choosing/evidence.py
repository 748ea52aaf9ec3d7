"""The small unweighted sample on which the table is tested for structure."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Layout, Rows, code_dtype
from gpuclust.core.choosing.observations import draw_observations
from gpuclust.core.measure import Measure
from gpuclust.hashing import derive_seed

MAX_ROWS = 4000  # holds 20 rows of a segment of 0.5%
MIN_ROWS = 1000
MAX_CELLS = 1_000_000  # wide tables get fewer rows
MAX_CODES = 12
SPIKE_RATIO = 3
DISTANT = 3.5


@dataclass(frozen=True)
class Values:
    """The distinct values of a numeric column.

    Attributes
    ----------
    values, counts : in ascending order of value.
    places : each row's index into them, or ``len(values)`` where the cell is missing.
    """

    values: NDArray[np.float64]
    counts: NDArray[np.intp]
    places: NDArray[np.intp]

    @classmethod
    def of(cls, column: NDArray[np.float32]) -> Self:
        values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        present = ~np.isnan(values)
        return cls(values[present].astype(np.float64), counts[present], places)

    @cached_property
    def coded(self) -> bool:
        """Whether these are a few evenly spaced values that repeat: ratings, or categories as numbers."""
        if not 1 < len(self.values) <= min(MAX_CODES, float(self.counts.sum()) // 2):
            return False
        steps = np.diff(self.values)
        return bool(steps.max() < 2.5 * np.median(steps))

    @cached_property
    def neighbour_counts(self) -> Array:
        """How often the commoner of each value's two neighbours occurs."""
        padded = np.concatenate([[1], self.counts, [1]])
        return np.maximum(padded[:-2], padded[2:])

    @cached_property
    def spikes(self) -> Array:
        """Values far commoner than their neighbours: zeros, a code for "unknown", a clipped tail."""
        return (self.counts > SPIKE_RATIO * self.neighbour_counts) & ~self.distant

    @cached_property
    def reach(self) -> Array:
        """(2, values): how far below and above each value lie the numbers that were rounded to it.

        That is half way to the next value, but a few ties do not reach across a wide gap.
        """
        steps = np.pad(np.diff(self.values), 1, mode="edge")
        sides = np.stack([steps[:-1], steps[1:]])
        reach = np.minimum(sides, self.counts * sides.min(axis=0)) / 2
        return np.where(self.distant, 1e-3 * reach, reach * (self.counts > 1))

    @cached_property
    def distant(self) -> Array:
        """Scaling clips at 3 sd, and lets only a real group of rows pile up further out."""
        variance = self.counts @ self.values**2 / max(1.0, float(self.counts.sum()))
        return self.values**2 > DISTANT**2 * np.maximum(1, variance)


@dataclass(frozen=True)
class Evidence:
    """Host rows without weights.

    Attributes
    ----------
    columns : the values of each numeric column.
    in_use : for each column, numeric ones first, whether the user gave it any weight.
    """

    rows: Rows
    layout: Layout
    columns: tuple[Values, ...]
    in_use: NDArray[np.bool_]

    @classmethod
    def draw(cls, sample: Rows, measure: Measure, seed: int) -> Self:
        layout = measure.columns.layout
        size = int(np.clip(MAX_CELLS // max(1, layout.n_numeric + layout.n_categorical), MIN_ROWS, MAX_ROWS))
        drawn = draw_observations(sample, size, derive_seed(seed, "evidence"))
        in_use = np.concatenate([measure.numeric_weights, measure.categorical_weights]) > 0
        return cls._of(drawn, layout, in_use)

    @classmethod
    def _of(cls, rows: Rows, layout: Layout, in_use: NDArray[np.bool_]) -> Self:
        return cls(rows, Layout.of(rows, layout.level_counts), tuple(map(Values.of, rows.numbers.T)), in_use)

    def __getitem__(self, which: Array) -> Self:
        return self._of(self.rows[which], self.layout, self.in_use)

    def numbers_only(self) -> Self:
        rows = replace(self.rows, codes=np.zeros((len(self), 0), code_dtype(0)))
        return replace(self, rows=rows, layout=Layout.of(rows, ()), in_use=self.in_use[: len(self.columns)])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def false_alarm_rate(self) -> float:
        """How often a test may find structure where there is none. Tiny tables get more leeway."""
        return float(np.clip(1 / len(self), 0.005, 0.15))

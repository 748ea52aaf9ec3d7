"""Launchers for kernels/tally.cu."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import arrays
from gpuclust.backends.arrays import Array, Layout
from gpuclust.backends.cupy.launch import SHARED_BYTES, Rows, launch, template, vector

# A block clears and flushes its own tally, which pays only if it has a few rows for each thread.
ROWS_A_THREAD = 4


class Tally(NamedTuple):
    cells: Array
    units: Array
    k: np.int32
    width: np.int32
    private_cells: np.int32
    private_words: np.int32


class RunningTally:
    """The tally of some rows, kept up to date from those whose label changes."""

    def __init__(self, xp: Any, k: int, layout: Layout, units: Array) -> None:
        self.k, self.layout, self.units = k, layout, units
        self.cells = xp.zeros((k, layout.width), np.int64)
        self.labels: Array | None = None

    def update(self, rows: arrays.Rows, labels: Array) -> None:
        weighted = rows.weights is not None
        cells, words = self._private_part(weighted)
        tally = Tally(self.cells, self.units, *np.array([self.k, self.layout.width, cells, words], np.int32))
        labels, kernel_rows = vector(labels, np.int32), Rows.of(rows)
        kernel = template("move_rows", kernel_rows.code_type, weighted, cells == self.layout.width)
        n_threads = -(-len(rows) // ROWS_A_THREAD)
        arguments = (kernel_rows, labels, self.labels, tally)
        launch("tally.cu", kernel, n_threads, *arguments, shared_bytes=4 * self.k * words)
        self.labels = labels

    def _private_part(self, weighted: bool) -> tuple[int, int]:
        """How many cells of each cluster's line fit in shared memory, and the 32-bit words that they take."""
        wide_cells = self.layout.width if weighted else 2 * self.layout.n_numeric
        room = SHARED_BYTES // (4 * self.k) - 1
        cells = min(self.layout.width, max(room - wide_cells, room // 2))
        if cells <= 0:
            return 0, 0
        return cells, (cells + min(cells, wide_cells)) | 1  # odd, to spread the clusters over the banks


def add_costs(total: Array, lowest: Array, weights: Array | None, layout: Layout) -> None:
    """Add the weighted sum of the costs to an int64 scalar, in the unit of the weights."""
    n_threads, unit = -(-len(lowest) // ROWS_A_THREAD), layout.units[layout.WEIGHT]
    launch("tally.cu", "sum_costs", n_threads, lowest, vector(weights, np.float64), len(lowest), unit, total)

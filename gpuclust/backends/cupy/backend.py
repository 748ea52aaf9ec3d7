"""The contract on a GPU. No operation waits for the device."""

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Costs, Groups, Layout, Rows, Totals, map_arrays
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.cupy.costs import all_costs, nearest
from gpuclust.backends.cupy.kernel_sums import kernel_sums
from gpuclust.backends.cupy.launch import Matrix, launch, vector
from gpuclust.backends.cupy.tally import RunningTally, add_costs

UPLOAD_BYTES = 2**26


class CupyBackend(Backend):
    name = "cupy"

    def __init__(self) -> None:
        import cupy

        super().__init__(cupy)
        self._last_units: tuple[Layout, Array] | None = None

    def hold(self, rows: Rows) -> Rows:
        return map_arrays(self._column_major, rows)

    def costs(self, rows: Rows, costs: Costs) -> Array:
        return all_costs(self.xp, rows, costs)

    def nearest(self, rows: Rows, costs: Costs) -> tuple[Array, Array]:
        return nearest(self.xp, rows, costs)

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        tally = RunningTally(self.xp, k, layout, self._units(layout))
        tally.update(rows, labels)
        return tally.cells

    def assign(self, rows: Rows, costs: Costs, layout: Layout, memo: Memo) -> Totals:
        tally, memo.state = memo.state, None  # a pass that is interrupted leaves nothing half done
        if tally is None or tally.k != costs.k or tally.layout != layout:
            tally = RunningTally(self.xp, costs.k, layout, self._units(layout))
        labels, lowest = self.nearest(rows, costs)
        tally.update(rows, labels)
        shared_cost = self.xp.zeros((), np.int64)
        if costs.shares is not None:
            add_costs(shared_cost, lowest, rows.weights, layout)
        memo.state = tally
        return Totals(tally.cells.copy(), shared_cost)

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        return kernel_sums(self.xp, left, right, wanted)

    def add_segments(self, values: Array, starts: Array) -> Array:
        sums = self.xp.empty((len(values), len(starts)))
        arguments = (
            Matrix.of(values, np.float64),
            *values.shape,
            vector(starts, np.int64),
            len(starts),
            sums,
        )
        launch("segments.cu", "add_segments", sums.size, *arguments)
        return sums

    def _column_major(self, array: Array) -> Array:
        if not isinstance(array, np.ndarray):
            return self.xp.asarray(array, order="F")
        # The device transposes much faster than the host. Going piece by piece, it needs no second copy.
        held = self.xp.empty(array.shape, array.dtype, order="F")
        step = max(1, UPLOAD_BYTES // max(1, array[:1].nbytes))
        for start in range(0, len(array), step):
            held[start : start + step] = self.xp.asarray(array[start : start + step])
        return held

    def _units(self, layout: Layout) -> Array:
        """`layout.units` on the device. A fit has one layout, so they go up once."""
        last = self._last_units
        if last is None or last[0] != layout:
            last = self._last_units = layout, self.xp.asarray(layout.units)
        return last[1]

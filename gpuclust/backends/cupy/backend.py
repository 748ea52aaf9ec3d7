"""The contract on a GPU. Only an `Outcome` waits for the device."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import (
    Array,
    Blocks,
    Costs,
    Groups,
    Layout,
    Routes,
    Rows,
    Totals,
    map_arrays,
)
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.cupy import shapes
from gpuclust.backends.cupy.clusters import CupyClusterKernels, outcome, silhouettes
from gpuclust.backends.cupy.costs import all_costs, can_screen, nearest, screened_labels
from gpuclust.backends.cupy.drawing import CupyDrawing
from gpuclust.backends.cupy.evidence import CupyEvidence
from gpuclust.backends.cupy.kernel_sums import kernel_sums, move_pairs
from gpuclust.backends.cupy.launch import Matrix, launch, vector
from gpuclust.backends.cupy.matrices import copy_cells
from gpuclust.backends.cupy.seeds import CupySeeds
from gpuclust.backends.cupy.tally import RunningTally, add_costs
from gpuclust.backends.cupy.uploading import upload_into
from gpuclust.backends.fused import Formula, Outcome, Update
from gpuclust.backends.screen import is_wide
from gpuclust.backends.seeds import Spacing
from gpuclust.backends.shapes import LANES, AnyCosts, Prior, ShapedCosts, ShapedLayout


class Cells(NamedTuple):
    cells: Array
    row_step: int
    column_step: int
    bytes: int

    @classmethod
    def of(cls, array: Array) -> "Cells":
        return cls(*Matrix.of(array if array.ndim == 2 else array[:, None], array.dtype), array.itemsize)


class CupyBackend(Backend):
    name = "cupy"

    def __init__(self) -> None:
        import cupy

        super().__init__(cupy)
        self.drawing, self.evidence = CupyDrawing(cupy), CupyEvidence(cupy)
        self._units = lru_cache(maxsize=4)(lambda layout: cupy.asarray(layout.units))  # they go up once a fit

    def on_host(self) -> Backend:
        from gpuclust.backends.numpy.backend import NumpyBackend

        return NumpyBackend()

    def upload[Nested](self, value: Nested) -> Nested:
        item: Any = value
        if type(item) is tuple:
            item = tuple(map(self.upload, item))
        elif isinstance(item, ShapedCosts) and isinstance(item.lines, np.ndarray):
            item = replace(
                item, lines=item.in_tiles_of(np, LANES)
            )  # a CPU without AVX-512 makes narrower ones
        return cast(Nested, super().upload(item))

    def download[Nested](self, value: Nested) -> Nested:
        """In the memory order that each array has, which takes no kernel."""
        return map_arrays(lambda array: self.xp.asnumpy(array, order="A"), value)

    def hold(self, rows: Rows) -> Rows:
        return map_arrays(self._column_major, rows)

    def join(self, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return self.hold(parts[0])
        n_rows, start = sum(map(len, parts)), 0
        joined = map_arrays(lambda each: self.xp.empty((n_rows, *each.shape[1:]), each.dtype, "F"), parts[0])
        for part in self.upload(list(parts)):
            place, start = joined[start : start + len(part)], start + len(part)
            for name in ("numbers", "codes", "weights")[: 2 + (part.weights is not None)]:
                copy_cells(getattr(part, name), getattr(place, name))
        return Rows(joined.numbers, joined.codes, joined.weights, all(part.complete for part in parts))

    def take[Nested](self, value: Nested, positions: Array) -> Nested:
        def gather(array: Array) -> Array:
            taken = self.xp.empty((len(positions), *array.shape[1:]), array.dtype, order="F")
            matrices, n_columns = map(Cells.of, (array, positions, taken)), math.prod(array.shape[1:])
            launch("gather.cu", "gather", taken.size, *matrices, len(positions), n_columns)
            return taken

        return map_arrays(gather, value)

    def seeds(self, rows: Rows, spacing: Spacing, k: int) -> CupySeeds:
        return CupySeeds(self.xp, rows, spacing, k)

    def pass_kernels(self, formula: Formula) -> CupyClusterKernels:
        return CupyClusterKernels(self.xp, formula)

    level_kernels = pass_kernels

    def fit_shapes(self, values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
        return shapes.fit(self.xp, values, level, layout, prior, self.xp.empty(len(values)))

    def update_shapes(self, tally: Array, layout: ShapedLayout, prior: Prior) -> tuple[Update, Outcome]:
        return shapes.update(self.xp, tally, self._units(layout), layout, prior)

    def costs(self, rows: Rows, costs: AnyCosts) -> Array:
        if isinstance(costs, ShapedCosts):
            return shapes.all_costs(self.xp, rows, costs)
        return all_costs(self.xp, rows, costs)

    def nearest(self, rows: Rows, costs: AnyCosts) -> tuple[Array, Array]:
        if isinstance(costs, ShapedCosts):
            return shapes.nearest(self.xp, rows, costs)
        return nearest(self.xp, rows, costs)

    def label(self, rows: Rows, costs: AnyCosts, memo: Memo) -> Array:
        if is_wide(costs) and can_screen(rows):
            return screened_labels(self.xp, rows, costs)
        return self.nearest(rows, costs)[0]

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        tally = self._new_tally(k, layout)
        tally.update(rows, labels)
        return tally.cells

    def assign(self, rows: Rows, costs: AnyCosts, layout: Layout, memo: Memo) -> Totals:
        layout = costs.layout if isinstance(costs, ShapedCosts) else layout
        slot = "shaped" if isinstance(layout, ShapedLayout) else "state"
        tally = getattr(memo, slot)
        setattr(memo, slot, None)  # a pass that is interrupted leaves nothing half done
        if tally is None or tally.k != costs.k or tally.layout != layout:
            tally = self._new_tally(costs.k, layout)
        shared_cost = self.xp.zeros((), np.int64)
        if isinstance(costs, Costs) and costs.shares is not None:
            labels, lowest = self.nearest(rows, costs)
            add_costs(shared_cost, lowest, rows.weights, layout)
        else:
            labels = self.label(rows, costs, memo)
        tally.update(rows, labels)
        setattr(memo, slot, tally)
        cells = self.xp.empty(tally.cells.shape, np.int64)
        self.xp.copyto(cells, tally.cells)  # unlike `copy`, it launches no kernel
        return Totals(cells, shared_cost)

    def outcome(self, tally: Array, objective: Array) -> Outcome:
        return outcome(self.xp, tally, objective)

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        return kernel_sums(self.xp, left, right, wanted)

    def move_pairs(self, blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
        return move_pairs(self.xp, blocks, sums, routes)

    def silhouettes(self, rows: Rows, labels: Array, costs: Costs, sizes: Array, scatter: Array) -> Array:
        return silhouettes(self.xp, self.costs(rows, costs), labels, rows.weights, sizes, scatter)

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
        held = self.xp.empty(array.shape, array.dtype, order="F")
        upload_into(self.xp, held, array)
        return held

    def _new_tally(self, k: int, layout: Layout) -> RunningTally:
        kind = shapes.ShapedTally if isinstance(layout, ShapedLayout) else RunningTally
        return kind(self.xp, k, layout, self._units(layout))

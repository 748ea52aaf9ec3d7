"""Launchers for kernels/shapes.cu and kernels/shape_update.cu."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import arrays
from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.clusters import read_tally
from gpuclust.backends.cupy.launch import SHARED_BYTES, WARP, Rows, launch, template, vector
from gpuclust.backends.cupy.tally import ROWS_A_THREAD, RunningTally, Tally
from gpuclust.backends.fused import Outcome, Update
from gpuclust.backends.shapes import LANES, Prior, Sections, ShapedCosts, ShapedLayout


class Shapes(NamedTuple):
    lines: Array
    order: Array
    axes: Array | None
    k: int
    n_lines: int
    at: Sections


class Tallies(NamedTuple):
    values: Array
    k: int
    width: int


class ShapedTally(RunningTally):
    """With the cells that a `ShapedLayout` adds."""

    layout: ShapedLayout

    def update(self, rows: arrays.Rows, labels: Array) -> None:
        layout, old_labels, kernel_rows = self.layout, self.labels, Rows.of(rows)
        super().update(rows, labels)
        first = layout.plain.width
        # Only rows with a missing cell add to the cells after the products, so those stay in global memory.
        cells = max(0, min(layout.products.stop - first, (SHARED_BYTES // (4 * self.k) - 1) // 2))
        words = 2 * cells + 1 if cells else 0  # odd, to spread the clusters over the banks
        sizes = np.array([self.k, layout.width, cells, words], np.int32)
        at = Sections(*layout.sections[:3], *(start - first for start in layout.sections[3:]))
        launch(
            "shapes.cu",
            _instance("move_features", kernel_rows, layout),
            -(-len(rows) // ROWS_A_THREAD) if layout.n_shaped else 0,
            kernel_rows,
            self.labels,
            old_labels,
            Tally(self.cells.ravel()[first:], self.units[first:], *sizes),
            _axes(layout),
            at,
            layout.units[layout.WEIGHT],
            shared_bytes=4 * self.k * words,
        )


def all_costs(xp: Any, rows: arrays.Rows, costs: ShapedCosts) -> Array:
    result = xp.empty((len(rows), costs.k), np.float32, order="F")
    _price(xp, Rows.of(rows), costs, None, None, result)
    return result


def nearest(xp: Any, rows: arrays.Rows, costs: ShapedCosts) -> tuple[Array, Array]:
    labels, lowest = xp.empty(len(rows), np.int32), xp.empty(len(rows), np.float32)
    _price(xp, Rows.of(rows), costs, labels, lowest, None)
    return labels, lowest


def update(xp: Any, tally: Array, units: Array, layout: ShapedLayout, prior: Prior) -> tuple[Update, Outcome]:
    """The entropies follow the outcome's words, so that one read-back fetches both."""
    n_words, values = len(Outcome._fields), xp.empty(tally.shape)
    words = xp.zeros(n_words + len(tally), np.int64)
    read_tally(tally, words, units, values)
    costs = fit(xp, values, values, layout, prior, words[n_words:].view(np.float64))
    words = xp.asnumpy(words)
    return Update(values, costs), Outcome.of(words)._replace(
        objective=float(words[n_words:].view(np.float64).sum())
    )


def fit(
    xp: Any, values: Array, level: Array, layout: ShapedLayout, prior: Prior, entropies: Array
) -> ShapedCosts:
    k, at, tiles = len(values), layout.sections, -(-len(values) // LANES)
    clusters, pooled = (
        Tallies(vector(each, np.float64), len(each), layout.width) for each in (values, level)
    )
    pool, work = xp.empty(at.n_features + at.n_levels + 1), xp.empty((k, 3, at.n_shaped, at.n_shaped))
    lines = xp.empty((tiles, layout.n_lines, LANES), np.float32)
    launch("shape_update.cu", "pool_clusters", len(pool), pooled, at, prior, pool)
    arguments = (clusters, at, prior, pool, work, layout.n_lines, lines, entropies)
    launch("shape_update.cu", "fit_shapes", tiles * LANES * WARP, *arguments)
    return ShapedCosts(lines, prior.order, entropies, layout)


def _price(xp: Any, rows: Rows, costs: ShapedCosts, *outputs: Array) -> None:
    layout, lines = costs.layout, vector(costs.in_tiles_of(xp, LANES), np.float32)
    shapes = Shapes(lines, costs.order, _axes(layout), costs.k, layout.n_lines, layout.sections)
    launch("shapes.cu", _instance("price_shapes", rows, layout), rows.n_rows, rows, shapes, *outputs)


def _instance(kernel: str, rows: Rows, layout: ShapedLayout) -> str:
    return template(kernel, rows.code_type, _registers(layout), bool(layout.axes))


def _registers(layout: ShapedLayout) -> int:
    return max(4, -(-layout.n_shaped // 4) * 4)


def _axes(layout: ShapedLayout) -> Array | None:
    import cupy

    return _uploaded_axes(layout, cupy.cuda.runtime.getDevice()) if layout.axes else None


@lru_cache(maxsize=4)
def _uploaded_axes(layout: ShapedLayout, device: int) -> Array:
    import cupy

    spare = _registers(layout) - layout.n_shaped
    return cupy.asarray(np.pad(layout.axis_matrix.T, ((0, 0), (0, spare))), order="C")

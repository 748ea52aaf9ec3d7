"""Launchers for kernels/costs.cu."""

import os
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust.backends import arrays, screen
from gpuclust.backends.arrays import Array, Costs
from gpuclust.backends.cupy.launch import SHARED_BYTES, WARP, Matrix, Rows, launch, template, vector
from gpuclust.backends.tiling import tiles

SMALL_TILE, TILE = 8, 16  # clusters whose costs a thread holds in registers

# With a spare float4, a line is an odd number of them long, so neighbouring levels lie in different banks.
SPARE_FLOATS = 4

TF32_SWITCHES = ("CUPY_TF32", "NVIDIA_TF32_OVERRIDE")


class Prototypes(NamedTuple):
    centres: Matrix
    table: Matrix
    scales: Array
    middle: Array | None
    spread: Array | None
    level_sums: Array | None
    numeric_share: np.float32
    categorical_share: np.float32
    k: np.int32
    n_numeric: np.int32
    n_lines: np.int32

    @classmethod
    def of(cls, costs: Costs) -> Self:
        middle, spread, level_sums = (None, None, None) if costs.shares is None else costs.denominators()
        numeric_share, categorical_share = costs.shares or (1, 1)
        return cls(
            Matrix.of(costs.centres, np.float32),
            Matrix.of(costs.table, np.float32),
            vector(costs.scales, np.float32),
            middle,
            spread,
            level_sums,
            np.float32(numeric_share),
            np.float32(categorical_share),
            np.int32(costs.k),
            np.int32(len(costs.scales)),
            np.int32(len(costs.scales) + len(costs.table)),
        )


class Stages(NamedTuple):
    global_lines: Array | None
    clusters: np.int32
    line_quads: np.int32


class Screen(NamedTuple):
    products: Matrix
    squares: Array
    error: np.float32
    underflow: np.float32


def all_costs(xp: Any, rows: arrays.Rows, costs: Costs) -> Array:
    result = xp.empty((len(rows), costs.k), np.float32, order="F")
    _visit_costs(xp, "all_costs", Rows.of(rows), costs, result)
    return result


def nearest(xp: Any, rows: arrays.Rows, costs: Costs) -> tuple[Array, Array]:
    labels, lowest = xp.empty(len(rows), np.int32), xp.empty(len(rows), np.float32)
    _visit_costs(xp, "nearest", Rows.of(rows), costs, labels, lowest)
    return labels, lowest


def can_screen(rows: arrays.Rows) -> bool:
    """TF32 would round the products far beyond their margin, and a row with a gap is priced slowly."""
    return rows.complete and all(os.environ.get(name, "0") == "0" for name in TF32_SWITCHES)


def screened_labels(xp: Any, rows: arrays.Rows, costs: Costs) -> Array:
    prototypes, labels = Prototypes.of(costs), xp.empty(len(rows), np.int32)
    factors, squares = xp.empty(costs.centres.shape, np.float32), xp.empty(costs.k, np.float32)
    launch("costs.cu", "scale_centres", costs.k * WARP, prototypes, factors, squares)
    margins = np.float32(4 * screen.rounding(rows)), np.float32(screen.UNDERFLOW)
    for tile in tiles(len(rows), sum(factors.shape), xp):
        part = Rows.of(rows[tile])
        products = Matrix.of((factors @ part.numbers.cells.T).T, np.float32)
        arguments = (part, prototypes, Screen(products, squares, *margins), labels[tile])
        launch("costs.cu", template("settle", part.code_type), part.n_rows, *arguments)
    return labels


def _visit_costs(xp: Any, kernel: str, rows: Rows, costs: Costs, *outputs: Array) -> None:
    prototypes = Prototypes.of(costs)
    n_lines = int(prototypes.n_lines)
    room = SHARED_BYTES // (4 * n_lines) - SPARE_FLOATS  # in clusters
    in_shared = room >= SMALL_TILE
    tile = SMALL_TILE if costs.k <= SMALL_TILE or SMALL_TILE <= room < TILE else TILE
    clusters = -(-costs.k // tile) * tile
    if in_shared:
        clusters = min(clusters, room // tile * tile)
        lines, line_floats = None, clusters + SPARE_FLOATS
    else:
        lines, line_floats = xp.empty((n_lines, clusters), np.float32), clusters
        launch("costs.cu", "write_global_lines", lines.size, prototypes, lines, np.int32(line_floats))
    launch(
        "costs.cu",
        template(kernel, rows.code_type, tile, costs.shares is not None, in_shared),
        rows.n_rows,
        rows,
        prototypes,
        Stages(lines, np.int32(clusters), np.int32(line_floats // 4)),
        *outputs,
        shared_bytes=4 * n_lines * line_floats if in_shared else 0,
    )

"""The two passes over all the numbers of a table: `summarize` to fit their scales, `standardize` to encode.

Their array code is the definition, which kernels follow on a GPU and for large matrices on the CPU.
`Block` presents any numeric columns as one, a tile of rows at a time.
"""

__lazy_modules__ = ["gpuclust.backends.cupy"]

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import WILD, Array
from gpuclust.backends.cupy import matrices as on_device
from gpuclust.table.frames import Table, array_module
from gpuclust.table.values import Floats, Numbers
from gpuclust.threads import map_in_threads

TILE_CELLS = 2**17  # they stay in the cache from one step to the next
TILE_ROWS = 2**11  # or the work on each column would not pay for its set-up
DEVICE_TILE_CELLS = 2**25
KERNEL_CELLS = 2**14
LINE_COLUMNS = 16  # float32 numbers in a cache line
THREADED_CELLS = 2**20  # below this, threads only wait for each other


class Summary(NamedTuple):
    """Each column's range, and the weighted sums of its deviations from an origin and of their squares."""

    low: Floats
    high: Floats
    weight: Floats
    total: Floats
    squares: Floats

    def join(self, other: "Summary") -> "Summary":
        sums = np.add(self[2:], other[2:])
        return Summary(np.minimum(self.low, other.low), np.maximum(self.high, other.high), *sums)


def summarize(matrix: Array, weights: Array | None, frame: Array | None) -> Array:
    """The lines of a `Summary` of the finite cells. The sums are 0 without `frame`, an origin and a unit."""
    if (xp := array_module(matrix)) is not np:
        return on_device.summarize(xp, matrix, weights, frame)
    if weights is None and (kernels := _kernels_for(matrix)):
        return kernels.summarize(matrix, frame)
    matrix = _by_column_if_narrow(matrix)
    lines = np.zeros((5, matrix.shape[1]))
    lines[0], lines[1] = matrix.min(axis=0), matrix.max(axis=0)
    present = None if np.isfinite(lines).all() else np.isfinite(matrix)
    if present is not None:
        lines[0] = np.where(present, matrix, np.inf).min(axis=0)
        lines[1] = np.where(present, matrix, -np.inf).max(axis=0)
    if frame is not None:
        deviations = (matrix - frame[0]) / frame[1]
        shares = np.ones(len(matrix)) if weights is None else weights
        # Not by BLAS, whose threads would go on spinning and take the cores from ours.
        weigh = partial(np.einsum, "i,ij->j", shares)
        lines[2] = shares.sum() if present is None else weigh(present)
        deviations = deviations if present is None else np.where(present, deviations, 0.0)
        lines[3], lines[4] = weigh(deviations), weigh(deviations * deviations)
    return lines


def standardize_blocks(
    blocks: Sequence["Block"], rows: slice, parameters: Floats, out: Array, compare: bool
) -> tuple[Floats, int]:
    """`standardize` these rows of all blocks into `out`, and count those in which a number is clipped."""
    xp, counts, n_clipped = array_module(out), np.empty((4, out.shape[1])), 0
    marks = np.zeros(len(out), np.bool_) if xp is np else xp.zeros(len(out) // 32 + 1, np.uint32)
    for block in blocks:
        own = block.columns
        arguments = block[rows], parameters[:, own], out[:, own], marks
        if xp is np:
            with np.errstate(over="ignore", invalid="ignore"):
                counts[:, own] = standardize(*arguments, compare)
        else:
            counts[:, own], newly_clipped = on_device.standardize(xp, *arguments)
            counts[3:, own] *= compare
            n_clipped += newly_clipped
    return counts, int(np.count_nonzero(marks)) if xp is np else n_clipped


def standardize(matrix: Array, parameters: Array, out: Array, clipped_rows: Array, compare: bool) -> Array:
    """Fill `out` as `Scaler` says, and mark the rows in which a number is clipped.

    Parameters
    ----------
    parameters : (9, columns)
        Origin, centre, 1 / spread, the two limits, the range outside which a scaled number is far,
        1 / knee or 0, and 1 if the limits are soft.
    compare : whether far cells are counted.

    Returns
    -------
    (4, columns) : the missing, infinite, clipped and far cells.
    """
    if kernels := _kernels_for(matrix):
        matrix, parameters = _straightened(matrix, parameters)
        direct = matrix.flags.c_contiguous and out.flags.c_contiguous
        encoded = out if direct else np.empty_like(matrix, np.float32)
        counts = kernels.standardize(matrix, parameters, encoded, clipped_rows, compare)
        if not direct:
            copy_columns(encoded, out)
        return counts
    matrix = _by_column_if_narrow(matrix)
    origin, centre, factor, low, high, near_low, near_high, bend, soft = parameters
    counts = np.zeros((4, matrix.shape[1]))
    scaled = matrix - origin
    if not np.isfinite(scaled.sum()):
        absent = ~np.isfinite(matrix)
        counts[0], counts[1] = _count(absent), _count(np.isinf(matrix))
        scaled = np.where(absent, np.nan, scaled)
    if len(bent := np.flatnonzero(bend)):
        scaled[:, bent] = np.arcsinh(scaled[:, bent] * bend[bent])
    scaled -= centre
    scaled *= factor
    if compare:
        counts[3] = _count((scaled < near_low) | (scaled > near_high))
    if (clipped := (scaled < low) | (scaled > high)).any():
        if soft.any():
            rows, columns = np.nonzero(clipped & (soft > 0))
            clipped[rows, columns], beyond = False, scaled[rows, columns]
        clipped_rows |= clipped.any(axis=1)
        counts[2] = _count(clipped)
        scaled.clip(low, high, out=scaled)
        if soft.any():
            scaled[rows, columns] = compress(beyond, low[columns], high[columns])
    copy_columns(scaled, out)
    return counts


def _straightened(matrix: Array, parameters: Array) -> tuple[Array, Array]:
    """With the bending done, for which NumPy has the quicker instructions."""
    if not parameters[7].any():
        return matrix, parameters
    matrix, parameters = np.array(matrix, np.float64), parameters.copy()
    for column in np.flatnonzero(parameters[7]):
        cells, origin, bend = matrix[:, column], parameters[0, column], parameters[7, column]
        np.copyto(cells, np.arcsinh((cells - origin) * bend).clip(-WILD, WILD), where=np.isfinite(cells))
        parameters[0, column] = 0
    return matrix, parameters


def compress(scaled: Array, low: Array, high: Array) -> Array:
    """Beyond its limits a number grows only by the logarithm of its excess."""
    within = np.minimum(np.maximum(scaled, low), high)
    return within + np.copysign(np.log1p(np.minimum(np.abs(scaled - within), WILD)), scaled - within)


class Block:
    """Some numeric columns side by side: a part of the user's own matrix if possible, else stacked.

    Attributes
    ----------
    columns : which of the table's numeric features they are.
    offsets : integers to take from each first, which float64 could not do exactly.
    """

    def __init__(self, columns: slice, cells: Array | Sequence[Numbers], offsets: Sequence[int] = ()) -> None:
        self.columns, self.cells, self.offsets = columns, cells, offsets

    def __getitem__(self, rows: slice) -> Array:
        """NaN and infinities are missing."""
        if not isinstance(self.cells, Sequence):
            return self.cells[rows]
        lines = [each.measured(offset, rows) for each, offset in zip(self.cells, self.offsets, strict=True)]
        return (lines[0][None] if len(lines) == 1 else self.cells[0].xp.array(lines, np.float64)).T


def blocks_of(
    table: Table, sources: Sequence[int | Numbers], offsets: Sequence[int], width: int
) -> list[Block]:
    """Blocks of columns, given by their cells or by their positions in a table that is a matrix."""
    blocks, start = [], 0
    while start < len(sources):
        first, stop = sources[start], start
        while isinstance(first, int) and stop < len(sources) and not offsets[stop]:
            if sources[stop] != first + stop - start:
                break
            stop += 1
        if stop > start and isinstance(first, int) and table.matrix is not None:
            blocks.append(Block(slice(start, stop), table.matrix[:, first : first + stop - start]))
        else:
            stop = min(start + width, len(sources))
            cells = [table.numbers(each) if isinstance(each, int) else each for each in sources[start:stop]]
            blocks.append(Block(slice(start, stop), cells, offsets[start:stop]))
        start = stop
    return blocks


def summarize_blocks(
    table: Table, blocks: Sequence[Block], weights: Array | None, frame: Floats | None
) -> Summary:
    """The summary of all rows."""

    def of_tile(rows: slice) -> Array:
        shares = None if weights is None else weights[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            lines = [
                summarize(block[rows], shares, None if frame is None else frame[:, block.columns])
                for block in blocks
            ]
        return np.concatenate(lines, axis=1)

    lines = np.empty((0, 5, blocks[-1].columns.stop if blocks else 0))
    if blocks and table.n_rows:
        lines = np.stack(map_table(of_tile, tiles(table, blocks), table))
    low, high = lines[:, 0].min(axis=0, initial=np.inf), lines[:, 1].max(axis=0, initial=-np.inf)
    return Summary(low, high, *lines[:, 2:].sum(axis=0))


def tiles(table: Table, blocks: Sequence[Block]) -> list[slice]:
    """Equal stretches of rows, an even number of them so that threads finish together."""
    width = max([4, *(block.columns.stop - block.columns.start for block in blocks)])
    longest = (
        max(TILE_CELLS // width, min(TILE_ROWS, 2**22 // width))
        if table.xp is np
        else DEVICE_TILE_CELLS // width
    )
    count = min(table.n_rows, 1) if table.n_rows <= longest else 2 * math.ceil(table.n_rows / longest / 2)
    return [slice(*ends) for ends in pairwise(table.n_rows * at // max(count, 1) for at in range(count + 1))]


def map_table[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], table: Table
) -> list[Result]:
    """`work` for each item, in threads if the table is large enough to gain."""
    if table.n_rows * min(len(table.names), LINE_COLUMNS) < THREADED_CELLS or table.xp is not np:
        return [work(item) for item in items]
    return map_in_threads(work, items)


def copy_columns(matrix: Array, out: Array) -> None:
    if _is_narrow(out):
        for column, values in enumerate(matrix.T):
            out[:, column] = values
    else:
        out[...] = matrix


def _kernels_for(matrix: Array) -> ModuleType | None:
    """Compiled loops do in one pass what array code does in several, but take a moment to load."""
    if matrix.size < KERNEL_CELLS or matrix.dtype.kind != "f" or not matrix.flags.forc:
        return None
    from gpuclust.backends.numpy import scaling

    return scaling


def _is_narrow(matrix: Array) -> bool:
    """NumPy is slow along many short rows."""
    return matrix.shape[1] < LINE_COLUMNS and len(matrix) > 512


def _by_column_if_narrow(matrix: Array) -> Array:
    return np.asfortranarray(matrix) if _is_narrow(matrix) else matrix


def _count(marks: Array) -> Array:
    return [np.count_nonzero(line) for line in marks.T] if _is_narrow(marks) else marks.sum(axis=0)

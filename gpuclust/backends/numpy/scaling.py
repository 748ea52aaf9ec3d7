"""`summarize` and `standardize` of `gpuclust.table.matrices`, each as one pass over a matrix.

The kernels take stretches of memory: a row-major matrix is one, and a column-major one has one for each
column. Narrow rows are laid side by side, so that the inner loops are long enough for vector instructions.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import WILD
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import kernel

type Matrix = NDArray[Any]

LINE_CELLS = 128


class Stretches(NamedTuple):
    """`cells` has a line for each stretch, whose rows of `width` cells are taken `fold` at a time."""

    cells: Matrix
    width: int
    fold: int

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        by_row = matrix.flags.c_contiguous
        cells, width = (matrix.reshape(1, -1), matrix.shape[1]) if by_row else (matrix.T.view(), 1)
        cells.flags.writeable = False  # whatever the input is, so that one compilation serves both
        return cls(cells, width, math.ceil(LINE_CELLS / width))

    def spread(self, lines: Matrix) -> Matrix:
        """From (lines, columns) to (stretches, lines, fold * width)."""
        own = lines.reshape(len(lines), len(self.cells), 1, self.width).swapaxes(0, 1)
        return own.repeat(self.fold, axis=2).reshape(len(own), len(lines), self.fold * self.width)

    def gather(self, lines: Matrix, combine: np.ufunc = np.add) -> Matrix:
        """The way back."""
        own = combine.reduce(lines.reshape(*lines.shape[:2], self.fold, self.width), axis=2)
        return np.asarray(own.swapaxes(0, 1).reshape(lines.shape[1], -1))


def summarize(matrix: Matrix, frame: Matrix | None) -> Matrix:
    stretches, n_columns = Stretches.of(matrix), matrix.shape[1]
    ends = stretches.spread(np.array([[np.inf], [-np.inf]], matrix.dtype).repeat(n_columns, axis=1))
    inverse = (
        np.empty((len(ends), 2, 0)) if frame is None else stretches.spread(np.array([frame[0], 1 / frame[1]]))
    )
    sums = np.zeros((len(ends), 3, ends.shape[2]))
    for stretch in zip(stretches.cells, inverse, ends, sums, strict=True):
        _summarize(*stretch)
    low, high = stretches.gather(ends[:, :1], np.minimum), stretches.gather(ends[:, 1:], np.maximum)
    return np.concatenate([low, high, stretches.gather(sums)])


def standardize(
    matrix: Matrix, parameters: Matrix, out: Matrix, clipped_rows: Matrix, compare: bool
) -> Matrix:
    """For columns that are not bent. `out` has the memory order of `matrix`."""
    cells, width, fold = stretches = Stretches.of(matrix)
    counts, marks = np.zeros((len(cells), 4, fold * width)), np.empty(fold * width, np.uint8)
    encoded = out.ravel("K").reshape(cells.shape)
    for at, lines in enumerate(stretches.spread(parameters)):
        _standardize(cells[at], lines, encoded[at], clipped_rows, compare, counts[at], marks, width)
    return stretches.gather(counts)


@kernel
def _summarize(cells: Matrix, frame: Matrix, ends: Matrix, sums: Matrix) -> None:
    low, high, weight, total, squares = ends[0], ends[1], sums[0], sums[1], sums[2]
    origin, factor = frame[0], frame[1]
    for start in range(0, len(cells), len(low)):
        line = cells[start : start + len(low)]
        for at in range(len(line)):
            value = line[at] + (line[at] - line[at])  # an infinity becomes NaN, which these two pass over
            low[at], high[at] = simd.least(low[at], value), -simd.least(-high[at], -value)
        for at in range(min(len(line), len(origin))):
            present, deviation = line[at] - line[at] == 0, (line[at] - origin[at]) * factor[at]
            deviation = deviation if present else 0.0
            weight[at] += 1.0 if present else 0.0
            total[at] += deviation
            squares[at] += deviation * deviation


@kernel
def _standardize(
    cells: Matrix,
    parameters: Matrix,
    out: Matrix,
    clipped_rows: Matrix,
    compare: bool,
    counts: Matrix,
    marks: Matrix,
    width: int,
) -> None:
    origin, centre, factor = parameters[0], parameters[1], parameters[2]
    low, high, near_low, near_high = parameters[3], parameters[4], parameters[5], parameters[6]
    soft, far = parameters[8], counts[3]
    for start in range(0, len(cells), len(origin)):
        line, encoded = cells[start : start + len(origin)], out[start : start + len(origin)]
        marked = 0
        for at in range(len(line)):
            scaled = (line[at] - origin[at] - centre[at]) * factor[at]
            within = scaled if scaled > low[at] else low[at]
            within = within if within < high[at] else high[at]
            encoded[at] = within
            marks[at] = within != scaled
            marked += within != scaled
        at = 0
        while marked:  # the few that are clipped or missing
            while not marks[at]:
                at += 1
            if line[at] - line[at] == 0 and soft[at]:
                scaled = (line[at] - origin[at] - centre[at]) * factor[at]
                limit = min(max(scaled, low[at]), high[at])
                encoded[at] = limit + math.copysign(
                    math.log1p(min(abs(scaled - limit), WILD)), scaled - limit
                )
            elif line[at] - line[at] == 0:
                counts[2, at] += 1
                clipped_rows[(start + at) // width] = True
            else:
                encoded[at] = np.nan
                counts[0, at] += 1
                counts[1, at] += line[at] == line[at]
            at, marked = at + 1, marked - 1
        for at in range(len(line) if compare else 0):
            scaled = (line[at] - origin[at] - centre[at]) * factor[at]
            present = line[at] - line[at] == 0
            far[at] += 1.0 if present & ((scaled < near_low[at]) | (scaled > near_high[at])) else 0.0


@kernel
def translate(positions: Matrix, lookup: Matrix, out: Matrix, column: int) -> None:
    """``out[:, column] = lookup[positions]``"""
    for row in range(len(positions)):
        out[row, np.uint64(column)] = lookup[positions[row]]

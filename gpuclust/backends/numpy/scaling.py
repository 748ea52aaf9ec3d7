"""`summarize` and `standardize` of `gpuclust.table.matrices`, each as one pass over a row-major matrix.

Narrow rows are laid side by side, so that the inner loops are long enough for vector instructions.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import WILD
from gpuclust.backends.numpy.compiling import kernel

type Matrix = NDArray[Any]

LINE_CELLS = 128


def summarize(matrix: Matrix, frame: Matrix | None) -> Matrix:
    width, fold = matrix.shape[1], _fold(matrix)
    ends = np.empty((2, fold * width), matrix.dtype)
    ends[0], ends[1], sums = np.inf, -np.inf, np.zeros((3, fold * width))
    inverse = np.empty((2, 0)) if frame is None else np.tile([frame[0], 1 / frame[1]], fold)
    _summarize(_cells(matrix), inverse, ends, sums)
    low, high = ends.reshape(2, fold, width)
    return np.vstack([low.min(axis=0), high.max(axis=0), sums.reshape(3, fold, width).sum(axis=1)])


def standardize(
    matrix: Matrix, parameters: Matrix, out: Matrix, clipped_rows: Matrix, compare: bool
) -> Matrix:
    """For columns that are not bent."""
    width, fold = matrix.shape[1], _fold(matrix)
    counts, marks = np.zeros((4, fold * width)), np.empty(fold * width, np.uint8)
    lines = np.ascontiguousarray(np.tile(parameters, fold))
    _standardize(_cells(matrix), lines, out.reshape(-1), clipped_rows, compare, counts, marks, width)
    return np.asarray(counts.reshape(4, fold, width).sum(axis=1))


def _fold(matrix: Matrix) -> int:
    return math.ceil(LINE_CELLS / int(matrix.shape[1]))


def _cells(matrix: Matrix) -> Matrix:
    """Read-only whatever the input is, so that one compilation serves both."""
    cells = matrix.reshape(-1).view()
    cells.flags.writeable = False
    return cells


@kernel
def _summarize(cells: Matrix, frame: Matrix, ends: Matrix, sums: Matrix) -> None:
    low, high, weight, total, squares = ends[0], ends[1], sums[0], sums[1], sums[2]
    origin, factor = frame[0], frame[1]
    for start in range(0, len(cells), len(low)):
        line = cells[start : start + len(low)]
        for at in range(len(line)):
            value = line[at] + (line[at] - line[at])  # an infinity becomes NaN, which wins no comparison
            low[at] = value if value < low[at] else low[at]
            high[at] = value if value > high[at] else high[at]
        for at in range(min(len(line), len(origin))):
            present = line[at] - line[at] == 0
            deviation = (line[at] - origin[at]) * factor[at] if present else 0.0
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

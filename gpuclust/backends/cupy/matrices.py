"""Launchers for the numbers in kernels/matrices.cu. Parameters and results are on the host."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.launch import THREADS, launch, vector

KINDS = {"f": 0, "i": 1, "u": 2, "b": 2}
MOST_BLOCKS = 1024  # enough to fill any card, and few enough that their results are quickly joined
ROWS_A_THREAD = 16

type Floats = NDArray[np.float64]


class AnyMatrix(NamedTuple):
    cells: Array
    row_step: int
    column_step: int
    n_rows: int
    n_columns: np.int32
    kind: np.int32
    bytes: np.int32

    @classmethod
    def of(cls, array: Array) -> Self:
        """A vector is one column."""
        array = array if array.ndim == 2 else array[:, None]
        details = np.array([array.shape[1], KINDS[array.dtype.kind], array.itemsize], np.int32)
        return cls(array, array.strides[0], array.strides[1], len(array), *details)


class Stripes(NamedTuple):
    lines: Array
    count: np.int32  # type: ignore[assignment]
    width: np.int32
    ranges: np.int32


def summarize(xp: Any, matrix: Array, weights: Array | None, frame: Floats | None) -> Floats:
    """As in table/matrices.py."""
    frame = None if frame is None else xp.asarray(frame, order="C")
    return _fold(xp, "summarize", matrix, 5, vector(weights, np.float64), frame)


def standardize(xp: Any, matrix: Array, parameters: Floats, out: Array, marks: Array) -> tuple[Floats, int]:
    """As in table/matrices.py, and the rows that it marked anew in `marks`, 32 to a uint32."""
    lines = _fold(xp, "standardize", matrix, 5, xp.asarray(parameters, order="C"), AnyMatrix.of(out), marks)
    return lines[:-1], int(lines[-1].sum())


def copy_cells(source: Array, target: Array) -> None:
    """Between any two memory orders, where CuPy would compile a kernel for each type."""
    launch("matrices.cu", "copy_cells", len(source), AnyMatrix.of(source), AnyMatrix.of(target))


def _fold(xp: Any, kernel: str, matrix: Array, n_lines: int, *arguments: Any) -> Floats:
    n_rows, n_columns = matrix.shape
    by_row = abs(matrix.strides[1]) < abs(matrix.strides[0])
    width = min(n_columns, THREADS) if by_row else 1
    groups = -(-n_columns // width)
    count = max(1, min(MOST_BLOCKS // groups, n_rows * width // (THREADS * ROWS_A_THREAD)))
    lines = xp.empty((count, n_lines, n_columns))
    stripes = Stripes(lines, *np.array([count, width, kernel == "summarize"], np.int32))
    n_threads, arguments = count * groups * THREADS, (AnyMatrix.of(matrix), stripes, *arguments)
    launch("matrices.cu", kernel, n_threads, *arguments, shared_bytes=8 * n_lines * THREADS)
    launch("matrices.cu", "join_stripes", lines[0].size * (count > 1), stripes, n_lines, n_columns)
    return np.asarray(lines[0].get())

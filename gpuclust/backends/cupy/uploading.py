"""Host rows on their way to a GPU.

CuPy copies a piece to pinned memory, queues its transfer and returns. So the host goes on to the next piece,
be it to copy or to encode it, while the last one travels and the device transposes it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Layout, Rows, code_dtype
from gpuclust.backends.cupy.matrices import copy_cells

PIECE_BYTES = 2**24


class Arrival:
    """Takes a table's encoded rows as they are ready, in any order and from any thread."""

    def __init__(self, xp: Any, layout: Layout, n_rows: int) -> None:
        self._xp, self._device, self._stream = xp, xp.cuda.Device().id, xp.cuda.get_current_stream()
        self._numbers = xp.empty((n_rows, layout.n_numeric), np.float32, "F")
        self._codes = xp.empty((n_rows, layout.n_categorical), code_dtype(layout.n_levels), "F")

    def send(self, span: slice, numbers: NDArray[Any], codes: NDArray[Any]) -> None:
        with self._xp.cuda.Device(self._device), self._stream:  # each thread has its own current ones
            upload_into(self._xp, self._numbers[span], numbers)
            upload_into(self._xp, self._codes[span], codes)

    def rows(self, sent: Rows) -> Rows:
        return Rows(self._numbers, self._codes, sent.weights, sent.complete)


def upload_into(xp: Any, target: Array, array: NDArray[Any]) -> None:
    """The device transposes much faster than the host. Going piece by piece, it needs no second copy."""
    step = max(1, PIECE_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array) if array.size else 0, step):
        copy_cells(xp.asarray(array[start : start + step]), target[start : start + step])

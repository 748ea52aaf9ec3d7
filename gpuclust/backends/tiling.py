"""Stretches of rows, for array code whose temporary arrays must stay small."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuclust.threads import map_in_threads

TILE_CELLS = 2**20
DEVICE_BYTES_A_TILE_CELL = 1024  # a tile's few temporaries then take some 3% of a GPU's memory


def tiles(n_rows: int, cells_a_row: int, xp: Any = np) -> Iterator[slice]:
    """As many rows as suit a CPU's cache, or a GPU's memory."""
    cells = TILE_CELLS if xp is np else xp.cuda.runtime.memGetInfo()[1] // DEVICE_BYTES_A_TILE_CELL
    step = max(1, cells // max(1, cells_a_row))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def fill_tiles(xp: Any, fill: Callable[[slice], None], spans: Iterator[slice]) -> None:
    """Fill a large result tile by tile: on all cores of a CPU, or in turn on a GPU."""
    list((map_in_threads if xp is np else map)(fill, list(spans)))

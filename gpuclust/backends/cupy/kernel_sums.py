"""Launcher for kernels/kernel_sums.cu, which describes the pieces and the order of the points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Groups
from gpuclust.backends.cupy.launch import WARP, launch, template

PIECE_OWN, PIECE_WALKED = 128, 1024  # as in kernel_sums.cu


class Points(NamedTuple):
    quads: Array
    n_points: int
    n_quads: np.int32


class Pieces(NamedTuple):
    blocks: Array
    sums: Array
    n_pieces: int
    n_blocks: np.int32


def kernel_sums(xp: Any, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
    log_sums = xp.full(wanted.shape, -np.inf)
    blocks, n_pieces = _pair_blocks(left, right, wanted)
    if n_pieces:
        pieces = Pieces(
            xp.asarray(blocks), xp.empty((n_pieces, 2), np.float32), n_pieces, np.int32(len(blocks))
        )
        kernel = template("sum_pieces", left.points.shape[1] % 4)
        launch("kernel_sums.cu", kernel, n_pieces * WARP, _points(xp, left, right), pieces)
        launch("kernel_sums.cu", "join_pieces", len(blocks) * WARP, pieces, log_sums)
    return log_sums


def _pair_blocks(left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> tuple[NDArray[np.int64], int]:
    """A `PairBlock` for each wanted block that has pairs, and the number of pieces in all."""
    left_starts, right_starts = np.array(left.starts), np.array(right.starts) + len(left.points)
    left_sizes, right_sizes = np.diff(left_starts), np.diff(right_starts)
    a, b = np.nonzero(wanted & (left_sizes > 0)[:, None] & (right_sizes > 0))
    left_is_larger = left_sizes[a] >= right_sizes[b]
    own = np.where(left_is_larger, left_starts[a], right_starts[b])
    walked = np.where(left_is_larger, right_starts[b], left_starts[a])
    n_own, n_walked = np.maximum(left_sizes[a], right_sizes[b]), np.minimum(left_sizes[a], right_sizes[b])
    n_pieces = -(-n_own // PIECE_OWN) * -(-n_walked // PIECE_WALKED)
    ends = n_pieces.cumsum()
    fields = (own, own + n_own, walked, walked + n_walked, ends - n_pieces, ends, a * len(right) + b)
    return np.stack(fields, axis=1, dtype=np.int64), int(n_pieces.sum())


def _points(xp: Any, left: Groups, right: Groups) -> Points:
    """The left points, the right points, then the spare ones."""
    full_quads, head = divmod(left.points.shape[1], 4)
    n_points = len(left.points) + len(right.points) + PIECE_OWN
    points = xp.zeros((n_points, 4 + 4 * full_quads), np.float32)
    for start, groups in ((0, left), (len(left.points), right)):
        part = points[start : start + len(groups.points)]
        part[:, :head], part[:, 3], part[:, 4:] = (
            groups.points[:, :head],
            groups.log_weights,
            groups.points[:, head:],
        )
    quads = xp.ascontiguousarray(points.reshape(n_points, 1 + full_quads, 4).transpose(1, 0, 2))
    return Points(quads, n_points, np.int32(1 + full_quads))

"""Launchers for kernels/kernel_sums.cu, which describes the pieces and the order of the points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Blocks, Groups, Routes
from gpuclust.backends.contract import MOST_CANCELLATION
from gpuclust.backends.cupy.launch import WARP, Matrix, launch, template, vector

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


class Side(NamedTuple):
    points: Matrix
    log_weights: Array
    n_points: int


class Members(NamedTuple):
    groups: Array
    starts: Array


class Moves(NamedTuple):
    sums: Matrix
    n_movers: int
    before: Members
    after: Members


def kernel_sums(xp: Any, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
    r, n_points = left.points.shape[1], len(left.points) + len(right.points) + PIECE_OWN
    log_sums, quads = xp.empty(wanted.shape), xp.empty((1 + r // 4, n_points, 4), np.float32)
    sides = (
        Side(Matrix.of(side.points, np.float32), vector(side.log_weights, np.float32), len(side.points))
        for side in (left, right)
    )
    launch("kernel_sums.cu", "prepare", quads.size, *sides, r, n_points, quads, log_sums, log_sums.size)
    blocks, n_pieces = _pair_blocks(left, right, wanted)
    if n_pieces:
        pieces = Pieces(
            xp.asarray(blocks), xp.empty((n_pieces, 2), np.float32), n_pieces, np.int32(len(blocks))
        )
        points = Points(quads, n_points, np.int32(len(quads)))
        launch("kernel_sums.cu", template("sum_pieces", r % 4), n_pieces * WARP, points, pieces)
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


def move_pairs(xp: Any, blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
    def members(clusters: NDArray[np.int64]) -> Members:
        groups = np.argsort(clusters, kind="stable")
        return Members(xp.asarray(groups), xp.asarray(clusters[groups].searchsorted(np.arange(k + 1))))

    k = len(routes.kept)
    moves = Moves(Matrix.of(sums, np.float64), len(sums), members(routes.before), members(routes.after))
    old, new = (Matrix.of(array, np.float64) for array in blocks), Blocks(xp.empty((k, k)), xp.empty((k, k)))
    launch(
        "kernel_sums.cu",
        "move_pairs",
        k * k,
        *old,
        moves,
        xp.asarray(routes.kept),
        k,
        MOST_CANCELLATION,
        *new,
    )
    return new

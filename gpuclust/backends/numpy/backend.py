"""Launchers: lay the arguments out for the CPU kernels, and share the rows among threads."""

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Costs, Embedding, Groups, Layout, Rows, Totals
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.numpy import pair_kernel, row_kernels
from gpuclust.backends.numpy.row_kernels import UNASSIGNED, Bounds, Prices, Scratch, Table
from gpuclust.backends.numpy.simd import LANES, ROWS
from gpuclust.threads import map_in_threads, thread_count

Result = TypeVar("Result")

# Work is counted in steps: one cell of one row against one tile of clusters, about a third of a nanosecond.
STEPS_A_ROW = 12
LEAST_STEPS_A_THREAD = 400_000  # less is done before another thread wakes
MOST_STEPS_A_CALL = 200_000_000  # Ctrl-C is seen between calls
LEAST_STEPS_FOR_BOUNDS = 200_000

_NO_FLOATS = np.empty(0, np.float32)
_NO_WEIGHTS = np.empty(0, np.float64)
_NO_BOUNDS = Bounds(_NO_FLOATS, _NO_FLOATS, 0.0)
_NO_SHARES = (False, 0, 0.0, 0.0, *[_NO_FLOATS.reshape(0, 0, LANES)] * 3)


@dataclass
class LastPass:
    labels: Array
    tally: Array
    embedding: Embedding | None = None
    bounds: Bounds = _NO_BOUNDS


class NumpyBackend(Backend):
    """The contract on all cores of the CPU."""

    def hold(self, rows: Rows) -> Rows:
        weights = None if rows.weights is None else _plain(rows.weights)
        return Rows(_plain(rows.numbers), _plain(rows.codes), weights, rows.complete)

    def costs(self, rows: Rows, costs: Costs) -> Array:
        table, prices = self._table(rows), _prices(rows, costs)
        padded = np.empty((len(rows), len(prices.centres) * LANES), np.float32)
        _share_rows(rows, costs.k, lambda span: row_kernels.costs(table, prices, padded, span))
        return padded[:, : costs.k]

    def nearest(self, rows: Rows, costs: Costs) -> tuple[Array, Array]:
        table, prices = self._table(rows), _prices(rows, costs)
        labels, lowest = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
        _share_rows(
            rows,
            costs.k,
            lambda span: row_kernels.nearest(table, prices, labels, lowest, Scratch.new(), span),
        )
        return labels, lowest

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        table, labels, tallies = self._table(rows), _plain(labels), _ThreadTallies(k, layout)
        _share_rows(
            rows, 1, lambda span: row_kernels.accumulate(table, labels, layout.units, tallies.mine(), span)
        )
        return tallies.added_to(np.zeros((k, layout.width), np.int64))

    def assign(self, rows: Rows, costs: Costs, layout: Layout, memo: Memo) -> Totals:
        last, memo.state = memo.state, None  # an interrupted pass leaves nothing behind
        if last is None or len(last.tally) != costs.k:
            last = LastPass(
                np.full(len(rows), UNASSIGNED, np.int32), np.zeros((costs.k, layout.width), np.int64)
            )
        table, prices, changes = self._table(rows), _prices(rows, costs), _ThreadTallies(costs.k, layout)
        bounds = _bounds(rows, costs, last)

        def assign_span(span: Array) -> int:
            return row_kernels.assign(
                table, prices, bounds, last.labels, layout.units, changes.mine(), Scratch.new(), span
            )

        shared_cost = sum(_share_rows(rows, costs.k, assign_span))
        tally = changes.added_to(last.tally)
        memo.state = LastPass(last.labels, tally, costs.embedding, bounds)
        return Totals(tally, np.array(shared_cost, np.int64))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        points, row_starts = _padded_groups(left, ROWS)
        numbers, log_weights = _plain(points[:, :-1]), _plain(points[:, -1:])
        others, lane_starts = _padded_groups(right, LANES)
        others[:, -1] *= -1
        tiled, tile_starts, wanted = _tiled(others.T), lane_starts // LANES, _plain(wanted)
        # Pieces do not depend on the number of threads, so neither does the rounding.
        step = ROWS * max(1, MOST_STEPS_A_CALL // 10 // (ROWS * (tiled.size // LANES + 1)))
        pieces = [
            (group, slice(start, min(start + step, stop)))
            for group, (first, stop) in enumerate(pairwise(row_starts.tolist()))
            if wanted[group].any()
            for start in range(first, stop, step)
        ]

        def sum_piece(piece: tuple[int, slice]) -> Array:
            (group, span), line = piece, np.full(len(right), -np.inf)
            pair_kernel.log_sums(numbers[span], log_weights[span], tiled, tile_starts, wanted[group], line)
            return line

        worth_threads = len(points) * tiled.size // LANES > 2 * LEAST_STEPS_A_THREAD
        lines = map_in_threads(sum_piece, pieces) if worth_threads else map(sum_piece, pieces)
        sums = np.full(wanted.shape, -np.inf)
        for (group, _), line in zip(pieces, lines, strict=True):
            sums[group] = np.logaddexp(sums[group], line)
        return sums

    def _table(self, rows: Rows) -> Table:
        rows = self.hold(rows)
        return Table(
            rows.numbers, rows.codes, _NO_WEIGHTS if rows.weights is None else rows.weights, rows.complete
        )


class _ThreadTallies:
    """A tally for each thread, so that none waits for another."""

    def __init__(self, k: int, layout: Layout) -> None:
        self._tallies: dict[int, Array] = defaultdict(lambda: np.zeros((k, layout.width), np.int64))

    def mine(self) -> Array:
        return self._tallies[threading.get_ident()]

    def added_to(self, tally: Array) -> Array:
        for changes in self._tallies.values():
            tally = np.add(changes, tally, out=changes)
        return tally


def _steps(rows: Rows, k: int) -> int:
    cells: int = rows.numbers.shape[1] + rows.codes.shape[1]
    return len(rows) * (STEPS_A_ROW + cells * -(-k // LANES))


def _share_rows(rows: Rows, k: int, work: Callable[[Array], Result]) -> list[Result]:
    """``work(span)`` from as many threads as the rows can keep busy, for spans that cover the rows."""
    steps = _steps(rows, k)
    if steps < 2 * LEAST_STEPS_A_THREAD:
        return [work(np.array([0, len(rows)]))]
    threads = min(steps // LEAST_STEPS_A_THREAD, thread_count())
    count = 1 + steps // (threads * MOST_STEPS_A_CALL)
    spans = pairwise(len(rows) * index // count for index in range(count + 1))
    return [result for span in spans for result in map_in_threads(work, [np.array(span)] * threads)]


def _bounds(rows: Rows, costs: Costs, last: LastPass) -> Bounds:
    """Hamerly's test: a row stays while its two nearest prototypes cannot have changed places.

    `drift` adds up, pass after pass, how far a cluster's prototype and the fastest other one have moved.
    """
    now, before = costs.embedding, last.embedding
    if now is None or costs.k == 1 or _steps(rows, costs.k) < LEAST_STEPS_FOR_BOUNDS:
        return _NO_BOUNDS
    safety = 1e-4 + 4e-7 * (rows.numbers.shape[1] + rows.codes.shape[1])  # well above float32's rounding
    if before is None or before.space != now.space:
        return Bounds(np.zeros(len(rows), np.float32), np.zeros(costs.k, np.float32), safety)
    gaps = now.points - before.points
    moves = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    runner_up, fastest = np.sort(moves)[-2:]
    drift = last.bounds.drift + moves + np.where(moves == fastest, runner_up, fastest)
    return last.bounds._replace(drift=(drift * (1 + 1e-6)).astype(np.float32))


def _prices(rows: Rows, costs: Costs) -> Prices:
    centres = _tiled(np.concatenate([costs.centres.T, np.zeros((1, costs.k), np.float32)]), spare=np.inf)
    shares: tuple[Any, ...] = _NO_SHARES
    if costs.shares is not None:
        shares = (True, costs.k, *map(float, costs.shares), *map(_in_every_lane, costs.denominators()))
    plain = bool(rows.complete and (costs.scales == 1).all())
    return Prices(centres, _tiled(costs.table), _in_every_lane(costs.scales), plain, *shares)


def _in_every_lane(values: Array) -> Array:
    lanes = _aligned(1, len(values))
    lanes[0] = values[:, None]
    return lanes


def _aligned(tiles: int, lines: int) -> Array:
    """Float32 (tiles, lines, LANES), placed so that no load straddles two cache lines."""
    buffer = np.empty((tiles * lines + 1) * LANES, np.float32)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) // 4 % LANES
    return buffer[offset : offset - LANES].reshape(tiles, lines, LANES)


def _tiled(matrix: Array, spare: float = 0.0) -> Array:
    """(lines, n) as (tiles, lines, LANES)."""
    lines, (whole, rest) = len(matrix), divmod(matrix.shape[1], LANES)
    tiled = _aligned(whole + bool(rest), lines)
    if whole:
        tiled[:whole] = matrix[:, : whole * LANES].reshape(lines, whole, LANES).swapaxes(0, 1)
    if rest:
        tiled[whole] = spare
        tiled[whole, :, :rest] = matrix[:, whole * LANES :]
    return tiled


def _padded_groups(groups: Groups, multiple: int) -> tuple[Array, Array]:
    """Points beside their log weights, each group filled up to a multiple with points of no weight."""
    sizes = np.diff(groups.starts)
    starts = np.concatenate([[0], np.cumsum(-(-sizes // multiple) * multiple)])
    padded = np.zeros((starts[-1], groups.points.shape[1] + 1), np.float32)
    padded[:, -1] = -np.inf
    places = np.arange(len(groups.points)) + np.repeat(starts[:-1] - groups.starts[:-1], sizes)
    padded[places, :-1], padded[places, -1] = groups.points, groups.log_weights
    return padded, starts


def _plain(array: Array) -> Array:
    """C-contiguous and writable: Numba would compile a kernel again for any other kind of array."""
    return array if array.flags.carray else np.array(array, order="C")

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
STEPS_A_CALL = 5_000_000  # long beside a call's own cost, yet short enough for threads to finish together
LEAST_STEPS_FOR_BOUNDS = 400_000
MOST_MOVED_FOR_BOUNDS = 0.04  # while more of the rows move, bounds settle too few to pay for themselves

_NO_FLOATS = np.empty(0, np.float32)
_NO_WEIGHTS = np.empty(0, np.float64)
_NO_BOUNDS = Bounds(_NO_FLOATS, _NO_FLOATS, 0.0)
_NO_SHARES = (False, 0, 0.0, 0.0, *[_NO_FLOATS.reshape(0, 0, LANES)] * 3)


@dataclass
class LastPass:
    labels: Array
    tally: Array
    moved: int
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
        _share_rows(rows, costs.k, lambda *span: row_kernels.costs(table, prices, padded, *span))
        return padded[:, : costs.k]

    def nearest(self, rows: Rows, costs: Costs) -> tuple[Array, Array]:
        table, prices = self._table(rows), _prices(rows, costs)
        labels, lowest = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
        _share_rows(
            rows,
            costs.k,
            lambda *span: row_kernels.nearest(table, prices, labels, lowest, Scratch.new(), *span),
        )
        return labels, lowest

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        table, labels, tallies = self._table(rows), _plain(labels), _ThreadTallies(k, layout)
        _share_rows(
            rows, 1, lambda *span: row_kernels.accumulate(table, labels, layout.units, tallies.mine(), *span)
        )
        return tallies.added_to(np.zeros((k, layout.width), np.int64))

    def assign(self, rows: Rows, costs: Costs, layout: Layout, memo: Memo) -> Totals:
        last, memo.state = memo.state, None  # an interrupted pass leaves nothing behind
        if last is None or len(last.tally) != costs.k:
            last = LastPass(
                np.full(len(rows), UNASSIGNED, np.int32),
                np.zeros((costs.k, layout.width), np.int64),
                len(rows),
            )
        table, prices, changes = self._table(rows), _prices(rows, costs), _ThreadTallies(costs.k, layout)
        bounds = _bounds(rows, costs, last)

        def assign_span(start: int, stop: int) -> tuple[int, int]:
            return row_kernels.assign(
                table, prices, bounds, last.labels, layout.units, changes.mine(), Scratch.new(), start, stop
            )

        moved, shared_cost = map(sum, zip(*_share_rows(rows, costs.k, assign_span), strict=True))
        tally = changes.added_to(last.tally)
        memo.state = LastPass(last.labels, tally, moved, costs.embedding, bounds)
        return Totals(tally, np.array(shared_cost, np.int64))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        numbers, log_weights, row_starts = _padded_groups(left, ROWS)
        others, other_weights, lane_starts = _padded_groups(right, LANES)
        tiled = _aligned(len(others) // LANES, others.shape[1] + 1)
        tiled[:, :-1] = others.reshape(-1, LANES, others.shape[1]).swapaxes(1, 2)
        tiled[:, -1] = -other_weights.reshape(-1, LANES)
        tile_starts, wanted = lane_starts // LANES, _plain(wanted)
        any_wanted = wanted.any(axis=1).tolist()
        # Pieces do not depend on the number of threads, so neither does the rounding.
        step = ROWS * max(1, 4 * STEPS_A_CALL // (ROWS * (tiled.size // LANES + 1)))
        pieces = [
            (group, slice(start, min(start + step, stop)))
            for group, (first, stop) in enumerate(pairwise(row_starts.tolist()))
            if any_wanted[group]
            for start in range(first, stop, step)
        ]

        def sum_piece(piece: tuple[int, slice]) -> Array:
            (group, span), line = piece, np.full(len(right), -np.inf)
            pair_kernel.log_sums(numbers[span], log_weights[span], tiled, tile_starts, wanted[group], line)
            return line

        worth_threads = len(numbers) * tiled.size // LANES > 2 * LEAST_STEPS_A_THREAD
        lines = map_in_threads(sum_piece, pieces) if worth_threads else map(sum_piece, pieces)
        sums = np.full(wanted.shape, -np.inf)
        for (group, span), line in zip(pieces, lines, strict=True):
            sums[group] = line if span.start == row_starts[group] else np.logaddexp(sums[group], line)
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


def _share_rows(rows: Rows, k: int, work: Callable[[int, int], Result]) -> list[Result]:
    """``work(start, stop)`` over spans that cover the rows."""
    steps = _steps(rows, k)
    if steps < 2 * LEAST_STEPS_A_THREAD:
        return [work(0, len(rows))]
    threads = min(steps // LEAST_STEPS_A_THREAD, thread_count())
    count = threads * (1 + steps // (threads * STEPS_A_CALL))
    spans = list(pairwise(len(rows) * index // count for index in range(count + 1)))
    return map_in_threads(lambda span: work(*span), spans)


def _bounds(rows: Rows, costs: Costs, last: LastPass) -> Bounds:
    """Hamerly's test: a row stays while its two nearest prototypes cannot have changed places.

    `drift` adds up, pass after pass, how far a cluster's prototype and the fastest other one have moved.
    """
    now, before = costs.embedding, last.embedding
    restless = last.moved >= MOST_MOVED_FOR_BOUNDS * len(rows)
    if now is None or costs.k == 1 or restless or _steps(rows, costs.k) < LEAST_STEPS_FOR_BOUNDS:
        return _NO_BOUNDS
    safety = 1e-4 + 4e-7 * (rows.numbers.shape[1] + rows.codes.shape[1])  # well above float32's rounding
    if last.bounds is _NO_BOUNDS or before is None or before.space != now.space:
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


def _padded_groups(groups: Groups, multiple: int) -> tuple[Array, Array, Array]:
    """Points (n, r), log weights (n, 1) and starts, with groups filled up by points of no weight."""
    sizes, old_starts = np.diff(groups.starts), np.array(groups.starts[:-1])
    padded_sizes = -(-sizes // multiple) * multiple
    starts = np.concatenate([[0], np.cumsum(padded_sizes)])
    sources = np.arange(starts[-1]) + np.repeat(old_starts - starts[:-1], padded_sizes)
    spare = sources >= np.repeat(old_starts + sizes, padded_sizes)
    log_weights = np.where(spare, -np.inf, groups.log_weights.take(sources, mode="clip"))
    return groups.points.take(sources, axis=0, mode="clip"), log_weights.reshape(-1, 1), starts


def _plain(array: Array) -> Array:
    """C-contiguous and writable: Numba would compile a kernel again for any other kind of array."""
    return array if array.flags.carray else np.array(array, order="C")

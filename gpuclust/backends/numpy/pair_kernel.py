"""Sums of the Gaussian kernel over blocks of pairs of points, in logs."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Blocks, Groups, Routes
from gpuclust.backends.contract import MOST_CANCELLATION
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.launching import STEPS_A_CALL, plain, share_rows
from gpuclust.backends.numpy.simd import LANES, ROWS, aligned

HEADROOM = 4.0  # how far a term may exceed the running peak before the sum is rescaled
NEGLIGIBLE = 17.0  # all skipped terms together are below exp(-17), float32's resolution, of the largest
TILES_A_SUM = 256  # before float32 hands over to float64

# About a group's own centre, |x - y|^2 = |x|^2 + |y|^2 - 2 x y takes half the instructions. It is as precise
# as a sum of differences only if the group is compact, and pays for the shift only if it is large.
MOST_SQUARED_RADIUS = 128.0
LEAST_TILES = 4


class Tiled(NamedTuple):
    """The right groups, each filled up to whole tiles with points of no weight.

    Attributes
    ----------
    lines : (tiles, r + 1, LANES): each point less its group's centre, then its own term of the exponent.
    centres : (groups, r), and 0 for a group that is not `compact`.
    """

    lines: Array
    starts: Array
    centres: Array
    compact: Array


def kernel_sums(left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
    r, starts, wanted = right.points.shape[1], np.array(right.starts), plain(wanted)
    n_tiles = -(-np.diff(starts) // LANES) * wanted.any(axis=0)
    tiled = Tiled(
        aligned(int(n_tiles.sum()), r + 1),
        np.append(0, n_tiles.cumsum()),
        np.zeros((len(right), r), np.float32),
        np.zeros(len(right), np.bool_),
    )
    _tile(plain(right.points), plain(right.log_weights), starts, tiled)

    # Pieces do not depend on the number of threads, so neither does the rounding.
    steps_a_row = (wanted @ n_tiles * (r + 1)).tolist()
    pieces = [
        (group, start, min(start + step, stop))
        for group, (first, stop) in enumerate(pairwise(left.starts))
        if steps_a_row[group] and (step := ROWS * max(1, STEPS_A_CALL // (ROWS * steps_a_row[group])))
        for start in range(first, stop, step)
    ]
    sums = np.full(wanted.shape, -np.inf)
    if not pieces:
        return sums
    spans, lines = np.array(pieces), np.full((len(pieces), len(right)), -np.inf)
    points, log_weights = plain(left.points), plain(left.log_weights)
    longest = int((spans[:, 2] - spans[:, 1]).max())

    def sum_pieces(start: int, stop: int) -> None:
        shifted = np.zeros((longest + ROWS, r + 1), np.float32)
        _sum_pieces(points, log_weights, spans[start:stop], tiled, wanted, shifted, lines[start:stop])

    share_rows(
        len(pieces), sum((stop - start) * steps_a_row[group] for group, start, stop in pieces), sum_pieces
    )
    for (group, start, _), line in zip(pieces, lines, strict=True):
        sums[group] = line if start == left.starts[group] else np.logaddexp(sums[group], line)
    return sums


@kernel
def _tile(points: Array, log_weights: Array, starts: Array, tiled: Tiled) -> None:
    r = points.shape[1]
    for group in range(len(starts) - 1):
        own, centre = points[starts[group] : starts[group + 1]], tiled.centres[group]
        lines = tiled.lines[tiled.starts[group] : tiled.starts[group + 1]]
        if len(lines) >= LEAST_TILES:
            step, compact = len(own) // (LEAST_TILES * LANES // 2), True  # any point near the middle will do
            for row in range(0, len(own), step):
                for column in range(r):
                    centre[column] += own[row, column] / -(-len(own) // step)
            for row in range(len(own)):
                compact &= _squared_gap(own[row], centre) <= MOST_SQUARED_RADIUS
            tiled.compact[group] = compact
            if not compact:
                centre[:] = 0
        for at in range(len(lines) * LANES):
            row, cells = min(at, len(own) - 1), lines[at // LANES, :, at % LANES]
            for column in range(r):
                cells[column] = own[row, column] - centre[column]
            square = _squared_gap(own[row], centre) if tiled.compact[group] else 0.0
            cells[r] = log_weights[starts[group] + row] - square if at == row else -np.inf


@inlined
def _squared_gap(point: Array, centre: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        gap = np.float64(point[column] - centre[column])
        total += gap * gap
    return total


@kernel
def _sum_pieces(
    points: Array, log_weights: Array, pieces: Array, tiled: Tiled, wanted: Array, shifted: Array, sums: Array
) -> None:
    """For each piece (left group, start, stop), its sum with each wanted right group."""
    r = points.shape[1]
    for piece in range(len(pieces)):
        start, count = pieces[piece, 1], pieces[piece, 2] - pieces[piece, 1]
        shifted[count : count + ROWS, r], as_given = -np.inf, False
        for group in range(len(tiled.compact)):
            first, stop, compact = tiled.starts[group], tiled.starts[group + 1], tiled.compact[group]
            if not wanted[pieces[piece, 0], group] or first == stop:
                continue
            for row in range(count if compact or not as_given else 0):
                point, centre = points[start + row], tiled.centres[group]
                for column in range(r):
                    shifted[row, column] = (point[column] - centre[column]) * np.float32(1 + compact)
                shifted[row, r] = log_weights[start + row] - (_squared_gap(point, centre) if compact else 0.0)
            as_given = not compact
            sums[piece, group] = _log_sum(shifted, count, tiled.lines[first:stop], compact)


@inlined
def _exponents(points: Array, rows: Any, offsets: Any, lines: Array, tile: int, compact: bool) -> Any:
    """``log w(x) + log w(y) - |x - y|^2`` of four points and a tile. `offsets` are the points' own terms."""
    r = points.shape[1] - 1
    if compact:
        exponents = offsets + simd.across(lines, tile, r)
        for column in range(r):
            exponents = simd.multiply_add(
                simd.down(points, rows, column), simd.across(lines, tile, column), exponents
            )
        return exponents
    distances = simd.full(0.0) - simd.across(lines, tile, r)
    for column in range(r):
        gap = simd.across(lines, tile, column) - simd.down(points, rows, column)
        distances = simd.multiply_add(gap, gap, distances)
    return offsets - distances


@inlined
def _log_sum(points: Array, count: int, lines: Array, compact: bool) -> float:
    # Far blocks weigh most in SBAE, so terms are skipped only beside their own block's peak.
    r, depth = points.shape[1] - 1, np.float32(NEGLIGIBLE + math.log(count * len(lines) * LANES))
    rows = (0, 1, 2, 3)
    peak = simd.highest(_exponents(points, rows, simd.down(points, rows, r), lines, 0, compact))
    total, partial, tiles_in_partial = 0.0, simd.full(0.0), 0
    for row in range(0, count, ROWS):
        rows = (row, row + 1, row + 2, row + 3)
        offsets = simd.down(points, rows, r) - simd.full(peak)
        for tile in range(len(lines)):
            exponents = _exponents(points, rows, offsets, lines, tile, compact)
            if not simd.any_above(exponents, -depth):
                continue
            if simd.any_above(exponents, HEADROOM):
                exponents = _exponents(points, rows, simd.down(points, rows, r), lines, tile, compact)
                higher = max(peak, simd.highest(exponents))
                total = (total + simd.total(partial)) * math.exp(np.float64(peak) - higher)
                peak, partial = higher, simd.full(0.0)
                offsets, exponents = simd.down(points, rows, r) - simd.full(peak), exponents - simd.full(peak)
            partial = _add_exp(partial, exponents)
        tiles_in_partial += len(lines)
        if tiles_in_partial >= TILES_A_SUM:
            total, partial, tiles_in_partial = total + simd.total(partial), simd.full(0.0), 0
    return float(peak + math.log(max(total + simd.total(partial), 1.0)))


@simd.operation(simd.block)
def _add_exp(e: simd.Emitter, totals: Any, exponents: Any) -> Any:
    """``totals + exp(exponents)``, to float32 accuracy up to 80. Anything below -80 counts as -80."""

    series = np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5))
    coefficients = series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()

    def constant(value: float) -> Any:
        return ir.Constant(simd.FLOATS, [value] * LANES)

    def one_row(total: Any, exponent: Any) -> Any:
        # This rounds to a whole number, and leaves it in the low bits with the bias of a float32's exponent.
        magic, to_binary = constant(1.5 * 2**23 + 127), constant(1 / math.log(2))
        exponent = e.higher(exponent, constant(-80.0))
        rounded = e.multiply_add(exponent, to_binary, magic)
        fraction = e.multiply_add(exponent, to_binary, e.builder.fsub(magic, rounded))
        series, *terms = map(constant, coefficients)
        for term in terms:
            series = e.multiply_add(series, fraction, term)
        power = e.builder.shl(e.builder.bitcast(rounded, simd.INTS), ir.Constant(simd.INTS, [23] * LANES))
        return e.multiply_add(series, e.builder.bitcast(power, simd.FLOATS), total)

    return list(map(one_row, totals, exponents))


def move_pairs(blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
    k = len(routes.kept)
    moved = Blocks(np.full((k, k), -np.inf), np.full((k, k), -np.inf))
    _move_pairs(*blocks, plain(sums), np.stack(routes[:2]), routes.kept, np.zeros((2, k, k)), *moved)
    return moved


@kernel
def _move_pairs(
    old_sums: Array,
    old_turnover: Array,
    terms: Array,
    clusters: Array,
    kept: Array,
    changes: Array,
    sums: Array,
    peaks: Array,
) -> None:
    """`clusters` and `changes` are before and after, lost and gained. `peaks` ends as the turnover."""
    for a in range(len(kept)):
        for b in range(a + 1, len(kept)):
            peaks[a, b] = old_turnover[kept[a], kept[b]]
    for adding in range(2):
        for side in range(2):
            for first in range(len(terms)):
                for second in range(first + 1, terms.shape[1]):
                    one, other, term = clusters[side, first], clusters[side, second], terms[first, second]
                    a, b = min(one, other), max(one, other)
                    if a < 0 or a == b:
                        continue
                    if not adding:
                        peaks[a, b] = max(peaks[a, b], term)
                    elif term - peaks[a, b] > -2 * NEGLIGIBLE:
                        changes[side, a, b] += math.exp(term - peaks[a, b])
    for a in range(len(kept)):
        for b in range(a + 1, len(kept)):
            old_sum, old_total = old_sums[kept[a], kept[b]], old_turnover[kept[a], kept[b]]
            peak, lost, gained = peaks[a, b], changes[0, a, b], changes[1, a, b]
            if lost == gained == 0:
                sums[a, b] = old_sum
                continue
            total, left = math.exp(old_total - peak) + lost + gained, math.exp(old_sum - peak) - lost + gained
            sums[a, b] = peak + math.log(left) if left * MOST_CANCELLATION > total else np.nan
            peaks[a, b] = peak + math.log(total)

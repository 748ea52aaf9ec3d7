"""The fixed-point sums and squares of a row's numbers, several columns to an instruction."""

import struct
from typing import Any

from llvmlite import ir
from numba import types

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy.compiling import FEATURES, X86, inlined
from gpuclust.backends.numpy.simd import INT, Cells, Emitter, operation

_LONG = ir.IntType(64)


def _round(e: Emitter, values: Any, longs: Any) -> Any:
    """Float64 to the nearest int64, ties to even."""
    build, width = e.builder, longs.count
    if not X86 or "avx512dq" in FEATURES:
        return build.fptosi(e.call(f"llvm.rint.v{width}f64", values.type, values), longs)
    # There is no instruction for it. Adding 1.5 * 2**(52 + b) leaves value / 2**b in the low bits.
    coarse, fine = (ir.Constant(values.type, [1.5 * 2.0**bits] * width) for bits in (84, 52))
    high = build.fadd(values, coarse)
    low = build.fadd(build.fsub(values, build.fsub(high, coarse)), fine)
    fine_bits = ir.Constant(longs, [struct.unpack("q", struct.pack("d", 1.5 * 2.0**52))[0]] * width)
    high_part = build.shl(build.bitcast(high, longs), ir.Constant(longs, [32] * width))
    return build.add(high_part, build.sub(build.bitcast(low, longs), fine_bits))


def _adder(width: int, powers: int) -> Any:
    floats, doubles, longs = (ir.VectorType(kind, width) for kind in (ir.FloatType(), ir.DoubleType(), _LONG))

    @operation(types.none)
    def add_columns(
        e: Emitter, numbers: Cells, first: Any, weight: Any, units: Cells, line: Cells, former: Any
    ) -> None:
        build = e.builder

        def load(cells: Cells, at: Any, kind: Any) -> Any:
            return build.load(build.bitcast(cells.pointer(at), kind.as_pointer()), align=4)

        values = build.fpext(load(numbers, first, floats), doubles)
        values = e.choose("==", values, values, values, ir.Constant(doubles, None))
        terms = build.insert_element(ir.Constant(doubles, None), weight, INT(0))
        terms = build.shuffle_vector(terms, terms, ir.Constant(ir.VectorType(INT, width), None))
        at, r = build.add(first, _LONG(1)), build.extract_value(numbers.array.shape, 0)
        for _ in range(powers):
            terms, at = build.fmul(terms, values), build.add(at, r)
            rounded = _round(e, build.fmul(terms, load(units, at, doubles)), longs)
            for cells, change in ((line, build.add), (former, build.sub))[: 1 + isinstance(former, Cells)]:
                totals = change(load(cells, at, longs), rounded)
                build.store(totals, build.bitcast(cells.pointer(at), longs.as_pointer()), align=4)

    return add_columns


def _row_adder(powers: int) -> Any:
    eight, four, two, one = (_adder(width, powers) for width in (8, 4, 2, 1))

    @inlined
    def add_row(numbers: Array, weight: float, units: Array, line: Array, former: Array | None) -> None:
        """No masks: a load must wait until a masked store to its cells has reached the cache."""
        r = len(numbers)
        for first in range(0, r - 7, 8):
            eight(numbers, first, weight, units, line, former)
        if r & 4:
            four(numbers, r & -8, weight, units, line, former)
        if r & 2:
            two(numbers, r & -4, weight, units, line, former)
        if r & 1:
            one(numbers, r - 1, weight, units, line, former)

    return add_row


# ``add(numbers, weight, units, line, former)`` adds a row to the sums and squares of a line, and takes it
# out of the former line, unless that is None. NaN adds nothing.
add = _row_adder(powers=2)
add_sums = _row_adder(powers=1)

"""The fixed-point sums and squares of a row's numbers, eight columns to an instruction."""

from typing import Any

from llvmlite import ir
from numba import types

from gpuclust.backends.numpy.simd import Cells, Emitter, operation

WIDTH = 8

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_FLOATS, _DOUBLES, _LONGS = (ir.VectorType(kind, WIDTH) for kind in (ir.FloatType(), ir.DoubleType(), _LONG))
_SUFFIXES = {_FLOATS: "f32", _DOUBLES: "f64", _LONGS: "i64"}


@operation(types.none)
def add(e: Emitter, numbers: Cells, first: Any, weight: Any, units: Cells, line: Cells) -> None:
    """Add ``numbers[first : first + 8]``, as far as they go, to a tally's `line`. NaN adds nothing."""
    build = e.builder
    r = build.extract_value(numbers.array.shape, 0)

    def splat(scalar: Any, kind: Any) -> Any:
        vector = build.insert_element(ir.Constant(kind, None), scalar, _INT(0))
        return build.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, WIDTH), None))

    inside = build.icmp_signed(
        "<", ir.Constant(_LONGS, list(range(WIDTH))), splat(build.sub(r, first), _LONGS)
    )

    def load(cells: Cells, at: Any, kind: Any) -> Any:
        pointer = build.bitcast(cells.pointer(at), kind.as_pointer())
        name = f"llvm.masked.load.v{WIDTH}{_SUFFIXES[kind]}.p0"
        return e.call(name, kind, pointer, _INT(4), inside, ir.Constant(kind, None))

    values = build.fpext(load(numbers, first, _FLOATS), _DOUBLES)
    values = e.choose("==", values, values, values, ir.Constant(_DOUBLES, None))
    terms, at = splat(weight, _DOUBLES), build.add(first, _LONG(1))
    for _ in ("sums", "squares"):
        terms, at = build.fmul(terms, values), build.add(at, r)
        rounded = e.call(f"llvm.rint.v{WIDTH}f64", _DOUBLES, build.fmul(terms, load(units, at, _DOUBLES)))
        totals = build.add(load(line, at, _LONGS), build.fptosi(rounded, _LONGS))
        pointer = build.bitcast(line.pointer(at), _LONGS.as_pointer())
        e.call(f"llvm.masked.store.v{WIDTH}i64.p0", ir.VoidType(), totals, pointer, _INT(4), inside)

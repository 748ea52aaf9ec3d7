"""A Numba type that stays in vector registers: a block of 4 rows, each one register of float32 lanes.

Left to itself LLVM keeps the short loops over clusters scalar, which is five times slower. Here the
lanes are clusters, and four rows go side by side to hide the latency of each row's running sum. The
code is portable LLVM, which splits the vectors where registers are shorter. Arrays must be C-contiguous, and
nothing is bounds-checked.
"""

import ctypes
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, typing
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gpuclust.backends.numpy.compiling import FEATURES, LACKS_FMA

ROWS = 4
LANES = 16 if "avx512f" in FEATURES else 8

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(INT, LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_BLOCK = ir.ArrayType(FLOATS, ROWS)


def aligned(tiles: int, lines: int) -> Any:
    """Float32 (tiles, lines, LANES), placed so that no load straddles two cache lines."""
    buffer = np.empty((tiles * lines + 1) * LANES, np.float32)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) // 4 % LANES
    return buffer[offset : offset - LANES].reshape(tiles, lines, LANES)


class BlockType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(f"float32x{ROWS}x{LANES}")


block = BlockType()
register_model(BlockType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _BLOCK))


class Emitter:
    """Writes LLVM instructions. Blocks and tuples reach an operation as lists, arrays as `Cells`."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def run(self, emit: Callable[..., Any], signature: Any, arguments: Any) -> Any:
        result = emit(self, *map(self._unpack, signature.args, arguments))
        if isinstance(result, list):
            return cgutils.pack_array(self.builder, result)
        return self.context.get_dummy_value() if result is None else result

    def _unpack(self, numba_type: Any, value: Any) -> Any:
        if isinstance(numba_type, types.Array):
            return Cells(self, numba_type, value)
        if isinstance(numba_type, BlockType | types.UniTuple):
            return cgutils.unpack_tuple(self.builder, value, ROWS)
        return value

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(INTS, lanes))

    def splat(self, scalar: Any) -> Any:
        if scalar.type != FLOATS.element:
            scalar = self.builder.fptrunc(scalar, FLOATS.element)
        vector = self.builder.insert_element(ir.Constant(FLOATS, None), scalar, INT(0))
        return self.shuffle(vector, vector, [0] * LANES)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def pieces(self, matrix: "Cells", rows: list[Any], first: Any) -> list[Any]:
        """``matrix[row, first + lane]`` for each row, and 0 past its end."""
        build, zeros = self.builder, ir.Constant(FLOATS, None)
        left = build.trunc(build.sub(build.extract_value(matrix.array.shape, 1), first), INT)
        limit = build.bitcast(self.splat(build.bitcast(left, FLOATS.element)), INTS)
        inside = build.icmp_signed("<", ir.Constant(INTS, list(range(LANES))), limit)
        name, pointers = (
            f"llvm.masked.load.v{LANES}f32.p0",
            (matrix.vector_pointer(row, first) for row in rows),
        )
        return [self.call(name, FLOATS, pointer, INT(4), inside, zeros) for pointer in pointers]

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        if not LACKS_FMA:
            return self.call(f"llvm.fma.v{LANES}f32", FLOATS, a, b, c)
        # LLVM would call the C library for each lane. The product is exact in float64, so this differs
        # only if the sum lands on a tie of float32 by its first rounding: once in 2**29.
        a, b, c = (self.builder.fpext(vector, _DOUBLES) for vector in (a, b, c))
        return self.builder.fptrunc(self.builder.fadd(self.builder.fmul(a, b), c), FLOATS)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.call(f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, c)

    def choose(self, test: str, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(test, a, b), then, otherwise)

    def lower(self, a: Any, b: Any) -> Any:
        return self.choose("<", a, b, a, b)

    def higher(self, a: Any, b: Any) -> Any:
        return self.choose(">", a, b, a, b)

    def fold_rows(self, combine: Callable[[Any, Any], Any], rows: list[Any]) -> Any:
        """One vector whose i-th quarter holds row i folded: a third of the shuffles of row by row."""

        def fold(first: Any, second: Any, lanes: list[int], step: int) -> Any:
            partners = [lane ^ step for lane in lanes]
            return combine(self.shuffle(first, second, lanes), self.shuffle(first, second, partners))

        half, quarter = LANES // 2, LANES // 4
        halves, quarters = ([at for at in range(2 * LANES) if not at & step] for step in (half, quarter))
        pairs = fold(rows[0], rows[1], halves, half), fold(rows[2], rows[3], halves, half)
        vector = fold(*pairs, quarters, quarter)
        for step in _halvings(quarter):
            vector = fold(vector, vector, list(range(LANES)), step)
        return vector


def _halvings(lanes: int) -> list[int]:
    return [lanes >> shift for shift in range(1, lanes.bit_length())]


class Cells:
    """An array argument."""

    def __init__(self, emitter: Emitter, numba_type: Any, value: Any) -> None:
        self.context, self.builder, self.type = emitter.context, emitter.builder, numba_type
        self.array = self.context.make_array(numba_type)(self.context, self.builder, value)

    def pointer(self, *index: Any) -> Any:
        index += (self.context.get_constant(types.intp, 0),) * (self.type.ndim - len(index))
        return cgutils.get_item_pointer(self.context, self.builder, self.type, self.array, index)

    def scalar(self, *index: Any) -> Any:
        return self.builder.load(self.pointer(*index))

    def vector_pointer(self, *index: Any) -> Any:
        return self.builder.bitcast(self.pointer(*index), FLOATS.as_pointer())

    def line(self, tile: Any, line: Any) -> Any:
        """``array[tile, line, :]``, with the last stride a constant that LLVM can fold."""
        return self.builder.load(self.builder.gep(self.vector_pointer(tile), [line]), align=4)


def operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make ``emit(emitter, *arguments)`` callable from kernels, without the emitter."""

    def define(emit: Callable[..., Any]) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return Emitter(context, builder).run(emit, signature, arguments)

        def typed(*arguments: Any) -> tuple[Any, Any]:
            return typing.signature(result, *arguments), codegen

        # Numba reads the number of arguments from the typing function's own signature.
        typers: list[Callable[..., Any]] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
            lambda _, a, b, c, d, e: typed(a, b, c, d, e),
            lambda _, a, b, c, d, e, f: typed(a, b, c, d, e, f),
        ]
        return intrinsic(typers[emit.__code__.co_argcount - 2])

    return define


def _overload_operator(symbol: Any, instruction: str) -> None:
    def emit(e: Emitter, a: Any, b: Any) -> Any:
        return list(map(getattr(e.builder, instruction), a, b))

    type_callable(symbol)(lambda _: lambda a, b: block if a == b == block else None)
    lower_builtin(symbol, BlockType, BlockType)(
        lambda context, builder, signature, arguments: Emitter(context, builder).run(
            emit, signature, arguments
        )
    )


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")


# Making blocks. `rows` is a tuple of four row numbers, and `tiled` has the shape (tiles, lines, LANES).


@operation(types.UniTuple(types.uint64, ROWS))
def four(e: Emitter, picks: Cells, first: Any) -> Any:
    """``tuple(picks[first : first + 4])``, to use as `rows`."""
    return [picks.scalar(e.builder.add(first, first.type(row))) for row in range(ROWS)]


@operation(block)
def full(e: Emitter, value: Any) -> Any:
    """`value` everywhere."""
    return [e.splat(value)] * ROWS


@operation(block)
def lane_numbers(e: Emitter, first: Any) -> Any:
    """``first + lane`` in every row."""
    return [e.builder.fadd(e.splat(first), ir.Constant(FLOATS, [float(i) for i in range(LANES)]))] * ROWS


@operation(block)
def across(e: Emitter, tiled: Cells, tile: Any, line: Any) -> Any:
    """``tiled[tile, line, lane]`` in every row."""
    return [tiled.line(tile, line)] * ROWS


@operation(block)
def down(e: Emitter, matrix: Cells, rows: Any, column: Any) -> Any:
    """``matrix[row, column]`` in every lane."""
    return [e.splat(matrix.scalar(row, column)) for row in rows]


@operation(block)
def along(e: Emitter, matrix: Cells, rows: Any, first: Any) -> Any:
    """``matrix[row, first + lane]``, and 0 past the end of the row."""
    return e.pieces(matrix, rows, first)


@operation(block)
def look_up(e: Emitter, tiled: Cells, tile: Any, codes: Cells, rows: Any, column: Any) -> Any:
    """``tiled[tile, codes[row, column], lane]``."""
    return [tiled.line(tile, e.builder.zext(codes.scalar(row, column), row.type)) for row in rows]


# Arithmetic, cell by cell.


@operation(block)
def fma(e: Emitter, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, rounded once."""
    return list(map(e.fma, a, b, c))


@operation(block)
def multiply_add(e: Emitter, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, rounded once or twice, whichever is quicker here."""
    return list(map(e.multiply_add, a, b, c))


@operation(block)
def divide_or_zero(e: Emitter, a: Any, b: Any) -> Any:
    """``a / b`` where b is positive, else 0."""
    zero = ir.Constant(FLOATS, None)
    return [e.choose(">", y, zero, e.builder.fdiv(x, y), zero) for x, y in zip(a, b, strict=True)]


@operation(block)
def minimum(e: Emitter, a: Any, b: Any) -> Any:
    return list(map(e.lower, a, b))


@operation(block)
def maximum(e: Emitter, a: Any, b: Any) -> Any:
    return list(map(e.higher, a, b))


@operation(block)
def where_less(e: Emitter, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return [e.choose("<", *cells) for cells in zip(a, b, then, otherwise, strict=True)]


@operation(block)
def where_equal(e: Emitter, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return [e.choose("==", *cells) for cells in zip(a, b, then, otherwise, strict=True)]


# Folding blocks, and getting numbers out of them.


@operation(block)
def row_minimum(e: Emitter, values: Any) -> Any:
    """Each row's lowest value, in all of its lanes."""
    folded = e.fold_rows(e.lower, values)
    return [e.shuffle(folded, folded, [LANES // 4 * row] * LANES) for row in range(ROWS)]


def _fold_all(e: Emitter, combine: Callable[[Any, Any], Any], values: Any) -> Any:
    vector = combine(combine(values[0], values[1]), combine(values[2], values[3]))
    for step in _halvings(LANES):
        vector = combine(vector, e.shuffle(vector, vector, [lane ^ step for lane in range(LANES)]))
    return e.builder.extract_element(vector, INT(0))


@operation(types.float32)
def highest(e: Emitter, values: Any) -> Any:
    return _fold_all(e, e.higher, values)


@operation(types.float32)
def total(e: Emitter, values: Any) -> Any:
    return _fold_all(e, e.builder.fadd, values)


@operation(types.boolean)
def any_above(e: Emitter, values: Any, limit: Any) -> Any:
    peak = e.higher(e.higher(values[0], values[1]), e.higher(values[2], values[3]))
    mask = e.builder.bitcast(e.builder.fcmp_ordered(">", peak, e.splat(limit)), ir.IntType(LANES))
    return e.builder.icmp_unsigned("!=", mask, mask.type(0))


@operation(types.none)
def store_rows(e: Emitter, matrix: Cells, line: Any, first: Any, values: Any) -> None:
    """``matrix[line, first + row]`` gets the row's first lane."""
    for row, vector in enumerate(values):
        position = e.builder.add(first, first.type(row))
        e.builder.store(e.builder.extract_element(vector, INT(0)), matrix.pointer(line, position))


@operation(types.none)
def store_lanes(e: Emitter, matrix: Cells, rows: Any, first: Any, values: Any) -> None:
    """``matrix[row, first + lane]`` gets every cell."""
    for row, vector in zip(rows, values, strict=True):
        e.builder.store(vector, matrix.vector_pointer(row, first), align=4)


@operation(types.none)
def prefetch(e: Emitter, matrix: Cells, cell: Any) -> None:
    """Ask for a cell, counted along the rows, to come to the second cache. Past the end it does nothing."""
    address = e.builder.bitcast(e.builder.gep(matrix.pointer(), [cell]), ir.IntType(8).as_pointer())
    e.call("llvm.prefetch.p0", ir.VoidType(), address, *map(INT, (0, 2, 1)))


@intrinsic  # type: ignore[untyped-decorator]
def least(_: Any, first: Any, second: Any) -> Any:
    """`np.fmin` of two floats. `min` in place would become a masked store, which AMD's AVX2 is slow at."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Emitter(context, builder).call(f"llvm.minnum.f{first.bitwidth}", values[0].type, *values)

    return first(first, first), codegen

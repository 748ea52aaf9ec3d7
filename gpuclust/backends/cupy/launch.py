"""Compiling the kernels in kernels/, and the one function through which they are all launched."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from gpuclust import progress
from gpuclust.backends import arrays
from gpuclust.backends.arrays import Array

KERNELS = Path(__file__).parent / "kernels"
OPTIONS = ("--std=c++17",)
THREADS = 256  # as in common.cu
WARP = 32
BLOCK_BYTES = 8 * THREADS  # of shared memory, for a kernel that calls `share` or folds a block
SHARED_BYTES = 48 * 1024  # what a block gets on every card, without asking for more

# Kernels loop over their work, so a block sets up its shared memory once. 12 is a whole number of waves
# whether 1, 2, 3, 4 or 6 blocks fit a multiprocessor.
BLOCKS_A_MULTIPROCESSOR = 12

CODE_TYPES = {1: "unsigned char", 2: "unsigned short", 4: "unsigned"}  # by their bytes

_KERNEL = re.compile(r"(>\s+)?__global__ void(?: __launch_bounds__\((?:[^()]|\([^()]*\))*\))?\s+(\w+)\(")
_struct_types: dict[type, np.dtype[Any]] = {}


class Matrix(NamedTuple):
    cells: Array
    row_step: int
    column_step: int

    @classmethod
    def of(cls, array: Array, dtype: Any) -> Self:
        array = array.astype(dtype, copy=False)
        return cls(array, *(stride // array.itemsize for stride in array.strides))


class Rows(NamedTuple):
    numbers: Matrix
    codes: Matrix
    weights: Array | None
    n_rows: int
    n_numeric: np.int32
    n_categorical: np.int32

    @classmethod
    def of(cls, rows: arrays.Rows) -> Self:
        return cls(
            Matrix.of(rows.numbers, np.float32),
            Matrix.of(rows.codes, rows.codes.dtype),
            vector(rows.weights, np.float64),
            len(rows),
            np.int32(rows.numbers.shape[1]),
            np.int32(rows.codes.shape[1]),
        )

    @property
    def code_type(self) -> str:
        return CODE_TYPES[self.codes.cells.itemsize]


class AnyRows(NamedTuple):
    """For a kernel that is compiled once for codes of every width."""

    rows: Rows
    code_bytes: int

    @classmethod
    def of(cls, rows: arrays.Rows) -> Self:
        return cls(Rows.of(rows), rows.codes.itemsize)


def vector(array: Array | None, dtype: Any) -> Array | None:
    """A one-dimensional array as a bare pointer needs it. Not a copy unless it has to be."""
    return None if array is None else array.astype(dtype, order="C", copy=False)


def template(name: str, *parameters: str | int | bool) -> str:
    """The C++ name of a template's instance."""
    return f"{name}<{', '.join(str(parameter).lower() for parameter in parameters)}>"


def launch(file: str, kernel: str, n_threads: int, *arguments: Any, shared_bytes: int = 0) -> None:
    """Queue a kernel that has work for `n_threads`, and return without waiting for it.

    CuPy checks no argument. Here an array or None is a pointer, an int is an `Index`, a NumPy scalar is its
    own type, and a named tuple is the struct of the same name.
    """
    import cupy

    if n_threads == 0:
        return
    device = cupy.cuda.runtime.getDevice()
    most_blocks = BLOCKS_A_MULTIPROCESSOR * device_properties(device)["multiProcessorCount"]
    blocks = min(-(-n_threads // THREADS), most_blocks)
    values = tuple(_argument(argument) for argument in arguments)
    _compile(file, kernel, device)((blocks,), (THREADS,), values, shared_mem=shared_bytes)


def source(file: str) -> str:
    parts = (f'#line 1 "{name}"\n{(KERNELS / name).read_text()}' for name in ("common.cu", file))
    return "\n".join(parts)


@cache
def device_properties(device: int) -> dict[str, Any]:
    import cupy

    return dict(cupy.cuda.runtime.getDeviceProperties(device))


@cache
def _compile(file: str, kernel: str, device: int) -> Any:
    """A file's plain kernels are compiled together, and of a template only the instances in use."""
    return _module(file, (kernel,) if "<" in kernel else plain_kernels(file), device).get_function(kernel)


def plain_kernels(file: str) -> tuple[str, ...]:
    """The kernels of a file that are no templates."""
    return tuple(name for after_template, name in _KERNEL.findall(source(file)) if not after_template)


@cache
def _module(file: str, kernels: tuple[str, ...], device: int) -> Any:
    """CuPy keeps it on disk for the next process."""
    import cupy

    module = cupy.RawModule(code=source(file), options=OPTIONS, name_expressions=kernels)
    module.compile(log_stream=_CompileNotice())
    return module


class _CompileNotice:
    """Takes the compiler's log, which a module from the disk does not have. The probe's comes first."""

    def write(self, log: str) -> None:
        progress.say_once("Compiling the GPU kernels. This takes a few seconds, on the first run only.")


def _argument(value: Any) -> Any:
    if isinstance(value, tuple):
        return np.array(_fields(value), _c_type(value))
    return np.uint64(0) if value is None else value


def _fields(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_fields(field) for field in value)
    if isinstance(value, int | np.generic):
        return value
    return 0 if value is None else value.data.ptr


def _c_type(value: Any) -> np.dtype[Any]:
    """How C++ lays out a struct, or one of its fields. A pointer and an `Index` both take 8 bytes."""
    if not isinstance(value, tuple):
        return value.dtype if isinstance(value, np.generic) else np.dtype(np.int64)
    if type(value) not in _struct_types:
        _struct_types[type(value)] = np.dtype([("", _c_type(field)) for field in value], align=True)
    return _struct_types[type(value)]

"""A strict stand-in for the `cupy` module. A name that real CuPy lacks is missing here too."""

import inspect
from functools import cache
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np

from tests.standins import emulator
from tests.standins.arrays import AS_ON_CUPY, call, ndarray, refuse_sequences, unwrap, upload, wrap
from tests.standins.device import Launch, OutOfMemoryError, devices

__version__ = real_cupy.__version__

# Enough for blocks to race each other, and few enough to keep grids small.
MULTIPROCESSORS = 1

# The other functions want a device array first, or a sequence of them.
TAKE_HOST_VALUES = {
    *("arange", "eye", "full", "identity", "indices", "linspace", "ones", "zeros", "tri", "diag_indices"),
    *("tril_indices", "triu_indices", "result_type", "can_cast", "promote_types", "broadcast_shapes"),
}


def array(values, dtype=None, copy=True, order="K"):
    if isinstance(values, list | tuple) and any(isinstance(value, ndarray) for value in values):
        if not all(isinstance(value, ndarray) for value in values):
            raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")
    elif not isinstance(values, ndarray):
        return upload(values, dtype, order)
    return call("array", np.array, (values, dtype), {"copy": copy or None, "order": order})


def asarray(values, dtype=None, order=None):
    return array(values, dtype, copy=False, order=order or "K")


def asnumpy(values, stream=None, order="C"):
    return values.get(order=order) if isinstance(values, ndarray) else np.asarray(values, order=order)


def empty(shape, dtype=float, order="C"):
    """Every bit is set, so that reading before writing shows as NaN or -1."""
    values = np.empty(shape, dtype, order)
    values.ravel("K").view(np.uint8).fill(1 if values.dtype == bool else 255)
    return ndarray(values)


def empty_like(prototype, dtype=None):
    return empty(unwrap(prototype).shape, dtype or prototype.dtype)


def get_array_module(*values):
    import cupy

    return cupy if any(isinstance(value, ndarray) for value in values) else np


class Function:
    def __init__(self, name):
        self.name = name
        self.function = AS_ON_CUPY.get(name) or getattr(np, name)
        real = getattr(real_cupy, name)
        self.signature = inspect.signature(real) if inspect.isfunction(real) else None

    def __call__(self, *arguments, **keywords):
        if self.signature:
            self.signature.bind(*arguments, **keywords)
        first = arguments[0] if arguments else None
        members = first if isinstance(first, list | tuple) else [first]
        if self.name not in TAKE_HOST_VALUES and not all(isinstance(member, ndarray) for member in members):
            raise TypeError(f"CuPy's {self.name} needs a device array, not {type(first).__name__}")
        if self.name == "unique" and keywords.get("axis") is not None:
            raise NotImplementedError("unique(axis=) is a Python loop on CuPy")
        return call(self.name, self.function, arguments, keywords)


class Ufunc:
    def __init__(self, name):
        self.name, self.ufunc = name, getattr(np, name)

    def __call__(self, *operands, **keywords):
        refuse_sequences(self.name, operands)
        return call(self.name, self.ufunc, operands, keywords)

    def outer(self, left, right):
        return call("outer", self.ufunc.outer, (left, right), {})

    def reduce(self, *arguments, **keywords):
        self._only_for("reduce", "add", "multiply")
        return call("reduce", self.ufunc.reduce, arguments, keywords)

    def accumulate(self, *arguments, **keywords):
        self._only_for("accumulate", "add", "multiply")
        return call("accumulate", self.ufunc.accumulate, arguments, keywords)

    def at(self, target, index, values):
        self._only_for("at", "add", "maximum", "minimum")
        allowed = {"i4", "i8", "u4", "u8", "f4", "f8"}
        if target.dtype.str[1:] not in allowed:
            raise TypeError(f"cupy.{self.name}.at does not support {target.dtype}")
        call("at", self.ufunc.at, (target, index, asarray(values, target.dtype)), {})

    def reduceat(self, values, starts, axis=0, dtype=None):
        """As CuPy does it, from differences of a running sum: small float sums drown in large ones."""
        self._only_for("reduceat", "add")
        values, starts = unwrap(values), unwrap(asarray(starts))
        stops = np.append(starts[1:], unwrap(upload(values.shape[axis]))).astype(np.intp)[: len(starts)]
        running = np.insert(values.cumsum(axis, dtype), 0, 0, axis)
        backwards = (starts >= stops).reshape(-1, *[1] * (values.ndim - axis % values.ndim - 1))
        with np.errstate(all="ignore"):
            sums = running.take(stops, axis) - running.take(starts, axis)
        devices[-1].array_calls.append("reduceat")
        return wrap(np.where(backwards, values.take(starts, axis), sums))

    def _only_for(self, method, *names):
        if self.name not in names:
            raise NotImplementedError(f"`cupy_{self.name}.{method}` is not supported yet")


class RawModule:
    def __init__(self, *, code, options=(), name_expressions=()):
        self.code, self.names = code, name_expressions

    def get_function(self, name):
        if name not in self.names:
            raise ValueError(f"{name} is not among the name expressions")
        kernel = _compile(self.code, name)

        def launch(grid, block, arguments, *, shared_mem=0):
            (blocks,), (threads,) = grid, block
            devices[-1].launches.append(Launch(name, blocks, threads, shared_mem))
            arguments = [emulator.Pointer(unwrap(a)) if isinstance(a, ndarray) else a for a in arguments]
            kernel(blocks, threads, arguments, shared_mem, devices[-1].seed)

        return launch


_compile = cache(emulator.Kernel)


def get_default_memory_pool():
    return SimpleNamespace(
        free_bytes=lambda: 0,
        used_bytes=lambda: devices[-1].used_bytes,
        get_limit=lambda: 0,
        free_all_blocks=lambda: None,
    )


def _properties(_):
    return {
        "name": b"CPU emulator",
        "major": 9,
        "minor": 0,
        "multiProcessorCount": MULTIPROCESSORS,
        "totalGlobalMem": devices[-1].capacity,
    }


cuda = SimpleNamespace(
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        deviceSynchronize=lambda: None,
        driverGetVersion=lambda: 13000,
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=_properties,
        memGetInfo=lambda: (devices[-1].capacity - devices[-1].used_bytes, devices[-1].capacity),
    ),
)


@cache
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    real = getattr(real_cupy, name)
    if inspect.ismodule(real):
        raise AttributeError(
            f"cupy.{name} is not allowed: keep random numbers and linear algebra on the host"
        )
    if isinstance(real, type) or not callable(real) or real is getattr(np, name, None):
        return real
    return Ufunc(name) if isinstance(getattr(np, name), np.ufunc) else Function(name)

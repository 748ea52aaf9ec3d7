"""What users hand over on a GPU: other libraries' arrays and frames, and arrays on another device."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any

import numpy as np

from gpuclust.errors import BackendError, InputError

DLPACK_GPU = (2, 13)  # CUDA's device memory and its managed memory


def adopt(value: Any) -> Any:
    """A GPU array of any library as a CuPy array on the same memory, and a cuDF frame or series as pandas.

    cuDF's columns have names and may hold text, dates and categories, all of which are read on the host.
    """
    library = type(value).__module__.partition(".")[0]
    if library in ("numpy", "pandas", "cupy", "builtins"):
        return value
    if library == "cudf":
        return value.to_pandas()
    if library == "torch":
        value = value.detach()  # a tensor that tracks gradients refuses to be exported
    speaks_dlpack = library != "pyarrow" and hasattr(type(value), "__dlpack_device__")
    if speaks_dlpack and value.__dlpack_device__()[0] not in DLPACK_GPU:
        return value if hasattr(value, "__array__") else np.from_dlpack(value)
    if not speaks_dlpack and not hasattr(value, "__cuda_array_interface__"):
        return value
    from gpuclust.backends.cupy.probe import unavailable_reason

    if reason := unavailable_reason():
        raise BackendError(f"An array on a GPU needs the cupy backend, which cannot run: {reason}")
    import cupy

    try:
        with cupy.cuda.Device(_device_index(cupy, value, speaks_dlpack)):
            return cupy.from_dlpack(value) if speaks_dlpack else cupy.asarray(value)
    except (BufferError, TypeError, ValueError) as error:
        raise InputError(f"CuPy cannot read this array: {error}") from error


def on_host(value: Any) -> Any:
    """A small argument, such as a list of weights, that may have come on a GPU."""
    value = adopt(value)
    return value.get() if _is_cupy(value) else value


def device_of(value: Any) -> AbstractContextManager[Any]:
    """Within the block, a GPU array's device is the current one."""
    return value.device if _is_cupy(value) else nullcontext()


def where_the_table_is[Function: Callable[..., Any]](function: Function) -> Function:
    """Adopt the argument `X`, and run on its device, whichever is the current one."""
    position = function.__code__.co_varnames.index("X")

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > position:
            arguments = (*arguments[:position], X := adopt(arguments[position]), *arguments[position + 1 :])
        elif (X := keywords.get("X")) is not None:
            X = keywords["X"] = adopt(X)
        with device_of(X):
            return function(*arguments, **keywords)

    return run  # type: ignore[return-value]


def _is_cupy(value: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def _device_index(cupy: Any, value: Any, speaks_dlpack: bool) -> int | None:
    if speaks_dlpack:
        return int(value.__dlpack_device__()[1])
    pointer = value.__cuda_array_interface__["data"][0]
    return cupy.cuda.runtime.pointerGetAttributes(pointer).device if pointer else None

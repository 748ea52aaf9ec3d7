"""How kernels are compiled and cached."""

import platform
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import caching, codegen, config, event
from numba.core.runtime import rtsys

from gpuclust import progress

# The instructions that Numba compiles for: this processor's, unless NUMBA_CPU_FEATURES says otherwise.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(name[1:] for name in _FEATURES.split(",") if name.startswith("+"))
X86 = platform.machine().lower() in ("x86_64", "amd64")
LACKS_FMA = X86 and "fma" not in FEATURES

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINED = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that the compiler needs, SciPy among it.

    That is a fifth of a command on a small file. With nothing to load, the compiler imports it itself.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile for calls from Python, on first use, releasing the GIL."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # nothing is writable: compile in every process
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into the kernels that call it."""
    return cast(Function, numba.njit(function, **INLINED))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.say_once("Compiling the CPU kernels. This takes a few seconds, on the first run only.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())

"""Runs our kernels from their CUDA source, to find races: g++ compiles it, and each thread is a fiber.

This is stricter than the translated PTX. It checks each argument's type and that threads meet at the same
line. GPUCLUST_SANITIZER=address or =thread instruments the kernels; Python must then be started with
`sanitizer_environment`, which preloads the sanitizer's runtime.
"""

import ctypes
import os
import re
import subprocess
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

from tests.simulator import driver, simulated_gpu
from tests.simulator.building import SANITIZER, build, scheduler, text_of

MOST_THREADS = 1024
MOST_SHARED_BYTES = 48 * 1024
FLAGS = {
    "": ("-O1",),
    "address": ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "thread": ("-O1", "-g", "-fsanitize=thread"),
}[SANITIZER]


@contextmanager
def on_fibers(**hardware):
    """As `simulated_gpu`, but a `RawModule` runs on fibers, and each array is an allocation of its own."""
    with simulated_gpu(**hardware) as device, pytest.MonkeyPatch.context() as patch:
        import cupy

        patch.setattr(cupy, "RawModule", RawModule)
        with cupy.cuda.using_allocator(None):  # in a pool, an overrun would land in memory that is ours
            yield device


class RawModule:
    def __init__(self, *, code, **_):
        self.code = code

    def compile(self, log_stream=None):
        pass

    def get_function(self, name):
        kernel = _compile(self.code, name)
        return lambda grid, block, arguments, shared_mem=0: kernel(*grid, *block, arguments, shared_mem)


class Kernel:
    """One instance of a ``__global__`` function. Arguments are as CuPy's."""

    def __init__(self, source, name, flags=FLAGS):
        self.source, self.name = source, name
        source = re.sub(
            r"extern __shared__ ([\w ]+) (\w+)\[\];",
            r"\1* \2 = static_cast<\1*>(emulator::block_memory);",
            source,
        )
        source = f"""#include "cuda.h"\n{source}
            extern "C" void run(void** arguments) {{ emulator::call({name}, arguments); }}
            extern "C" void describe(char* text) {{ emulator::describe({name}, text); }}"""
        flags = ("-std=c++17", "-march=native", *flags, "-", "-xnone", scheduler()._name)
        self.library = build(lambda: source, *flags, key=(source, text_of("cuda.h", "loads.h")))
        text = ctypes.create_string_buffer(1024)
        self.library.describe(text)
        self.parameters = text.value.decode().split()

    def __call__(self, blocks, threads, arguments, shared_bytes):
        given = [_spell(argument) for argument in arguments]
        if len(given) != len(self.parameters) or not all(map(_fits, given, self.parameters)):
            raise TypeError(f"{self.name} takes {self.parameters}, not {given}")
        if not (0 < blocks < 2**31 and 0 < threads <= MOST_THREADS and shared_bytes <= MOST_SHARED_BYTES):
            raise ValueError(f"{self.name}: cannot launch {blocks} x {threads} with {shared_bytes} bytes")
        cells = [np.array(value.data.ptr if _on_device(value) else value) for value in arguments]
        addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        driver.runtime.deviceSynchronize()
        driver.device.launches.append(self.name.partition("<")[0])
        shape = int(blocks), int(threads), int(shared_bytes)
        if error := scheduler().run_grid(self.library.run, addresses, *shape, driver.device.seed, True):
            raise RuntimeError(f"{self.name}: {error.decode()}")


_compile = cache(Kernel)


def _on_device(argument):
    return hasattr(argument, "__cuda_array_interface__")


def _spell(argument):
    if _on_device(argument):
        if not (argument.flags.c_contiguous or argument.flags.f_contiguous):
            raise TypeError("a kernel argument is not contiguous")
        return "*" + argument.dtype.str[1:]
    if isinstance(argument, np.uint64) and argument == 0:
        return "null"
    if np.size(argument) != 1:
        raise TypeError("a host array was passed to a kernel")
    return np.asarray(argument).dtype.str[1:]


def _fits(given, parameter):
    return parameter.startswith("*") if given == "null" else given == parameter


def sanitizer_environment(sanitizer):
    """The environment of a process whose kernels run under "address" or "thread", and die at a report."""
    libraries = ["libasan.so" if sanitizer == "address" else "libtsan.so", "libstdc++.so"]
    paths = [subprocess.check_output(["g++", f"-print-file-name={name}"], text=True) for name in libraries]
    return os.environ | {
        "GPUCLUST_SANITIZER": sanitizer,
        "LD_PRELOAD": " ".join(path.strip() for path in paths),
        "ASAN_OPTIONS": "detect_leaks=0",
        "TSAN_OPTIONS": "halt_on_error=1",
        "OPENBLAS_NUM_THREADS": "1",
    }

"""Runs a CUDA kernel on the CPU: g++ compiles the same source, and each thread is a fiber.

GPUCLUST_SANITIZER=address or =thread instruments the kernels. Python must then be started with
`sanitizer_environment`, which preloads the sanitizer's runtime.
"""

import ctypes
import hashlib
import os
import platform
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
MAX_THREADS = 1024
MAX_SHARED_BYTES = 48 * 1024

SANITIZER = os.environ.get("GPUCLUST_SANITIZER", "")
KERNEL_FLAGS = {
    "": ("-O2",),
    "address": ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "thread": ("-O1", "-g", "-fsanitize=thread"),
}[SANITIZER]


class Kernel:
    """One instantiated ``__global__`` function. Arguments are as CuPy's, with `Pointer` for device arrays."""

    def __init__(self, source, name, flags=KERNEL_FLAGS):
        self.source, self.name = source, name
        source = re.sub(
            r"extern __shared__ ([\w ]+) (\w+)\[\];",
            r"\1* \2 = static_cast<\1*>(emulator::shared_memory());",
            source,
        )
        source = f"""#include "device.h"\n{source}
            extern "C" void run(void** arguments) {{ emulator::call({name}, arguments); }}
            extern "C" void describe(char* text) {{ emulator::describe({name}, text); }}"""
        self.library = ctypes.PyDLL(build(source, "-march=native", *flags, scheduler()._name))
        text = ctypes.create_string_buffer(1024)
        self.library.describe(text)
        self.parameters = text.value.decode().split()

    def __call__(self, blocks, threads, arguments, shared_bytes=0, seed=0):
        given = [_spell(argument) for argument in arguments]
        if len(given) != len(self.parameters) or not all(map(_fits, given, self.parameters)):
            raise TypeError(f"{self.name} takes {self.parameters}, not {given}")
        if not (0 < blocks < 2**31 and 0 < threads <= MAX_THREADS and 0 <= shared_bytes <= MAX_SHARED_BYTES):
            raise ValueError(f"{self.name}: cannot launch {blocks} x {threads} with {shared_bytes} bytes")
        cells = [np.array(value.address if isinstance(value, Pointer) else value) for value in arguments]
        addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        if error := scheduler().launch(self.library.run, addresses, blocks, threads, shared_bytes, seed):
            raise RuntimeError(f"{self.name}: {error.decode()}")


class Pointer:
    """An array passed to a kernel, which gets its address and knows nothing of its strides."""

    def __init__(self, array):
        if not (array.flags.c_contiguous or array.flags.f_contiguous):
            raise TypeError("a kernel argument is not contiguous")
        self.address, self.dtype = array.ctypes.data, array.dtype


def _spell(argument):
    if isinstance(argument, Pointer):
        return "*" + argument.dtype.str[1:]
    if isinstance(argument, np.uint64) and argument == 0:
        return "null"
    if np.size(argument) != 1:
        raise TypeError("a host array was passed to a kernel")
    return np.asarray(argument).dtype.str[1:]


def _fits(given, parameter):
    return parameter.startswith("*") if given == "null" else given == parameter


@cache
def scheduler():
    """The fibers' library. It has one set of globals, so calls keep the GIL."""
    flags = ["-DANNOTATE_RACES"] if SANITIZER == "thread" else []
    library = ctypes.PyDLL(build((HERE / "scheduler.cpp").read_text(), "-O2", *flags))
    library.launch.restype = ctypes.c_char_p
    return library


def build(source, *flags):
    """The path of a shared library, compiled once on each machine. Processes may race to build it."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuclust-tests"
    folder.mkdir(parents=True, exist_ok=True)
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    key = hashlib.sha256(repr((source, headers, flags, platform.uname())).encode()).hexdigest()
    library = folder / f"{key[:24]}.so"
    if not library.exists():
        command = ["g++", "-std=c++17", "-shared", "-fPIC", "-ffp-contract=off", "-fno-math-errno"]
        command += ["-fno-strict-aliasing", "-Wl,-Bsymbolic", f"-I{HERE}", "-xc++", "-", "-xnone", *flags]
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / library.name
            subprocess.run([*command, "-o", draft], input=source, text=True, check=True, env=environment)
            draft.replace(library)
    return str(library)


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

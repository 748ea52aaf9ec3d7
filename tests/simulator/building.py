"""C and C++ as shared libraries, kept by their content in the user's cache folder."""

import ctypes
import hashlib
import os
import platform
import subprocess
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuclust-tests"
SANITIZER = os.environ.get("GPUCLUST_SANITIZER", "")
FLAGS = ("-shared", "-fPIC", "-pipe", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing")


def build(write_source, *flags, key):
    """Load a library, compiling what `write_source()` returns only if `key` and the flags are new here."""
    digest = hashlib.sha256(repr((key, flags, platform.uname())).encode()).hexdigest()
    library = CACHE / f"{digest[:24]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:  # processes may race to build it
            draft = Path(scratch) / library.name
            command = ["g++", *FLAGS, "-Wl,-Bsymbolic", f"-I{HERE}", "-xc++", *flags, "-o", draft]
            subprocess.run(command, input=write_source(), text=True, check=True, env=environment)
            draft.replace(library)
    return ctypes.PyDLL(str(library))  # the libraries have one set of globals, so calls keep the GIL


@cache
def text_of(*names):
    return "".join((HERE / name).read_text() for name in names)


@cache
def scheduler():
    """The library that runs CUDA threads as fibers."""
    flags = ["-DANNOTATE_RACES"] if SANITIZER == "thread" else []
    key = text_of("scheduler.h", "scheduler.cpp")
    library = build(lambda: text_of("scheduler.cpp"), "-std=c++17", "-O2", *flags, "-", key=key)
    library.run_grid.restype = ctypes.c_char_p
    return library

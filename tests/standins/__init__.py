"""Stand-ins that run the `cupy` backend's host code and CUDA source on the CPU.

They cannot show a GPU's rounding, its speed, or an overflow that needs billions of rows.
"""

import importlib.util
import shutil
import sys
from contextlib import contextmanager

import pytest

from tests.standins.device import Device, devices


def skip_unless_emulation_works():
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the CUDA emulator needs Linux and g++")
    if "cupy" not in sys.modules and importlib.util.find_spec("cupy") is None:
        pytest.skip("the CuPy stand-in checks names against the real CuPy, which is not installed")


@contextmanager
def emulated_cupy(seed=0, free_bytes=2**33):
    """Within the block ``import cupy`` gives the stand-in. Yields the `Device`, which counts transfers."""
    skip_unless_emulation_works()
    from tests.standins import strict_cupy

    devices.append(Device(seed, free_bytes))
    try:
        with replaced_cupy(strict_cupy):
            yield devices[-1]
    finally:
        devices.pop()


@contextmanager
def replaced_cupy(module):
    """Within the block ``import cupy`` gives `module`, or fails if that is None."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", module)
        _forget_the_device()
        try:
            yield
        finally:
            _forget_the_device()


def _forget_the_device():
    for name, module in list(sys.modules.items()):
        if name.startswith(("gpuclust.backends.cupy", "gpuclust.backends.selection")):
            for member in vars(module).values():
                if hasattr(member, "cache_clear") and member.__module__ == name:
                    member.cache_clear()

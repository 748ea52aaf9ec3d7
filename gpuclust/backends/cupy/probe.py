"""Whether the `cupy` backend can run here, and on what."""

import os
from functools import cache

from gpuclust.backends.cupy.launch import THREADS, device_properties, launch

INSTALL = "pip install 'gpuclust[cuda13]' (or 'gpuclust[cuda12]' if nvidia-smi shows CUDA 12)"
NOT_INITIALIZED = 3  # the same status in CUDA's runtime and in its driver


def unavailable_reason() -> str | None:
    """One line on why the GPU cannot be used and what to install, or None if it can.

    A missing compiler or an old driver shows only at first use, so this compiles and runs a tiny kernel.
    """
    return _probe(os.getpid())


@cache
def _probe(process: int) -> str | None:
    """Keyed by process, because a forked child inherits the answer but cannot use its parent's GPU."""
    try:
        import cupy
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return f"CuPy is not installed: {INSTALL}"
        return f"CuPy does not load ({_summary(error)}): {INSTALL}"
    try:
        if cupy.cuda.runtime.driverGetVersion() == 0:
            return (
                "no NVIDIA driver was found: the cupy backend needs an NVIDIA GPU with its driver installed"
            )
        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return _forked(error) or (
            f"no usable GPU ({_summary(error)}): check nvidia-smi and CUDA_VISIBLE_DEVICES, "
            f"and update the NVIDIA driver or {INSTALL}"
        )
    try:
        count = cupy.zeros(())
        launch("probe.cu", "count_threads", THREADS, count)
        counted = float(count * 1.0)  # CuPy's own kernels need CUDA's headers, which ours do not
    except Exception as error:  # CuPy's failures share no narrower base class
        return _forked(error) or f"CuPy cannot run a kernel ({_summary(error)}): {INSTALL}"
    return None if counted == THREADS else "a test kernel gave a wrong result: reinstall the NVIDIA driver"


def describe_device() -> str:
    """The current device, such as "NVIDIA H100 (80 GiB, compute capability 9.0)"."""
    import cupy

    device = device_properties(cupy.cuda.runtime.getDevice())
    memory = f"{device['totalGlobalMem'] / 2**30:.0f} GiB"
    return f"{device['name'].decode()} ({memory}, compute capability {device['major']}.{device['minor']})"


def _forked(error: Exception) -> str | None:
    if getattr(error, "status", None) != NOT_INITIALIZED:
        return None
    return (
        "CUDA does not start, as happens in a fork of a process that has used the GPU: "
        "start workers with multiprocessing's 'spawn' or 'forkserver' method"
    )


def _summary(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__

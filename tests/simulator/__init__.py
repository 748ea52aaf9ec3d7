"""A GPU simulated on the CPU, for the real CuPy.

Only the CUDA driver is replaced. NVRTC compiles every kernel, CuPy's own too, and the PTX that it writes is
translated to C. NumPy answers for the libraries that come prebuilt: CUB, Thrust, cuBLAS and cuSOLVER.

    python -m tests.simulator SCRIPT.py [ARGUMENTS]
    python -m tests.simulator -m MODULE [ARGUMENTS]

    with simulated_gpu(memory=10**6) as device:  # in a test
        before = counts()
        ...
        assert (counts() - before).launches == 2

It cannot show a GPU's speed, the rounding of its approximate functions, or an overflow that needs billions
of rows. Races are for `fibers.py` to find.
"""

import json
import os
import sys
from contextlib import contextmanager

from tests.simulator import driver
from tests.simulator.building import HERE
from tests.simulator.device import Counts, Device

__all__ = ["Counts", "counts", "environment", "replaced_cupy", "simulated_gpu", "switch_on"]


def counts():
    """The launches, copies, read-backs, bytes and compiled kernels so far."""
    return driver.device.counts()


def switch_on(**hardware):
    """From now on this process has a GPU. The arguments are those of `Device`."""
    if reason := driver.install():
        raise RuntimeError(f"The simulator cannot run: {reason}")
    driver.device = Device(**hardware)
    from tests.simulator import libraries

    libraries.install()
    return driver.device


@contextmanager
def simulated_gpu(**hardware):
    """Within the block this process has a new, empty GPU. Yields its `Device`, which keeps the records."""
    if reason := driver.install():
        import pytest

        pytest.skip(reason)
    outer, device = driver.device, switch_on(**hardware)
    import cupy

    def use(pool):  # the last block's pool may hold memory that this device was never charged for
        cupy._default_memory_pool = pool
        cupy.cuda.set_allocator(pool.malloc)
        _forget_the_device()

    outer_pool = cupy.get_default_memory_pool()
    use(cupy.cuda.MemoryPool())
    try:
        yield device
    finally:
        use(outer_pool)
        driver.device = outer


def environment(**hardware):
    """The variables that give a new Python process a GPU."""
    paths = [HERE / "startup", HERE.parents[1], os.environ.get("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "GPUCLUST_SIMULATED_GPU": json.dumps(hardware),
    }


@contextmanager
def replaced_cupy(module):
    """Within the block ``import cupy`` gives `module`, or fails if that is None."""
    import pytest

    _forget_the_device()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "cupy", module)
            yield
    finally:
        _forget_the_device()


def _forget_the_device():
    for name, module in list(sys.modules.items()):
        if name.startswith(("gpuclust.backends.cupy", "gpuclust.backends.selection")):
            for member in list(vars(module).values()):
                if hasattr(member, "cache_clear") and member.__module__ == name:
                    member.cache_clear()

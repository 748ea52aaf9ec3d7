"""CUDA's runtime and driver, as far as CuPy calls them. The public methods have CuPy's names.

Device memory is the host's, and a kernel runs when it is launched. An asynchronous copy to or from pinned
memory waits until something depends on it, so code that reuses its buffer too early gets wrong values.
"""

import bisect
import ctypes
import importlib.util
import itertools
import os
import shutil
import sys
import threading
import time
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from tests.simulator.building import CACHE
from tests.simulator.device import Device

OUT_OF_MEMORY, NOT_INITIALIZED, OLD_DRIVER, INVALID_DEVICE = 2, 3, 35, 101
PAGEABLE, PINNED, ON_DEVICE = range(3)
NON_BLOCKING = 1
ALIGNMENT = 512

device = Device(n_devices=0)

_libc = ctypes.PyDLL(None)
_handles = itertools.count(16)


class Allocation(NamedTuple):
    size: int
    kind: int
    owner: Device
    index: int


class Memory:
    def __init__(self):
        self.starts, self.allocations = [], {}

    def allocate(self, size, kind, index):
        pointer = ctypes.c_void_p()
        full = kind == ON_DEVICE and device.used[index] + size > device.memory
        if full or _libc.posix_memalign(ctypes.byref(pointer), ALIGNMENT, ctypes.c_size_t(size)):
            raise _error(OUT_OF_MEMORY)
        ctypes.memset(pointer, 255, size)  # reading before writing shows as NaN or -1
        if kind == ON_DEVICE:
            device.used[index] += size
            device.peak_bytes = max(device.peak_bytes, device.used_bytes)
        self.allocations[pointer.value] = Allocation(size, kind, device, index)
        bisect.insort(self.starts, pointer.value)
        return pointer.value

    def free(self, pointer):
        del self.starts[bisect.bisect_left(self.starts, pointer)]
        size, kind, owner, index = self.allocations.pop(pointer)
        if kind == ON_DEVICE:
            owner.used[index] -= size
        _libc.free(ctypes.c_void_p(pointer))

    def find(self, pointer):
        if position := bisect.bisect_right(self.starts, pointer):
            start = self.starts[position - 1]
            if (allocation := self.allocations.get(start)) and pointer < start + allocation.size:
                return allocation
        return Allocation(0, PAGEABLE, device, -1)


class Runtime:
    def __init__(self):
        self._memory, self._lock, self._thread = Memory(), threading.RLock(), threading.local()
        self._waiting = defaultdict(list)  # each stream's copies that have yet to happen
        self._flags, self._events = {}, {}

    def driverGetVersion(self):
        return 13000 if device.present else 0

    def runtimeGetVersion(self):
        return 13000

    def _getCUDAMajorVersion(self):
        return 13

    def getDeviceCount(self):
        if not device.present:
            raise _error(OLD_DRIVER)
        device.process = device.process or os.getpid()
        if device.process != os.getpid():
            raise _error(NOT_INITIALIZED)
        return device.n_devices

    def getDevice(self):
        return getattr(self._thread, "index", 0)

    def setDevice(self, index):
        if index and not 0 <= index < self.getDeviceCount():
            raise _error(INVALID_DEVICE)
        self._thread.index = index

    def _ensure_context(self):
        pass

    def deviceCanAccessPeer(self, index, peer):
        return 0

    def deviceGetAttribute(self, attribute, index):
        return {1: 1024, 8: 48 * 1024, 10: 32, 16: device.multiprocessors, 75: 9}.get(attribute, 0)

    def getDeviceProperties(self, index):
        sizes = {"multiProcessorCount": device.multiprocessors, "totalGlobalMem": device.memory}
        return {"name": b"Simulated GPU", "major": 9, "minor": 0, "warpSize": 32, **sizes}

    def memGetInfo(self):
        return device.memory - device.used[self.getDevice()], device.memory

    def malloc(self, size):
        self.getDeviceCount()
        with self._lock:
            return self._memory.allocate(size, ON_DEVICE, self.getDevice())

    def hostAlloc(self, size, flags):
        with self._lock:
            return self._memory.allocate(size, PINNED, 0)

    def free(self, pointer):
        with self._lock:
            self.deviceSynchronize()
            self._memory.free(pointer)

    freeHost = free

    def pointerGetMemoryType(self, pointer):
        return self._memory.find(pointer).kind

    def pointerGetAttributes(self, pointer):
        from cupy_backends.cuda.api.runtime import PointerAttributes

        found = self._memory.find(pointer)
        return PointerAttributes(found.index, pointer, pointer * (found.kind != ON_DEVICE), found.kind)

    def memcpyAsync(self, target, source, size, kind, stream):
        to, of = self.pointerGetMemoryType(target), self.pointerGetMemoryType(source)
        device.copies += 1
        if (to == ON_DEVICE) != (of == ON_DEVICE):
            (device.uploads if to == ON_DEVICE else device.read_backs).append(size)
        with self._lock:
            if PINNED in (to, of):
                self._waiting[stream].append((target, source, size))
            else:
                self.streamSynchronize(stream)
                ctypes.memmove(target, source, size)

    def memcpy(self, target, source, size, kind):
        self.memcpyAsync(target, source, size, kind, 0)
        self.streamSynchronize(0)

    def memcpyPeerAsync(self, target, target_index, source, source_index, size, stream=0):
        self.deviceSynchronize()
        self.memcpyAsync(target, source, size, None, stream)

    memcpyPeer = memcpyPeerAsync

    def memsetAsync(self, target, value, size, stream=0):
        self.streamSynchronize(stream)
        device.copies += 1
        ctypes.memset(target, value, size)

    memset = memsetAsync

    def streamCreateWithFlags(self, flags=0, priority=0):
        self._flags[stream := next(_handles)] = flags
        return stream

    streamCreate = streamCreateWithPriority = streamCreateWithFlags

    def streamGetFlags(self, stream):
        return self._flags.get(stream, 0)

    def streamIsCapturing(self, stream):
        return 0

    def streamSynchronize(self, stream):
        """Work on the null stream and on a blocking one also waits for the other."""
        with self._lock:
            for other in list(self._waiting):
                flags = self.streamGetFlags(stream) | self.streamGetFlags(other)
                if other == stream or (0 in (stream, other) and not flags & NON_BLOCKING):
                    for copy in self._waiting.pop(other, ()):
                        ctypes.memmove(*copy)

    streamDestroy = streamSynchronize

    def streamQuery(self, stream):
        self.streamSynchronize(stream)
        return 0

    def deviceSynchronize(self):
        for stream in list(self._waiting):
            self.streamSynchronize(stream)

    def eventCreateWithFlags(self, flags=0):
        self._events[event := next(_handles)] = 0, 0.0
        return event

    eventCreate = eventCreateWithFlags

    def eventRecord(self, event, stream):
        self._events[event] = stream, time.perf_counter()

    def eventQuery(self, event):
        return self.streamQuery(self._events[event][0])

    eventSynchronize = eventQuery

    def streamWaitEvent(self, stream, event, flags=0):
        self.eventSynchronize(event)

    def eventElapsedTime(self, start, stop):
        return 1000 * (self._events[stop][1] - self._events[start][1])

    def eventDestroy(self, event):
        del self._events[event]


class Driver:
    def __init__(self):
        self._modules, self._kernels = {}, {}

    def moduleLoadData(self, image):
        self._modules[module := next(_handles)] = image.decode().rstrip("\0")
        return module

    def moduleUnload(self, module):
        del self._modules[module]

    def moduleGetFunction(self, module, name):
        from tests.simulator.ptx import Kernel

        self._kernels[function := next(_handles)] = Kernel(self._modules[module], name)
        return function

    def launchKernel(self, function, *configuration):
        runtime.getDeviceCount()
        *shape, shared_bytes, stream, arguments, _ = configuration
        runtime.streamSynchronize(stream)
        kernel = self._kernels[function]
        device.launches.append(kernel.name)
        if function not in device.functions:  # CuPy keeps its kernels from one device to the next
            device.functions.add(function)
            device.compiled.append(kernel.name)
        kernel(shape[:3], shape[3:], shared_bytes, arguments, device.seed)


runtime = Runtime()


@cache
def install():
    """Replace the driver, with no GPU as yet. Returns why that cannot be done, or None."""
    if sys.platform != "linux" or not shutil.which("g++") or not importlib.util.find_spec("cupy"):
        return "the simulator needs Linux, g++ and CuPy"
    if has_real_gpu():
        return "the simulator cannot run beside a real GPU: hide that with CUDA_VISIBLE_DEVICES=''"
    if "cupy" in sys.modules:
        raise RuntimeError("the simulator must be installed before CuPy is imported")
    from cupy_backends.cuda import api

    from tests.simulator.entry_points import replace

    os.environ.update(CUPY_COMPILE_WITH_PTX="1", CUPY_CACHE_DIR=str(CACHE / "ptx"))
    for name, ours in (("runtime", runtime), ("driver", Driver())):
        methods = (method for method in vars(type(ours)) if not method.startswith("__"))
        module = importlib.import_module(f"{api.__name__}.{name}")
        replace(module, {method: getattr(ours, method) for method in methods})
    return None


@cache
def has_real_gpu():
    try:
        from cupy_backends.cuda.api.runtime import getDeviceCount

        return getDeviceCount() > 0
    except (ImportError, RuntimeError):
        return False


def _error(status):
    from cupy_backends.cuda.api.runtime import CUDARuntimeError

    return CUDARuntimeError(status)

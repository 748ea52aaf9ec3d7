"""The emulated device: its memory, and a record of what crossed to it and back."""

import weakref
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class OutOfMemoryError(MemoryError):
    pass


class Transfer(NamedTuple):
    cause: str
    nbytes: int


class Launch(NamedTuple):
    kernel: str
    blocks: int
    threads: int
    shared_bytes: int


@dataclass
class Device:
    """What `emulated_cupy` yields.

    Attributes
    ----------
    seed : shuffles the order of blocks and threads.
    capacity : bytes of memory. An allocation past it fails.
    uploads : each copy from the host.
    readbacks : each wait for the device, be it a copy to the host or a call such as `flatnonzero`.
    launches : each run of one of our kernels.
    array_calls : the name of each array operation that real CuPy would launch a kernel for.
    """

    seed: int
    capacity: int
    uploads: list[Transfer] = field(default_factory=list)
    readbacks: list[Transfer] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    array_calls: list[str] = field(default_factory=list)
    used_bytes: int = 0
    peak_bytes: int = 0
    _allocations: dict = field(default_factory=dict, repr=False)

    @property
    def uploaded_bytes(self):
        return sum(transfer.nbytes for transfer in self.uploads)

    @property
    def read_bytes(self):
        return sum(transfer.nbytes for transfer in self.readbacks)

    def reset(self):
        """Start counting again."""
        for record in (self.uploads, self.readbacks, self.launches, self.array_calls):
            record.clear()
        self.peak_bytes = self.used_bytes

    def allocate(self, array):
        """Charge for the array's buffer while it lives. False if it was on the device already."""
        while isinstance(array.base, np.ndarray):
            array = array.base
        key, nbytes = id(array), array.nbytes
        if key in self._allocations:
            return False
        if self.used_bytes + nbytes > self.capacity:
            raise OutOfMemoryError(f"{nbytes:,} bytes asked, {self.used_bytes:,} of {self.capacity:,} in use")
        self._allocations[key] = weakref.ref(array, lambda _: self._free(key, nbytes))
        self.used_bytes += nbytes
        self.peak_bytes = max(self.peak_bytes, self.used_bytes)
        return True

    def _free(self, key, nbytes):
        del self._allocations[key]
        self.used_bytes -= nbytes


# The last is in use. The first serves arrays that outlive their `emulated_cupy` block.
devices = [Device(seed=0, capacity=2**62)]

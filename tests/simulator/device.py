"""The simulated GPU's hardware, and its record of what it was asked to do."""

import operator
from dataclasses import dataclass, field
from typing import NamedTuple


class Counts(NamedTuple):
    """Subtract two for what happened between them."""

    launches: int  # of any kernel, CuPy's own too; a call of a prebuilt library counts as one
    copies: int  # in any direction, and fills of memory
    read_backs: int  # the copies to the host
    uploaded_bytes: int
    read_bytes: int
    compiled: int  # different kernels run, each of which a first run on a machine has to compile

    def __sub__(self, other):
        return Counts(*map(operator.sub, self, other))


@dataclass
class Device:
    """One or more GPUs of the same kind, which share the records.

    Attributes
    ----------
    memory : bytes on each. An allocation past it fails.
    n_devices : 0 is a machine without a GPU. Otherwise CuPy keeps to the first number that it sees.
    multiprocessors : grids are sized by it. One is enough for blocks to race, and keeps them few.
    seed : shuffles the order of blocks and threads.
    launches : the name of each kernel that ran.
    uploads, read_backs : the bytes of each copy from the host, and to it.
    used_bytes, peak_bytes : what the driver has handed out, as a rule to CuPy's pool.
    """

    memory: int = 2**33
    n_devices: int = 2
    multiprocessors: int = 1
    seed: int = 0
    launches: list[str] = field(default_factory=list)
    uploads: list[int] = field(default_factory=list)
    read_backs: list[int] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    copies: int = 0
    peak_bytes: int = 0

    def __post_init__(self):
        self.used = [0] * self.n_devices
        self.functions = set()
        self.process = None  # the one that first used it: a fork of that cannot

    @property
    def present(self):
        return self.n_devices > 0

    @property
    def used_bytes(self):
        return sum(self.used)

    def counts(self):
        transfers = len(self.read_backs), sum(self.uploads), sum(self.read_backs)
        return Counts(len(self.launches), self.copies, *transfers, len(self.compiled))

    def reset(self):
        """Start counting again."""
        for record in (self.launches, self.uploads, self.read_backs, self.compiled):
            record.clear()
        self.copies, self.peak_bytes = 0, self.used_bytes

"""Timing one piece of work, and one line of the speed benchmark's table."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

SECONDS_A_CASE = 1.5
MOST_REPEATS = 7
SETTLE_SECONDS = 0.15  # OpenMP and BLAS threads spin for a while after their work, and would slow the next
_POOLS = []  # Arrow's buffers may outlive a measurement, and need their pool

# What holds each side to the instructions of an older x86 processor. Libraries read these when imported.
PROCESSORS = {
    "avx2": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Haswell",
        "FAISS_OPT_LEVEL": "avx2",
        "FAISS_SIMD_LEVEL": "AVX2",
    },
    "avx": {"NUMBA_CPU_NAME": "sandybridge", "NUMBA_CPU_FEATURES": "+avx"},
}


class Timing(NamedTuple):
    seconds: float
    result: Any = None
    peak_bytes: int | None = None


def timed(work: Callable[[], Any], warm: bool = True, least_runs: int = 1) -> Timing:
    """The best of a few runs. A first, untimed one warms up, and traces what NumPy and Arrow allocate."""
    time.sleep(SETTLE_SECONDS)
    peak = _peak_bytes(work) if warm else None
    runs: list[float] = []
    while len(runs) < least_runs or (len(runs) < MOST_REPEATS and sum(runs) < SECONDS_A_CASE):
        began = time.perf_counter()
        result = work()
        runs.append(time.perf_counter() - began)
    return Timing(min(runs), result, peak)


def _peak_bytes(work: Callable[[], Any]) -> int:
    usual = pa.default_memory_pool()
    _POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


def run_python(*arguments: Any, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


@dataclass(frozen=True)
class Line:
    """`least_ratio` is the target for the peer's time over ours, and `most_seconds` that for ours."""

    work: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    least_ratio: float | None = None
    most_seconds: float | None = None
    note: str = ""
    note_holds: bool = True

    HEADER = (
        "| Work | gpuclust | Peer | Its time | Ratio | Target | Peak MB, ours / its | Note |\n"
        + "|---" * 8
        + "|"
    )

    @property
    def met(self) -> bool:
        ahead = (
            not (self.peer and self.least_ratio) or self.peer.seconds >= self.least_ratio * self.ours.seconds
        )
        return ahead and self.note_holds and self.ours.seconds <= (self.most_seconds or float("inf"))

    def __str__(self) -> str:
        target = f"{self.least_ratio:,g}x" if self.least_ratio else ""
        target = f"{self.most_seconds:g} s" if self.most_seconds else target
        peaks = [side.peak_bytes for side in (self.ours, self.peer) if side and side.peak_bytes is not None]
        cells = [
            self.work,
            _duration(self.ours.seconds),
            self.peer_name,
            _duration(self.peer.seconds) if self.peer else "",
            f"{self.peer.seconds / self.ours.seconds:,.1f}x" if self.peer else "",
            target + ("" if self.met else " **missed**"),
            " / ".join(f"{peak / 1e6:,.0f}" for peak in peaks),
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 100 else 0}f} s"

"""Randomness as a hash of the seed and a position, so that it is the same however rows are split."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

GOLDEN = 0x9E3779B97F4A7C15


def derive_seed(seed: int, purpose: str, repeat: int = 0) -> int:
    """An independent seed for each purpose and repeat."""
    word = (seed * GOLDEN + (zlib.crc32(purpose.encode()) << 32) + repeat) % 2**64
    return int(hash_words(np.zeros(1, np.uint64), word)[0])


def hash_words(positions: Any, seed: int) -> Any:
    """SplitMix64 of an array of non-negative integers, on the host or a device."""
    words = positions.astype(np.uint64) * np.uint64(GOLDEN) + np.uint64((seed + GOLDEN) % 2**64)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def uniform(positions: Any, seed: int) -> Any:
    """One float64 in the open interval (0, 1) for each position."""
    return ((hash_words(positions, seed) >> np.uint64(12)).astype(np.float64) + 0.5) * 2.0**-52


def sample_positions(n_rows: int, size: int, seed: int) -> NDArray[np.int64]:
    """Sorted row numbers: all of them if there are at most `size`, else one from each of `size` stretches."""
    if n_rows <= size:
        return np.arange(n_rows, dtype=np.int64)
    edges = np.arange(size + 1, dtype=np.int64) * n_rows // size
    steps: NDArray[np.int64] = (uniform(np.arange(size), seed) * np.diff(edges)).astype(np.int64)
    return edges[:-1] + steps

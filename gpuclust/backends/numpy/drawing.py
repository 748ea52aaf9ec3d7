"""Hashing rows on the CPU."""

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.drawing import Drawing, multipliers
from gpuclust.backends.numpy.compiling import kernel
from gpuclust.backends.numpy.launching import plain
from gpuclust.hashing import GOLDEN


class NumpyDrawing(Drawing):
    def fingerprints(self, rows: Rows) -> Array:
        words = np.empty(len(rows), np.uint64)
        of_numbers, of_codes = multipliers(rows)
        _hash(plain(rows.numbers).view(np.uint32), plain(rows.codes), of_numbers, of_codes, words)
        return words


@kernel
def _hash(numbers: Array, codes: Array, of_numbers: Array, of_codes: Array, words: Array) -> None:
    for row in range(len(words)):
        word = np.uint64(0)
        for column in range(numbers.shape[1]):
            word += numbers[row, column] * of_numbers[column]
        for column in range(codes.shape[1]):
            word += codes[row, column] * of_codes[column]
        words[row] = (word ^ (word >> np.uint64(32))) * np.uint64(GOLDEN)

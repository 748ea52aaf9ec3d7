"""Launchers for kernels/evidence.cu."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends import evidence
from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.cupy.launch import BLOCK_BYTES, THREADS, AnyRows, Matrix, launch, vector
from gpuclust.backends.evidence import FAINT, Evidence, Floats

FILE = "evidence.cu"


class Bins(NamedTuple):
    middles: Array
    widths: Array
    count: int  # type: ignore[assignment]
    columns: Array
    n_columns: int


class CupyEvidence(Evidence):
    def farthest(self, labels: Array, lowest: Array, k: int) -> NDArray[np.int64]:
        highest, arrays = self.xp.zeros(k, np.uint64), (vector(labels, np.int32), vector(lowest, np.float32))
        launch(FILE, "farthest", len(labels), *arrays, len(labels), highest)
        return self._fetch(highest).view(np.int64) % 2**32

    def routes(self, before: Array, after: Array, shape: tuple[int, int]) -> tuple[Array, NDArray[np.int64]]:
        cells, counts = self.xp.empty(len(after), np.int64), self.xp.zeros(shape[0] * shape[1], np.uint64)
        labels = (vector(before, np.int32), vector(after, np.int32))
        launch(FILE, "routes", len(cells), *labels, len(cells), int(shape[1]), cells, counts)
        return cells, self._fetch(counts).view(np.int64)

    def doubts(self, nats: Array, flattery: Floats, weights: Array | None, unit: float) -> Floats:
        sums = self.xp.zeros((2, len(flattery), len(flattery)), np.uint64)
        arguments = (self.xp.asarray(flattery), vector(weights, np.float64), np.float64(unit), sums)
        launch(FILE, "doubts", len(nats), Matrix.of(nats, np.float32), *nats.shape, *arguments)
        chances, faint = self._fetch(sums) / unit
        return np.asarray(chances + FAINT * faint)

    def histograms(self, rows: Rows, bins: evidence.Bins, unit: float) -> Floats:
        return self._count(rows, bins, unit, crossed=False).reshape(-1, bins.count + 1)

    def cross_tables(self, rows: Rows, bins: evidence.Bins, unit: float) -> Floats:
        lower = self._count(rows, bins, unit, crossed=True)
        return np.maximum(lower, lower.T)

    def graininess(self, rows: Rows) -> Floats:
        ranks, sums = self.xp.argsort(rows.numbers.T, axis=1), self.xp.empty((2, rows.numbers.shape[1]))
        arguments = (AnyRows.of(rows), vector(ranks, np.int64), sums)
        launch(FILE, "graininess", THREADS * len(ranks), *arguments, shared_bytes=BLOCK_BYTES)
        return self._fetch(sums)

    def _count(self, rows: Rows, bins: evidence.Bins, unit: float, crossed: bool) -> Floats:
        xp, (middles, widths, count, columns) = self.xp, bins
        sums = xp.zeros((len(columns) * (count + 1),) * (1 + crossed), np.uint64)
        own = Bins(xp.asarray(middles), xp.asarray(widths), count, xp.asarray(columns), len(columns))
        arguments = (AnyRows.of(rows), own, int(crossed), np.float64(unit), sums)
        launch(FILE, "count_bins", len(rows) * len(columns), *arguments)
        return np.asarray(self._fetch(sums) / unit)

"""Launchers for kernels/seeds.cu."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends import arrays, seeds
from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.launch import BLOCK_BYTES, THREADS, AnyRows, launch, vector


class Spacing(NamedTuple):
    scales: Array
    mismatches: Array
    stand_ins: Array
    no_level: int
    resolution: np.float32


class CupySeeds(seeds.Seeds):
    def __init__(self, xp: Any, rows: arrays.Rows, spacing: seeds.Spacing, k: int) -> None:
        super().__init__(xp, rows, spacing, k)
        self.weights = vector(self.weights, np.float64)
        self.on_device = Spacing(
            xp.asarray(spacing.scales),
            xp.asarray(spacing.mismatches),
            xp.asarray(spacing.stand_ins),
            spacing.no_level,
            spacing.resolution,
        )

    def costs_at(self, seeds: arrays.Rows, positions: Array) -> Array:
        costs = self.xp.empty((len(positions), len(self.rows)), np.float32)
        arguments = (self.on_device, vector(positions, np.int64), len(positions), costs)
        launch("seeds.cu", "costs_at", costs.size, AnyRows.of(self.rows), AnyRows.of(seeds), *arguments)
        return costs

    def draw(self, draws: Array) -> Array:
        positions, closest = self.xp.empty(len(draws), np.int64), self.closest if self.turn else None
        _in_one_block(
            "draw", self.weights, closest, len(self.rows), vector(draws, np.float64), len(draws), positions
        )
        return positions

    def lowest(self, keys: Array) -> Array:
        position = self.xp.empty(1, np.int64)
        _in_one_block("lowest", vector(keys, np.float64), self.closest, len(self.rows), position)
        return position

    def keep_best(self, candidates: Array) -> None:
        offers = (self.costs_at(self.rows, candidates), vector(candidates, np.int64), len(candidates))
        rows = (self.weights, self.closest, len(self.rows))
        _in_one_block("keep_best", *offers, *rows, seeds.TIE, self.picked[self.turn :])
        self.turn += 1


def _in_one_block(kernel: str, *arguments: Any) -> None:
    launch("seeds.cu", kernel, THREADS, *arguments, shared_bytes=BLOCK_BYTES)

"""The GPU timings, on Adult-shaped rows that are made on the device. scripts/check_gpu.py runs them.

Times are medians by the host's clock, after a run that compiles, and include launches and the last wait.
"""

import importlib.util
import json
import statistics
import sys
import time
from functools import partial
from unittest.mock import patch

import numpy as np

from gpuclust import AutoKPrototypes
from gpuclust.backends import contract
from gpuclust.backends.arrays import Groups
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.partitions import Partitions
from gpuclust.core.lloyd import refine
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.hashing import derive_seed, uniform
from gpuclust.table.fitting import fit_schema
from gpuclust.table.options import ColumnOptions

N_NUMERIC, LEVEL_COUNTS = 6, (9, 16, 7, 15, 6, 5, 2, 42)
KINDS = {
    "numeric": list(range(N_NUMERIC)),
    "categorical": list(range(N_NUMERIC, N_NUMERIC + len(LEVEL_COUNTS))),
}
PLANTED_CLUSTERS = 8
PASSES = 20
PLAIN_TILE_CELLS = 2**26  # with the contract's own small tiles, the baseline would time its launches


def median_seconds(xp, work, repeats=5):
    times = []
    for _ in range(1 + repeats):
        xp.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        work()
        xp.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def adult_shaped(xp, n_rows):
    """Float32 (n, 14): Gaussian numbers, then categories that take their cluster's mode 70% of the time."""
    positions, rng = xp.arange(n_rows), np.random.default_rng(0)

    def draw(purpose, column=0):
        return uniform(positions, derive_seed(0, purpose, column))

    cluster = (draw("cluster") * PLANTED_CLUSTERS).astype(np.int32)
    table = xp.empty((n_rows, N_NUMERIC + len(LEVEL_COUNTS)), np.float32)
    for column in KINDS["numeric"]:
        noise = xp.sqrt(-2 * xp.log(draw("radius", column))) * xp.cos(2 * np.pi * draw("angle", column))
        table[:, column] = xp.asarray(rng.normal(0, 3, PLANTED_CLUSTERS))[cluster] + noise
    for column, levels in zip(KINDS["categorical"], LEVEL_COUNTS, strict=True):
        modes = xp.asarray(rng.integers(levels, size=PLANTED_CLUSTERS))[cluster]
        table[:, column] = xp.where(
            draw("loyal", column) < 0.7, modes, xp.floor(draw("level", column) * levels)
        )
    return table


def time_pass(backend, n_rows, k=32):
    """A pass of the real Lloyd loop, with its update and read-back, against passes on the one-hot matrix."""
    xp = backend.xp
    fitted = fit_schema(adult_shaped(xp, n_rows), ColumnOptions(**KINDS), None)
    layout, table = fitted.layout, Partitions.of(backend, fitted.layout, fitted.rows)
    rows, columns = table.parts[0].rows, Columns(layout, backend)
    measure = Measure("frequency", columns, fitted.schema.numeric_weights, fitted.schema.categorical_weights)
    start = Statistics.of_rows(backend.download(rows[:k]), columns.host)
    costs = measure.costs(start.on(columns))

    loop = partial(refine, table, measure, start, PASSES - 1)
    seconds = median_seconds(xp, loop) / (loop().n_iter + 1)
    result = {
        "rows": n_rows,
        "k": k,
        "seconds": seconds,
        "nearest_kernel_seconds": median_seconds(xp, partial(backend.nearest, rows, costs)),
        "kernels_when_all_rows_move_seconds": median_seconds(
            xp, lambda: backend.assign(rows, costs, layout, Memo())
        ),
    }

    one_hot = xp.zeros((n_rows, layout.n_numeric + layout.n_levels), np.float32)
    one_hot[:, : layout.n_numeric] = rows.numbers
    for column in range(layout.n_categorical):
        one_hot[xp.arange(n_rows), layout.n_numeric + rows.codes[:, column].astype(np.int64)] = 1
    result["times_one_hot"] = median_seconds(xp, partial(one_hot_pass, xp, one_hot, one_hot[:k])) / seconds
    result["met"] = {"under 1 ms": seconds < 1e-3, "5x one-hot": result["times_one_hot"] >= 5}
    if importlib.util.find_spec("flash_kmeans"):
        result["times_flash_kmeans"] = flash_kmeans_seconds(xp, one_hot, k) / seconds
        result["met"]["2x flash-kmeans"] = result["times_flash_kmeans"] >= 2
    return result


def one_hot_pass(xp, points, centres):
    labels = ((centres * centres).sum(axis=1) - 2 * (points @ centres.T)).argmin(axis=1)
    members = (labels[:, None] == xp.arange(len(centres))).astype(np.float32)
    return members.T @ points / xp.maximum(members.sum(axis=0), 1)[:, None]


def flash_kmeans_seconds(xp, one_hot, k):
    """One of its passes, in the half precision and the power-of-two width that it is built for."""
    import torch
    from flash_kmeans import batch_kmeans_Euclid

    padded = xp.zeros((1, len(one_hot), 1 << (one_hot.shape[1] - 1).bit_length()), np.float16)
    padded[0, :, : one_hot.shape[1]] = one_hot
    loop = partial(batch_kmeans_Euclid, torch.from_dlpack(padded), n_clusters=k, max_iters=PASSES, tol=0.0)
    return median_seconds(xp, loop, repeats=3) / loop()[2]


def time_auto_k(backend, n_rows, target_seconds):
    table, model = adult_shaped(backend.xp, n_rows), AutoKPrototypes(backend="cupy", **KINDS)
    seconds = median_seconds(backend.xp, partial(model.fit, table), repeats=1)
    return {
        "rows": n_rows,
        "seconds": seconds,
        "k": model.n_clusters_,
        "planted_k": PLANTED_CLUSTERS,
        "met": {f"under {target_seconds} s": seconds < target_seconds},
    }


def time_block_sums(backend, n_rows, n_groups=8):
    xp = backend.xp
    points = xp.ascontiguousarray(adult_shaped(xp, n_rows)[:, :N_NUMERIC])
    starts = tuple(n_rows * group // n_groups for group in range(n_groups + 1))
    groups, wanted = Groups(points, xp.zeros(n_rows, np.float32), starts), np.ones((n_groups, n_groups), bool)
    ours, plain = (partial(side.kernel_sums, groups, groups, wanted) for side in (backend, Backend(xp)))
    with patch.object(contract, "TILE_CELLS", PLAIN_TILE_CELLS):
        np.testing.assert_allclose(ours().get(), plain().get(), rtol=1e-5, atol=1e-4)
        seconds, plain_seconds = median_seconds(xp, ours), median_seconds(xp, plain, repeats=1)
    rate, gain = n_rows**2 / seconds, plain_seconds / seconds
    return {
        "rows": n_rows,
        "pairs_a_second": rate,
        "times_tiled_cupy": gain,
        "met": {"1e12 pairs a second": rate >= 1e12, "20x tiled CuPy": gain >= 20},
    }


TIMINGS = {
    "pass": partial(time_pass, n_rows=10_000_000),
    "block sums": partial(time_block_sums, n_rows=2**17),
    "auto-k, 10 million rows": partial(time_auto_k, n_rows=10_000_000, target_seconds=1),
    "auto-k, 100 million rows": partial(time_auto_k, n_rows=100_000_000, target_seconds=10),
}


def main(name):
    """Print one timing as a line of JSON."""
    backend = CupyBackend()
    try:
        result = TIMINGS[name](backend)
    except backend.xp.cuda.memory.OutOfMemoryError:
        result = {"skipped": "the card has too little free memory"}
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1])

"""The GPU timings, on Adult-shaped rows that are made on the device. scripts/check_gpu.py runs them.

Times are medians by the host's clock, after a run that compiles, and include launches and the last wait.
"""

import importlib.util
import json
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np

from gpuclust import AutoKPrototypes, KPrototypes
from gpuclust.backends.arrays import Groups
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import GPU
from gpuclust.core.lloyd import refine
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.data import fit_rows
from gpuclust.errors import GpuclustWarning
from gpuclust.hashing import derive_seed, uniform
from gpuclust.limits import MAX_ENTROPY_ROWS
from gpuclust.table.options import ColumnOptions
from gpuclust.threads import thread_count

N_NUMERIC, LEVEL_COUNTS = 6, (9, 16, 7, 15, 6, 5, 2, 42)
KINDS = {
    "numeric": list(range(N_NUMERIC)),
    "categorical": list(range(N_NUMERIC, N_NUMERIC + len(LEVEL_COUNTS))),
}
PLANTED_CLUSTERS = 8
PASSES = 20
CROSSOVER_SECONDS = 3  # no larger table is tried once a fit on the CPU takes this long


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
    fitted = fit_rows(adult_shaped(xp, n_rows), ColumnOptions(**KINDS), None)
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
    """Sums over the rows are matrix products: CuPy would give each column of ``sum(axis=0)`` one block."""
    labels = ((centres * centres).sum(axis=1) - 2 * (points @ centres.T)).argmin(axis=1)
    members = (xp.arange(len(centres))[:, None] == labels).astype(np.float32)
    return members @ points / xp.maximum(members @ xp.ones((len(points), 1), np.float32), 1)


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
    np.testing.assert_allclose(ours().get(), plain().get(), rtol=1e-5, atol=1e-4)
    seconds, plain_seconds = median_seconds(xp, ours), median_seconds(xp, plain, repeats=1)
    rate, gain = n_rows**2 / seconds, plain_seconds / seconds
    return {
        "rows": n_rows,
        "pairs_a_second": rate,
        "times_tiled_cupy": gain,
        "met": {"1e12 pairs a second": rate >= 1e12, "20x tiled CuPy": gain >= 20},
    }


def time_start(backend, n_rows):
    """What a process pays once: importing CuPy, making a context and loading a fit's kernels."""
    code = f"""
import time, numpy, scripts.benchmarks.gpu as gpu
table = gpu.adult_shaped(numpy, {n_rows})
for backend in ("numpy", "cupy", "cupy"):
    start = time.perf_counter()
    gpu.AutoKPrototypes(backend=backend, **gpu.KINDS).fit(table)
    print(time.perf_counter() - start)"""
    runs = [
        subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)
    ]  # one compiles
    _, first, second = map(float, runs[-1].split())
    return {"rows": n_rows, "seconds": first - second, "assumed_seconds": GPU.start}


def time_crossover(backend, n_rows, estimator):
    """The fewest rows of a host table for which the GPU, with its assumed start, is done before the CPU."""
    fits = []
    for size in sorted({min(n_rows, 1000 * 4**step) for step in range(10)}):
        table, seconds = adult_shaped(backend.xp, size).get(), {}
        for name in ("numpy", "cupy"):
            model = estimator(backend=name, **KINDS)
            seconds[name] = median_seconds(backend.xp, partial(model.fit, table), repeats=1)
        fits.append({"rows": size, **seconds, "auto_takes_gpu": model._work(size).suits_a_gpu(table.size)})
        if seconds["numpy"] > CROSSOVER_SECONDS:
            break
    return {
        "rows": fits[-1]["rows"],
        "cpu_threads": thread_count(),
        "measured_rows": next((fit["rows"] for fit in fits if GPU.start + fit["cupy"] < fit["numpy"]), None),
        "estimated_rows": next((fit["rows"] for fit in fits if fit["auto_takes_gpu"]), None),
        "fits": fits,
    }


# name: function, rows
TIMINGS = {
    "pass": (time_pass, 10_000_000),
    "block sums": (time_block_sums, 2**17),
    "auto-k, 10 million rows": (partial(time_auto_k, target_seconds=1), 10_000_000),
    "auto-k, 100 million rows": (partial(time_auto_k, target_seconds=10), 100_000_000),
    "start": (time_start, 10_000),
    "crossover, default": (partial(time_crossover, estimator=AutoKPrototypes), 64_000_000),
    "crossover, k = 32": (partial(time_crossover, estimator=partial(KPrototypes, 32)), 64_000_000),
    "crossover, liang2012": (partial(time_crossover, estimator=AutoKPrototypes.liang2012), MAX_ENTROPY_ROWS),
}


def main(name, most_rows):
    """Print one timing as a line of JSON."""
    backend, (timing, n_rows) = CupyBackend(), TIMINGS[name]
    try:
        result = timing(backend, min(n_rows, most_rows))
    except backend.xp.cuda.memory.OutOfMemoryError:
        result = {"skipped": "the card has too little free memory"}
    print(json.dumps(result))


if __name__ == "__main__":
    warnings.simplefilter("ignore", GpuclustWarning)
    main(sys.argv[1], int(sys.argv[2]))

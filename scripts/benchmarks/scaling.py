"""A table larger than memory on the command line, and what Dask costs over a fit in memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from gpuclust import AutoKPrototypes
from gpuclust.threads import thread_count
from scripts.benchmarks.tables import adult_shaped

FILE_ROWS = 1_000_000
MOST_BYTES = 4e9


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="benchmark.py scaling", description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000, help="for the command line; 0 skips it")
    parser.add_argument("--dask-rows", type=int, default=5_000_000, help="for Dask; 0 skips it")
    parser.add_argument("--workers", type=int, default=thread_count(), help="processes of one thread each")
    parser.add_argument("--partitions", type=int, default=16)
    options = parser.parse_args(argv)
    print(f"Adult-shaped rows, the default method, {thread_count()} threads\n")
    met = not options.rows or command_line(options.rows)
    same = not options.dask_rows or dask_overhead(options.dask_rows, options.workers, options.partitions)
    return 0 if met and same else 1


def command_line(n_rows: int) -> bool:
    """Parquet in, Parquet out. Whether every row was labelled within the memory target."""
    with tempfile.TemporaryDirectory(prefix="gpuclust-benchmark-") as folder:
        parts, output = Path(folder, "parts"), Path(folder, "labelled.parquet")
        parts.mkdir()
        sizes = [min(FILE_ROWS, n_rows - start) for start in range(0, n_rows, FILE_ROWS)]
        # Not in this process, whose own peak a child starts from.
        with ProcessPoolExecutor(thread_count(), get_context("spawn")) as pool:
            list(pool.map(_write_part, [parts] * len(sizes), range(len(sizes)), sizes))
        _gpuclust("demo", "--json", "-q")  # compiles the kernels, if this is their first run
        seconds, (result, peak) = _timed(lambda: _gpuclust("cluster", parts, "-o", output, "--json", "-q"))
        met = pq.read_metadata(output).num_rows == sum(result["sizes"]) == n_rows and peak < MOST_BYTES
        input_bytes = sum(file.stat().st_size for file in parts.iterdir())
    print(
        "| Rows | Parquet in | k | Time, with reading and writing | Peak RSS | Target |\n" + "|---" * 6 + "|"
    )
    print(
        f"| {n_rows:,} | {input_bytes / 1e9:.2f} GB | {result['n_clusters']} | {seconds:.1f} s "
        f"| {peak / 1e9:.2f} GB | {MOST_BYTES / 1e9:g} GB{'' if met else ' **missed**'} |\n",
        flush=True,
    )
    return met


def dask_overhead(n_rows: int, n_workers: int, n_partitions: int) -> bool:
    """Fits with their labels, of a table that is already where it is worked on. Whether all agree."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster, wait

    sizes, seeds = np.diff(np.arange(n_partitions + 1) * n_rows // n_partitions).tolist(), range(n_partitions)
    table = pd.concat(map(adult_shaped, sizes, seeds), ignore_index=True)
    frame = dd.from_map(adult_shaped, sizes, seeds, meta=table.iloc[:0])
    times = {"In memory": _fit(table), "Dask, no client": _fit(frame.persist())}
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        Client(cluster),
    ):
        wait(held := frame.persist())
        times[f"Dask, {n_workers} worker processes"] = _fit(held)

    least, (_, expected) = times["In memory"]
    print(
        f"| {n_rows:,} rows, {n_partitions} partitions | Passes | Time | Overhead | Same labels |\n"
        + "|---" * 5
        + "|"
    )
    for name, (seconds, (passes, labels)) in times.items():
        overhead = f"{seconds - least:+.2f} s ({seconds / least:.2f}x)"
        same = "yes" if (labels == expected).all() else "**no**"
        print(f"| {name} | {passes} | {seconds:.2f} s | {overhead} | {same} |")
    return all((labels == expected).all() for _, (_, labels) in times.values())


def _fit(X: Any) -> tuple[float, Any]:
    """The quicker of two runs: the first one loads the kernels."""

    def work() -> tuple[int, Any]:
        model = AutoKPrototypes().fit(X)
        return model.n_iter_ + 1, np.asarray(model.labels_)

    return min(_timed(work), _timed(work), key=lambda timing: timing[0])


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def _write_part(folder: Path, number: int, n_rows: int) -> None:
    adult_shaped(n_rows, number).to_parquet(folder / f"part-{number}.parquet")


def _gpuclust(*arguments: Any) -> tuple[Any, int]:
    """What the command prints, and its peak resident memory in bytes."""
    command = [sys.executable, "-m", "gpuclust", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return json.loads(printed), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""Time gpuclust and its peers in one run, and print a Markdown table of ratios against their targets.

Our times include typing and encoding the DataFrame. The peers get ready arrays.
"""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_info

from gpuclust.errors import GpuclustWarning
from gpuclust.threads import thread_count
from scripts.benchmarks import (
    speed_columns,
    speed_features,
    speed_files,
    speed_fits,
    speed_likelihood,
    speed_numbers,
    speed_peers,
    speed_segments,
)
from scripts.benchmarks.timing import PROCESSORS, Line

GROUPS = {
    "columns": speed_columns.typing_and_encoding,
    "pass": speed_fits.one_pass,
    "fixed": speed_fits.fixed_k,
    "narrow": partial(speed_numbers.equal_passes, speed_numbers.NARROW, 2),
    "wide": partial(speed_numbers.equal_passes, speed_numbers.WIDE, 1.5),
    "own-rules": speed_numbers.own_rules,
    "no-fma": speed_numbers.without_fma,
    "likelihood": speed_likelihood.against_a_mixture,
    "k-prototypes": speed_fits.k_prototypes_peers,
    "auto": speed_fits.auto_k,
    "published": speed_fits.published,
    "shapes": speed_fits.shapes,
    "methods": speed_features.methods,
    "after": speed_features.after_a_fit,
    "segments-small": partial(speed_segments.segments, rows=2000),
    "segments-large": partial(speed_segments.segments, rows=1_000_000),
    "refit-small": partial(speed_segments.refitting, rows=2000),
    "refit-large": partial(speed_segments.refitting, rows=1_000_000),
    "files": speed_features.files,
    "csv": speed_files.reading_csv,
    "workbook": speed_files.writing_workbooks,
    "start-up": speed_files.start_up,
    "commands": speed_features.command_line,
}


def _blas_kernels() -> set[str]:
    return {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}


def _blas_for_faiss() -> dict[str, str]:
    """Faiss brings an old OpenBLAS, which knows no new processor. Give it the kernels that NumPy chose."""
    kernels = _blas_kernels()
    # KMeans notes the thread pools at its first fit. With faiss's among them, it runs several times slower.
    speed_peers.k_means(np.eye(2), 1)
    import_module("faiss")
    return {"OPENBLAS_CORETYPE": min(kernels)} if kernels and _blas_kernels() != kernels else {}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="benchmark.py speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--data-dir", help="the folder of UCI files; else GPUCLUST_DATA, else a download")
    parser.add_argument("--shrink", type=int, default=1, help="divide the numbers of rows, for a quick look")
    parser.add_argument("--avx2", action="store_true", help="keep every side from using AVX-512")
    options = parser.parse_args(argv)
    wanted = PROCESSORS["avx2"] if options.avx2 else _blas_for_faiss()
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)
    warnings.simplefilter("ignore", GpuclustWarning)
    print(f"{thread_count()} threads; BLAS kernels: {', '.join(sorted(_blas_kernels()))}\n\n{Line.HEADER}")
    setup, missed = speed_fits.Setup(options.data_dir, options.shrink), 0
    for group in options.only:
        for line in GROUPS[group](setup):
            print(line, flush=True)
            missed += not line.met
    print(f"\n{missed} missed")
    return 1 if missed else 0

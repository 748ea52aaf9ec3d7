"""The kernels stay in bounds and do not race, and the checks that say so can fail."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gpuclust.backends.cupy import launch
from gpuclust.backends.cupy.backend import CupyBackend
from tests.backends.cupy.exercises import NAMES, results_of
from tests.simulator import driver
from tests.simulator.fibers import on_fibers, sanitizer_environment

OVERRUN, RACE = ("address", "heap-buffer-overflow"), ("thread", "data race")


def run_under(sanitizer, *arguments):
    if reason := driver.install():
        pytest.skip(reason)
    # ThreadSanitizer needs the address space laid out its way, which wide randomisation can prevent.
    fixed_addresses = ["setarch", "-R"] if subprocess.run(["setarch", "-R", "true"]).returncode == 0 else []
    return subprocess.run(
        [*fixed_addresses, sys.executable, "-m", "tests.backends.cupy.exercises", "--fibers", *arguments],
        cwd=Path(__file__).parents[3],
        env=sanitizer_environment(sanitizer),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_the_kernels_are_clean(sanitizer):
    run = run_under(sanitizer)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (OVERRUN, "labels[row] = label;", "labels[row + 1] = label;"),
        (OVERRUN, "cell < prototypes.n_lines * line_floats", "cell <= prototypes.n_lines * line_floats"),
        (RACE, "__syncthreads();  // the last stage has been read", ""),
        (RACE, "__syncthreads();  // every row is in", ""),
        (RACE, "atomicAdd(line.cells + cell, total)", "line.cells[cell] += total"),
    ],
    ids=["past-the-labels", "past-shared-memory", "early-stage", "early-flush", "plain-add-across-blocks"],
)
def test_a_sanitizer_finds_a_planted_bug(check, right, wrong):
    sanitizer, report = check
    run = run_under(sanitizer, "rows", "--bug", right, wrong)
    assert run.returncode != 0
    assert report in run.stderr


def results_with(name, seed=0, right="", wrong=""):
    source = launch.source
    with on_fibers(seed=seed), pytest.MonkeyPatch.context() as patch:
        patch.setattr(launch, "source", lambda file: source(file).replace(right, wrong))
        return results_of(CupyBackend(), [name])


def identical(first, second):
    return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_threads_changes_no_bit(name):
    first = results_with(name)
    assert all(identical(first, results_with(name, seed)) for seed in (1, 2, 3))


def test_a_missing_barrier_makes_the_order_matter():
    bug = ("__syncthreads();  // the words are zero", "")
    assert not identical(results_with("rows", 0, *bug), results_with("rows", 1, *bug))


def test_shared_memory_does_not_start_as_zeros():
    assert not identical(results_with("rows"), results_with("rows", 0, "words[word] = 0", ""))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("rows", "__syncthreads();  // every row is in", "if (threadIdx.x) __syncthreads();"),
        ("pairs", "sum.add_across_warp();", "if (lane) sum.add_across_warp();"),
    ],
    ids=["barrier", "shuffle"],
)
def test_a_thread_that_misses_a_meeting_is_an_error(name, right, wrong):
    with pytest.raises(RuntimeError, match="divergent"):
        results_with(name, 0, right, wrong)

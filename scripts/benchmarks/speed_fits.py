"""Speed cases for fitting. Each yields lines of the table; `rows` shrinks sizes for a quick run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from gpuclust import AutoKPrototypes, KPrototypes, datasets
from gpuclust.backends.contract import Memo
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.data import fit_rows
from gpuclust.table.options import ColumnOptions
from scripts.benchmarks import speed_peers as peers
from scripts.benchmarks.tables import ADULT_LEVELS, adult_shaped, overlapping_groups
from scripts.benchmarks.timing import Line, Timing, timed

K_MEANS = "scikit-learn KMeans"
PASSES = 20


@dataclass
class Setup:
    data_dir: str | None
    shrink: int = 1

    def rows(self, n: int) -> int:
        return max(min(n, 2000), n // self.shrink)

    @cached_property
    def adult(self) -> pd.DataFrame:
        table = datasets.fetch_uci("adult", self.data_dir)[0]
        return table.head(self.rows(len(table)))


def like_k_means(k: int, **arguments: object) -> KPrototypes:
    return KPrototypes(k, scale="zscore", gamma=1, n_init=1, **arguments)


def one_pass(setup: Setup) -> Iterator[Line]:
    table, k = adult_shaped(setup.rows(1_000_000)), 32
    schema, layout, rows, _ = fit_rows(table, ColumnOptions(scale="zscore"))
    backend, columns = cpu_backend(), Columns(layout)
    measure = Measure("frequency", columns, schema.numeric_weights, schema.categorical_weights)
    start = Statistics.of_rows(rows[:k], columns)

    def run(passes: int) -> None:
        prototypes, memo = start, Memo()
        for _ in range(passes):
            tally = backend.assign(rows, measure.costs(prototypes), layout, memo).tally
            prototypes = Statistics.of_tally(tally, columns)

    matrix, work = peers.one_hot(table), f"{len(table):,} rows, k = {k}"
    short, long = (
        timed(partial(peers.k_means, matrix, k, init=matrix[:k], max_iter=n, tol=0)) for n in (1, 21)
    )
    theirs = Timing((long.seconds - short.seconds) / (long.result.n_iter_ - 1))
    ours = Timing(timed(partial(run, PASSES)).seconds / PASSES)
    yield Line(f"One pass, {work}", ours, K_MEANS, theirs, 5, note=f"the mean of {PASSES} from the same rows")
    yield Line(
        "The first of those passes", timed(partial(run, 1)), K_MEANS, theirs, note="it tallies every row"
    )


def same_passes(table: pd.DataFrame, matrix: object, k: int, work: str, least_ratio: float) -> Line:
    """Time from the same rows and for the same passes; cost after each converges from its own seeding."""
    ours = timed(lambda: like_k_means(k, init=table.head(k), max_iter=PASSES).fit(table))
    start = matrix[:k] if isinstance(matrix, np.ndarray) else matrix[:k].toarray()
    theirs = timed(lambda: peers.k_means(matrix, k, init=start, max_iter=ours.result.n_iter_, tol=0))
    return Line(f"{work}, k = {k}, {ours.result.n_iter_} passes", ours, K_MEANS, theirs, least_ratio)


def converged(table: pd.DataFrame, matrix: object, k: int, work: str, least_ratio: float) -> Line:
    ours, theirs = timed(lambda: like_k_means(k).fit(table)), timed(lambda: peers.k_means(matrix, k))
    excess = ours.result.inertia_ / peers.k_means_cost(theirs.result, matrix) - 1
    comparable = not table.select_dtypes("number").isna().any(axis=None)  # the peer pays for filled cells
    note = f"cost {excess:+.2%}" if comparable else ""
    return Line(f"{work}, k = {k}, converged", ours, K_MEANS, theirs, least_ratio, None, note, excess < 0.01)


def fixed_k(setup: Setup) -> Iterator[Line]:
    for n in map(setup.rows, (50_000, 1_000_000)):
        table = adult_shaped(n, seed=1)
        matrix = peers.one_hot(table)
        for k in (7, 20, 64):
            yield same_passes(table, matrix, k, f"{n:,} rows", 4)
            yield converged(table, matrix, k, f"{n:,} rows", 4)


def shapes(setup: Setup) -> Iterator[Line]:
    n = setup.rows(100_000)
    cases: list[tuple[str, Callable[[], pd.DataFrame], int]] = [
        ("200 rows", lambda: adult_shaped(200), 4),
        ("2,000 rows", lambda: adult_shaped(2000), 8),
        (f"{n:,} rows of 500 numeric columns", lambda: overlapping_groups(n, 500, ()), 16),
        (f"{n:,} rows of 200 categorical columns", lambda: overlapping_groups(n, 0, (3, 5, 8, 4) * 50), 16),
        (f"{n:,} rows with 10,000 levels", lambda: overlapping_groups(n, 6, (*ADULT_LEVELS, 10_000)), 16),
        (f"{n:,} rows", lambda: adult_shaped(n), 2),
        (f"{n:,} rows", lambda: adult_shaped(n), n // 100),
        (f"{n:,} rows of strings", lambda: adult_shaped(n, strings=True), 16),
        (f"{n:,} rows of Python objects", lambda: _as_objects(adult_shaped(n)), 16),
        (f"{n:,} rows, 20% missing", lambda: overlapping_groups(n, 6, ADULT_LEVELS, missing=0.2), 16),
    ]
    for work, make, k in cases:
        table = make()
        yield converged(table, peers.one_hot(table), k, work, 1)


def _as_objects(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def k_prototypes_peers(setup: Setup) -> Iterator[Line]:
    table = setup.adult
    numbers, codes = peers.numbers_and_codes(table)
    ours, work = timed(lambda: KPrototypes(8, n_init=1).fit(table)), "Adult, k = 8"
    yield Line(
        work, ours, "kmodes", timed(lambda: peers.kmodes_prototypes(numbers, codes, 8), warm=False), 1000
    )
    faster = timed(partial(peers.faster_prototypes, peers.side_by_side(numbers, codes), numbers.shape[1], 8))
    yield Line(work, ours, "FasterKModes", faster, 10)


def auto_k(setup: Setup) -> Iterator[Line]:
    ours, matrix = timed(lambda: AutoKPrototypes().fit(setup.adult)), peers.one_hot(setup.adult)
    theirs = timed(lambda: peers.silhouette_sweep(matrix), warm=False)
    yield Line("Default auto-k, Adult", ours, "scikit-learn, k = 2..30", theirs, 30)
    for n in (200, 5_000):
        table = adult_shaped(n)
        ours = timed(partial(AutoKPrototypes().fit, table))
        theirs = timed(partial(peers.silhouette_sweep, peers.one_hot(table)), warm=False)
        yield Line(f"Default auto-k, {n:,} rows", ours, "scikit-learn, k = 2..30", theirs, 1)

    table = adult_shaped(setup.rows(1_000_000), seed=2)
    million = timed(partial(AutoKPrototypes().fit, table))
    theirs = timed(partial(peers.k_means, peers.one_hot(table), 30))
    memory = million.peak_bytes / (32 * len(table))
    note = f"memory {memory:.1f}x the encoded table (at most 3x)"
    yield Line(
        f"Default auto-k, {len(table):,} rows",
        million,
        f"{K_MEANS}, k = 30",
        theirs,
        1,
        None,
        note,
        memory <= 3,
    )
    table = adult_shaped(setup.rows(10_000_000), seed=2)
    ours = timed(partial(AutoKPrototypes().fit, table))
    memory, growth = ours.peak_bytes / (32 * len(table)), ours.seconds / million.seconds
    note = f"memory {memory:.1f}x (at most 3x); {growth:.1f}x the time for 10x the rows (at most 12x)"
    yield Line(
        f"Default auto-k, {len(table):,} rows", ours, note=note, note_holds=memory <= 3 and growth <= 12
    )


def published(setup: Setup) -> Iterator[Line]:
    table = setup.adult
    ours = timed(lambda: AutoKPrototypes.liang2012().fit(table), warm=False)
    k_max, numeric = int(ours.result.path_.index.max()), table.select_dtypes("number")
    points = ((numeric - numeric.min()) / (numeric.max() - numeric.min())).to_numpy(np.float32)
    once = [
        timed(partial(peers.tiled_block_sums, points, ours.result.at(k).predict(table), k, 0.05), warm=False)
        for k in (k_max, k_max // 2, 3)
    ]
    theirs = Timing(np.mean([timing.seconds for timing in once]) * (k_max - 2))
    note = f"the peer is timed at three k, and counted for all {k_max - 2}"
    yield Line(
        f"Published method, Adult, k_max = {k_max}", ours, "tiled NumPy block sums", theirs, 64, note=note
    )

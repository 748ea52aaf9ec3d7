"""Speed cases for each measure, start and criterion, for what follows a fit, and for the command line."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics as their_metrics

from gpuclust import AutoKPrototypes, KModes, KPrototypes, datasets, load, metrics, read_table
from gpuclust.core.choosing.criteria import CRITERIA
from gpuclust.files.writing import write_table
from gpuclust.report.html import write_report
from scripts.benchmarks import speed_peers as peers
from scripts.benchmarks.speed_fits import K_MEANS, Setup, like_k_means
from scripts.benchmarks.tables import adult_shaped
from scripts.benchmarks.timing import Line, run_python, timed


def methods(setup: Setup) -> Iterator[Line]:
    table = adult_shaped(setup.rows(50_000), seed=3)
    categories, (numbers, codes) = table.select_dtypes("category"), peers.numbers_and_codes(table)
    work = f"{len(table):,} rows, k = 8"
    mixed = timed(partial(peers.faster_prototypes, peers.side_by_side(numbers, codes), numbers.shape[1], 8))
    modes = timed(partial(peers.faster_modes, np.ascontiguousarray(codes, np.uint8), 8))
    for name in ("liang", "huang"):
        ours = timed(partial(KPrototypes(8, dissimilarity=name, n_init=1).fit, table))
        yield Line(f'"{name}", {work}', ours, "FasterKModes", mixed, 1)
    for name in ("matching", "grd", "ng", "cao"):
        ours = timed(partial(KModes(8, dissimilarity=name, n_init=1).fit, categories))
        yield Line(f'"{name}", {work}', ours, "FasterKModes", modes, 1)
    for name in ("random", "huang", "cao"):
        ours = timed(partial(KModes(8, init=name, n_init=1).fit, categories))
        yield Line(f'init="{name}", {work}', ours, "FasterKModes", modes, 1)
    sweep = timed(partial(peers.silhouette_sweep, peers.one_hot(table)), warm=False)
    for name in CRITERIA:
        ours = timed(partial(AutoKPrototypes(criterion=name).fit, table))
        yield Line(f'criterion="{name}", {len(table):,} rows', ours, "scikit-learn, k = 2..30", sweep, 1)


def after_a_fit(setup: Setup) -> Iterator[Line]:
    table = adult_shaped(setup.rows(1_000_000), seed=4)
    matrix, work = peers.one_hot(table), f"{len(table):,} rows, k = 16"
    model, k_means = like_k_means(16).fit(table), peers.k_means(matrix, 16, max_iter=5)
    for name in ("predict", "transform"):
        ours, theirs = (
            timed(partial(getattr(model, name), table)),
            timed(partial(getattr(k_means, name), matrix)),
        )
        yield Line(f"`{name}`, {work}", ours, K_MEANS, theirs, 1)
    yield Line("`predict`, one row", timed(partial(model.predict, table.head(1))))
    labels = model.labels_
    means = timed(lambda: pd.get_dummies(table).groupby(labels).mean())
    yield Line(f"`profile`, {work}", timed(partial(model.profile, table)), "pandas group means", means, 1)
    theirs = timed(partial(their_metrics.calinski_harabasz_score, matrix, labels))
    ours = timed(partial(metrics.category_utility, table, labels))
    yield Line(f"`category_utility`, {work}", ours, "scikit-learn Calinski-Harabasz", theirs, 1)

    n = setup.rows(20_000)
    table, matrix, labels = table.head(n), matrix[:n], labels[:n]
    theirs = timed(partial(their_metrics.silhouette_score, matrix, labels))
    yield Line(
        f"`silhouette`, {n:,} rows",
        timed(partial(metrics.silhouette, table, labels)),
        "scikit-learn",
        theirs,
        1,
    )
    points = np.ascontiguousarray(matrix[:, :6] / np.ptp(matrix[:, :6], axis=0))
    theirs = timed(partial(peers.tiled_block_sums, points, labels, 16, 0.05))
    yield Line(f"`sbae`, {n:,} rows", timed(partial(metrics.sbae, table, labels)), "tiled NumPy", theirs, 1)
    points = points[:3000].astype(float)
    ours = timed(partial(metrics.kernel_matrix, points))
    theirs = timed(partial(their_metrics.pairwise.rbf_kernel, points, gamma=200))
    yield Line(f"`kernel_matrix`, {len(points):,} rows", ours, "scikit-learn", theirs, 1)


def files(setup: Setup) -> Iterator[Line]:
    table = adult_shaped(setup.rows(1_000_000), seed=5, strings=True).round(3)
    with TemporaryDirectory() as name:
        folder, work = Path(name), f"{len(table):,} rows"
        for suffix, write, read in (
            ("csv", pd.DataFrame.to_csv, partial(pd.read_csv, engine="pyarrow")),
            ("parquet", pd.DataFrame.to_parquet, pd.read_parquet),
        ):
            path, level = (
                folder / f"table.{suffix}",
                1 if suffix == "csv" else None,
            )  # Parquet is pyarrow in both
            written = timed(partial(write, table, path, index=False), warm=False)
            ours = timed(partial(read_table, path))
            yield Line(f"Reading {suffix}, {work}", ours, "pandas", timed(partial(read, path)), level)
            ours = timed(partial(write_table, folder / f"out.{suffix}", [ours.result]))
            yield Line(f"Writing {suffix}, {work}", ours, "pandas", written, level)
        model = AutoKPrototypes().fit(table)
        profile = model.profile(table)
        yield Line(
            f"HTML report, {work}", timed(partial(write_report, folder / "r.html", model, profile, table))
        )
        yield Line("`save`, then `load`", timed(lambda: (model.save(folder / "m"), load(folder / "m"))))


def command_line(setup: Setup) -> Iterator[Line]:
    def command(*arguments: object):
        return timed(partial(run_python, "-m", "gpuclust", *arguments), warm=False, least_runs=3)

    with TemporaryDirectory() as name:
        small, large, out, model = (
            Path(name, file) for file in ("small.csv", "large.csv", "out.csv", "model")
        )
        datasets.make_customers(2000)[0].to_csv(small, index=False)
        yield Line("`gpuclust --help`", command("--help"), most_seconds=0.3)
        cold = partial(run_python, "-m", "gpuclust", "cluster", small, NUMBA_CACHE_DIR=f"{name}/cache")
        first = timed(cold, warm=False)
        said = "Compiling" in first.result.stderr
        note = "says that it is compiling" if said else "does not say that it is compiling"
        yield Line("`gpuclust cluster`, first run", first, most_seconds=15, note=note, note_holds=said)
        command("cluster", small, "--model", model)
        yield Line("`gpuclust cluster`, 2,000 rows", command("cluster", small, "-o", out), most_seconds=2)
        yield Line(
            "The same with `--report`", command("cluster", small, "-o", out, "--report", f"{name}/r.html")
        )
        yield Line(
            "`gpuclust predict`, 2,000 rows", command("predict", model, small, "-o", out), most_seconds=2
        )
        yield Line("`gpuclust inspect`, 2,000 rows", command("inspect", small), most_seconds=2)
        n = setup.rows(1_000_000)
        adult_shaped(n, seed=6).round(3).to_csv(large, index=False)
        theirs = timed(partial(run_python, "-c", peers.SCRIPT, large, out), warm=False)
        ours, peer = command("cluster", large, "-o", out), "a pandas and KMeans script, given k"
        yield Line(f"`gpuclust cluster`, CSV of {n:,} rows", ours, peer, theirs, 1)

"""Speed cases for reading CSV, writing workbooks, and a command on a small file."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gpuclust import datasets, read_table
from gpuclust.files.writing import write_table
from scripts.benchmarks import speed_peers as peers
from scripts.benchmarks.speed_fits import Setup
from scripts.benchmarks.tables import adult_shaped
from scripts.benchmarks.timing import Line, run_python, timed


def reading_csv(setup: Setup) -> Iterator[Line]:
    n = setup.rows(1_000_000)
    mixed = adult_shaped(n // 10, seed=5, strings=True).round(3)
    floats = pd.DataFrame(np.random.default_rng(0).normal(size=(n // 10, 8))).round(4).add_prefix("x")
    with TemporaryDirectory() as name:
        path = Path(name, "table.csv")
        for work, table, quoting, copies in (
            ("numbers and words", mixed, csv.QUOTE_MINIMAL, 10),
            ("all text in quotes", mixed, csv.QUOTE_NONNUMERIC, 10),
            ("numbers", floats, csv.QUOTE_MINIMAL, 10),
            ("numbers and words", mixed[:2000], csv.QUOTE_MINIMAL, 1),
        ):
            header, _, rows = table.to_csv(index=False, quoting=quoting).partition("\n")
            path.write_text(f"{header}\n{rows * copies}")  # writing each row anew would take most of the time
            ours, theirs = (
                timed(partial(read_table, path)),
                timed(partial(pd.read_csv, path, engine="pyarrow")),
            )
            yield Line(
                f"Reading CSV, {work}, {len(ours.result):,} rows", ours, "pandas with pyarrow", theirs, 1
            )


def writing_workbooks(setup: Setup) -> Iterator[Line]:
    with TemporaryDirectory() as name:
        source, book = Path(name, "table.csv"), Path(name, "table.xlsx")
        for n in (2000, setup.rows(50_000)):
            typed = datasets.make_customers(n)[0]
            typed.to_csv(source, index=False)
            ours = timed(partial(write_table, book, [read_table(source)]), warm=False)
            theirs = timed(partial(typed.to_excel, book, index=False, engine="xlsxwriter"), warm=False)
            yield Line(
                f"A CSV file's text as a typed workbook, {n:,} rows",
                ours,
                "pandas, from typed columns",
                theirs,
                1,
            )


def start_up(setup: Setup) -> Iterator[Line]:
    with TemporaryDirectory() as name:
        source, out = Path(name, "table.csv"), Path(name, "out.csv")
        # Both sides get bytecode, as installed packages have it, even where a checkout may not write any.
        python = partial(run_python, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=f"{name}/bytecode")
        adult_shaped(2000, seed=6).round(3).to_csv(source, index=False)
        theirs = timed(partial(python, "-c", peers.SCRIPT, source, out), least_runs=3)
        for flags in ((), ("--k", "8")):
            ours = timed(
                partial(python, "-m", "gpuclust", "cluster", source, "-o", out, *flags), least_runs=3
            )
            work = f"`{' '.join(['gpuclust cluster', *flags])}`, 2,000 rows"
            yield Line(work, ours, "a pandas and KMeans script, given k", theirs, 1.5)

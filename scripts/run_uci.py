"""Rerun the experiments of Liang et al. (2012) and of KBGRD (2017). docs/reproduction.md has the results.

Runs are stored as they finish, and the tables are built from all that is stored, so a study can be run
in parts. The output folder gets runs.csv, curves.csv, tables.md and cum-against-k.png.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from gpuclust.errors import BackendError, InputError  # noqa: E402
from scripts.reproduction.plots import plot_curves  # noqa: E402
from scripts.reproduction.runs import batches, stored  # noqa: E402
from scripts.reproduction.studies import GENERATED, STUDIES, Data  # noqa: E402
from scripts.reproduction.tables import markdown_tables, with_tables  # noqa: E402

ADULT_RUNS = 3  # of the proposed algorithm, whose exact entropy visits every pair of the 48,842 rows
QUICK_RUNS = 2
QUICK_UCI = ("wine", "voting", "chess")
PLOT = "cum-against-k.png"


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    for option, what in (("paper", "studies"), ("data", "data sets"), ("method", "methods")):
        names = list(dict.fromkeys(getattr(batch, option) for batch in batches()))
        add(f"--{option}", nargs="+", choices=names, metavar="NAME", help=f"{what}: {', '.join(names)}")
    usual_runs = ", ".join(f"{paper} {study.runs}" for paper, study in STUDIES.items())
    add("--runs", type=int, help=f"runs a method (default: {usual_runs}; proposed on adult {ADULT_RUNS})")
    add("--seed", type=int, default=0, help="seed of the first run; the others count up from it")
    add("--backend", choices=["auto", "numpy", "cupy"], default="auto")
    add("--data-dir", default=os.environ.get("GPUCLUST_DATA"), help="the UCI files (default: download them)")
    add("--out", type=Path, help="output folder (default: results/uci, or results/quick)")
    add("--quick", action="store_true", help="two runs on a few small data sets; downloads nothing")
    add("--resume", action="store_true", help="skip what is already stored for these seeds")
    add("--tables-only", action="store_true", help="run nothing; rebuild the tables from the stored runs")
    add("--update-docs", action="store_true", help="also refresh the tables in docs/reproduction.md")
    options = parser.parse_args(arguments)
    if options.seed < 0 or (options.runs is not None and options.runs < 1):
        parser.error("--runs must be at least 1, and --seed at least 0")
    if options.quick:
        options.paper = options.paper or ["liang", "kbgrd"]
        options.data = options.data or [*GENERATED, *(QUICK_UCI if options.data_dir else ())]
        options.runs = options.runs or QUICK_RUNS
    options.out = options.out or ROOT / "results" / ("quick" if options.quick else "uci")
    return options


def run(options):
    chosen = batches(options.paper, options.data, options.method)
    if not chosen:
        raise InputError("no study has that combination of --paper, --data and --method")
    # All loaded first, so that a missing file stops the script now and not in an hour.
    data = {name: Data.load(name, options.data_dir) for name in dict.fromkeys(batch.data for batch in chosen)}
    for batch in chosen:
        slow = (batch.data, batch.method) == ("adult", "proposed")
        count = options.runs or (ADULT_RUNS if slow else STUDIES[batch.paper].runs)
        seeds = range(options.seed, options.seed + count)
        if not (options.resume and batch.is_stored(options.out, seeds, options.backend)):
            print(f"{batch.paper}: {batch.method} on {batch.data}, {count} runs", file=sys.stderr)
            batch.run(data[batch.data], seeds, options.backend, options.out)


def summarise(folder):
    runs, curves = stored(folder, "runs"), stored(folder, "curves")
    if runs.empty:
        raise InputError(f"{folder} holds no stored runs")
    runs.to_csv(folder / "runs.csv", index=False)
    curves.to_csv(folder / "curves.csv", index=False)
    if not (proposed := curves[curves["method"] == "proposed"]).empty:
        plot_curves(proposed, folder / PLOT)
    tables = markdown_tables(runs)
    sections = [f"## {name}\n\n{table}" for name, table in tables.items()]
    legend = "The paper's figure is in *italics*, then our mean ± standard deviation.\n"
    (folder / "tables.md").write_text("\n".join([legend, *sections]), encoding="utf-8")
    return tables


def update_docs(folder, tables):
    if absent := [batch for batch in batches() if not batch.path(folder).exists()]:
        raise InputError(f"the docs show every study, but {absent[0].path(folder)} is not there yet")
    page = ROOT / "docs" / "reproduction.md"
    page.write_text(with_tables(page.read_text(encoding="utf-8"), tables), encoding="utf-8")
    shutil.copyfile(folder / PLOT, ROOT / "docs" / "images" / PLOT)


def main(arguments=None):
    options = parse(arguments)
    try:
        if not options.tables_only:
            run(options)
        tables = summarise(options.out)
        print(options.out / "tables.md")
        if options.update_docs:
            update_docs(options.out, tables)
    except (InputError, BackendError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

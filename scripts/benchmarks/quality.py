"""How often the default method and its peers find the right clusters: ``benchmark.py quality``."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import gpuclust
from gpuclust.datasets import UCI_SETS
from scripts.benchmarks import quality_real, quality_tables
from scripts.benchmarks.quality_peers import PEERS
from scripts.benchmarks.quality_tables import Case

FIRST_UNSEEN_SEED = 10_000  # the method's settings were chosen on seeds below 1,000
GENERATED = {
    "planted": {"planted": quality_tables.planted},
    "harder": quality_tables.HARDER,
    "special": quality_tables.SPECIAL,
    "structureless": quality_tables.STRUCTURELESS,
    "rare": quality_tables.RARE,
    "many": quality_tables.MANY,
}
IN_FOLDERS = ("classic", "real")
REAL = (*IN_FOLDERS, "uci", "other")
SEEDS = {"planted": 200, "harder": 40, "special": 40, "structureless": 200, "rare": 5, "many": 10}
MOST_PEER_ROWS = 8000  # two peers store all pairs of rows
SAME_ARI = 0.9
PEER_SEEDS = {"planted": 30, "harder": 3}  # StepMix takes many seconds a table


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    runs = []
    for suite in options.suites:
        jobs = list(_jobs(suite, options))
        for family, case, peers in track(jobs, suite, console=Console(stderr=True), transient=True):
            table, truth = _load(suite, family, case, options.data_dir)
            about = {"suite": suite, "family": family, "case": case, "true_k": len(np.unique(truth))}
            runs.append(about | _run("gpuclust", table, truth, steadiness=suite == "real"))
            runs += [about | _run(peer, table, truth) for peer in peers if len(table) <= MOST_PEER_ROWS]
    results = pd.DataFrame(runs)
    if options.csv:
        results.to_csv(options.csv, index=False)
    print(summary(results).to_string(float_format="{:.3f}".format, na_rep=""))
    return 0


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """A line for each family and method, and one for gpuclust on just the tables that peers ran on."""
    keys = ["family", "case"]
    shared = results.merge(results.loc[results["method"] != "gpuclust", keys].drop_duplicates())
    partly = shared["family"].map(results.groupby("family")["case"].nunique()) > shared["family"].map(
        shared.groupby("family")["case"].nunique()
    )
    beside_peers = shared[partly & (shared["method"] == "gpuclust")].assign(method="gpuclust, peers' tables")
    scored = pd.concat([results, beside_peers], ignore_index=True)
    verdicts = pd.get_dummies(scored["verdict"]).where(scored["verdict"].notna(), axis=0).astype(float)
    scored = scored.assign(right_k=scored["k"] == scored["true_k"]).join(verdicts)
    scored["k_within_5%"] = (scored["k"] / scored["true_k"] - 1).abs() <= 0.05
    groups = scored.groupby(["family", "method"])
    figures = ["right_k", "k_within_5%", "ari", "ami", "smallest_found", *verdicts]
    lines = groups[[*figures, *scored.filter(like="same_")]].mean()
    lines.insert(0, "tables", groups.size())
    return lines.loc[results["family"].unique()]


def _jobs(suite: str, options: argparse.Namespace) -> Iterator[tuple[str, int | str, list[str]]]:
    """Each table's family, its seed or name, and the peers that run on it."""
    if suite in IN_FOLDERS:  # settings were chosen on every other set, from the first
        for index, name in enumerate(quality_real.folder_sets(suite, options.data_dir)):
            yield f"{suite}, {('first', 'second')[index % 2]} half", name, options.peers
        return
    if suite in REAL:
        names = UCI_SETS if suite == "uci" else quality_real.OTHER_SETS
        yield from ((suite, name, options.peers) for name in names)
        return
    for family in GENERATED[suite]:
        for index in range(options.seeds or SEEDS[suite]):
            # Two peers cannot answer k = 1 and none looks past k = 25, so they skip the other suites.
            compared = suite in PEER_SEEDS and index < (options.peer_seeds or PEER_SEEDS[suite])
            yield family, options.first_seed + index, options.peers if compared else []


def _load(suite: str, family: str, case: int | str, data_dir: str | None) -> Case:
    if suite in IN_FOLDERS:
        return quality_real.folder_set(suite, case, data_dir)
    if suite in REAL:
        return quality_real.uci_set(case, data_dir) if suite == "uci" else quality_real.other_set(case)
    return GENERATED[suite][family](case)


def _run(method: str, table: pd.DataFrame, truth: np.ndarray, steadiness: bool = False) -> dict[str, object]:
    if method == "gpuclust":
        model = gpuclust.AutoKPrototypes().fit(table)
        labels, verdict = model.labels_, model.verdict_
    else:
        labels, verdict = PEERS[method](table), None
    classes, sizes = np.unique(truth, return_counts=True)
    smallest = truth == classes[sizes.argmin()]
    match = labels == pd.Series(labels[smallest]).mode()[0]
    return {
        "method": method,
        "k": len(np.unique(labels[labels >= 0])),
        "ari": adjusted_rand_score(truth, labels),
        "ami": adjusted_mutual_info_score(truth, labels) if len(table) <= quality_real.MAX_ROWS else np.nan,
        "smallest_found": (smallest & match).sum() >= 0.9 * (smallest | match).sum(),
        "verdict": verdict,
    } | (_steadiness(table, labels) if steadiness else {})


def _steadiness(table: pd.DataFrame, labels: np.ndarray) -> dict[str, float]:
    """For each change that should not matter, 1 if it gives the same k and nearly the same clusters."""
    order = np.random.default_rng(1).permutation(len(table))
    changes = {
        "same_shuffled": (order, 0),
        "same_twice": (np.tile(np.arange(len(table)), 2), 0),
        "same_other_seed": (np.arange(len(table)), 1),
        "same_less_1%": (order[len(table) // 100 + 1 :], 0),
    }
    same = {}
    for name, (rows, seed) in changes.items():
        other = gpuclust.AutoKPrototypes(random_state=seed).fit(table.iloc[rows]).labels_
        same[name] = float(
            other.max() == labels.max() and adjusted_rand_score(labels[rows], other) >= SAME_ARI
        )
    return same


def _parser() -> argparse.ArgumentParser:
    suites = [*GENERATED, *REAL]
    parser = argparse.ArgumentParser(prog="benchmark.py quality", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=suites, default=suites)
    parser.add_argument("--seeds", type=int, help=f"tables in each generated family (default: {SEEDS})")
    parser.add_argument("--first-seed", type=int, default=FIRST_UNSEEN_SEED)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="give none to skip")
    parser.add_argument("--peer-seeds", type=int, help=f"of which peers run on (default: {PEER_SEEDS})")
    parser.add_argument("--data-dir", help="holds the folders classic, real and uci (default: GPUCLUST_DATA)")
    parser.add_argument("--csv", type=Path, help="also write every run to this file")
    return parser

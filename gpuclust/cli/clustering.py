"""`gpuclust cluster`: fit, write the files, print the result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpuclust.cli import messages
from gpuclust.cli.choices import ColumnChoices, MethodChoices, Outputs
from gpuclust.cli.columns import column_arguments
from gpuclust.cli.inputs import Input, check_fits, write_labelled
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.estimators import checks
from gpuclust.estimators.auto import AutoKPrototypes
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.fixed import KModes, KPrototypes

if TYPE_CHECKING:
    from gpuclust.report.profile import Profile


def cluster_table(table: Input, columns: ColumnChoices, method: MethodChoices, outputs: Outputs) -> Clusterer:
    check_fits(table, outputs)
    model = _estimator(method, column_arguments(columns, table.columns, outputs.quiet), not outputs.quiet)
    weights = None if columns.row_weight is None else table.row_weights(columns.row_weight, columns.decimal)
    model.fit(table.X, sample_weight=weights)

    write_labelled(table, model.labels_, outputs)
    if outputs.model is not None:
        model.save(outputs.model)
        messages.note(f"Saved the model to {outputs.model}", outputs.quiet)
    summarise = not (outputs.json or outputs.quiet)
    profile = model.profile(table.sample) if summarise or outputs.report else None
    if profile is not None and outputs.report is not None:
        from gpuclust.report.html import write_report

        write_report(
            outputs.report, model, profile, table.sample, title=f"Clusters in {Path(table.name).name}"
        )
        messages.note(f"Wrote the report to {outputs.report}", outputs.quiet)

    stability = (
        model.stability(table.X, sample_weight=weights).round(3).tolist() if method.stability else None
    )
    if outputs.json:
        print(json.dumps(_result(model, table) | ({"stability": stability} if stability else {})))
    else:
        _print_result(model, profile if summarise else None, stability, outputs)
    return model


def _estimator(method: MethodChoices, arguments: dict[str, Any], progress: bool) -> Clusterer:
    asked = {name: getattr(method, name) for name in ("k_min", "k_max", "criterion", "dissimilarity")}
    arguments = arguments | {name: value for name, value in asked.items() if value is not None}
    arguments |= {"backend": method.backend, "random_state": method.seed, "progress": progress}
    if method.preset:
        return AutoKPrototypes.liang2012(
            **arguments | ({"k_min": method.k, "k_max": method.k} if method.k else {})
        )
    if method.k is None:
        return AutoKPrototypes(**arguments)
    name = checks.one_of("dissimilarity", method.dissimilarity or "frequency", DISSIMILARITIES)
    kind = KPrototypes if DISSIMILARITIES[name].mixed else KModes
    return kind(method.k, auto_ignore=True, **arguments)  # --k must not change which columns are used


def _result(model: Clusterer, table: Input) -> dict[str, Any]:
    """What `--json` prints. Without a search for k there is no verdict."""
    return {
        "n_clusters": int(model.n_clusters_),
        **{name: getattr(model, f"{name}_", None) for name in ("verdict", "reason", "runner_up")},
        "rows": table.n_rows,
        "sizes": table.sizes(model.labels_, model.n_clusters_),
        "inertia": float(model.inertia_),
        "backend": model.backend_,
        "columns": model.columns_["kind"].to_dict(),
    }


def _print_result(
    model: Clusterer, profile: "Profile | None", stability: list[float] | None, outputs: Outputs
) -> None:
    from rich.console import Console

    console = Console(stderr=outputs.take_stdout, markup=False, emoji=False, highlight=False)
    if profile is not None:
        from gpuclust.report.terminal import print_summary

        print_summary(console, model, profile)
    if stability is not None:
        scores = ", ".join(f"{cluster}: {score:.2f}" for cluster, score in enumerate(stability))
        console.print(f"Stability under resampling, from 0 to 1: {scores}")

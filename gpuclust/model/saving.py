"""A model to its file and back. docs/model-format.md describes the format.

Every field is named here, so that renaming an attribute cannot change the file. A change to the file
needs a step in `migrations`.
"""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust import limits
from gpuclust.backends.arrays import Layout
from gpuclust.backends.shapes import ShapedLayout
from gpuclust.core.choosing.search import Choice
from gpuclust.core.choosing.verdict import Verdict
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.core.likelihood import MOST_SHAPED, Likelihood
from gpuclust.core.lloyd import Solution, Stop
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.core.sweep import Level
from gpuclust.model.archive import Archive, require, write_archive
from gpuclust.model.fitted import Model
from gpuclust.model.outcomes import Outcome
from gpuclust.table.frames import as_table
from gpuclust.table.histograms import BINS, Histograms
from gpuclust.table.portable import from_portable, to_portable
from gpuclust.table.schema import Schema


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write one file. A failure leaves the old one whole."""
    measure, choice = model.measure, model.choice
    levels = {model.k: Level(model.solution)} if choice is None else choice.levels
    document: dict[str, Any] = {
        "estimator": model.estimator,
        "arguments": {
            name: _write_argument(name, value, model.schema)
            for name, value in sorted(model.arguments.items())
        },
        "schema": model.schema.to_dict(),
        "fit": {
            "backend": model.backend,
            "keep_order": model.keep_order,
            "rows": int(model.n_rows),
            "clipped_rows": int(model.clipped_rows),
            "total_weight": float(measure.columns.layout.total_weight),
        },
        "measure": {
            "dissimilarity": measure.name,
            "gamma": float(measure.gamma),
            "numeric_weights": measure.numeric_weights.tolist(),
            "categorical_weights": measure.categorical_weights.tolist(),
        },
        "solutions": [_write_level(k, level) for k, level in levels.items()],
        "choice": None if choice is None else _write_choice(choice),
        "blank_rows": int(model.blank_rows),
        "order": model.kept_order,
        "names": sorted(model.names.items()),
        "outcomes": [
            {"column": to_portable(each.column), "level": each.level, "unit": each.unit}
            for each in model.outcomes
        ],
        "baseline": model.baseline and {"rows": model.baseline.n_rows, "counted": model.baseline.counted},
    }
    arrays = _write_statistics([level.solution for level in levels.values()], measure.columns.layout)
    if measure.level_totals is not None:
        arrays["level_totals"] = measure.level_totals
    if isinstance(measure, Likelihood):
        sizes = {"plain_gamma": float(measure.plain_gamma), "row_weight": float(measure.row_weight)}
        document["measure"] |= {**sizes, "axes": len(measure.layout.axes)}
        arrays |= {"floors": measure.floors, "axes": measure.layout.axis_matrix.astype(np.float64)}
    if model.outcomes:
        arrays["outcomes"] = np.array(
            [[each.weights, each.evidence, each.means, each.variances] for each in model.outcomes]
        )
    if model.baseline:
        arrays |= {"baseline_values": model.baseline.values, "baseline_gaps": model.baseline.gaps}
    write_archive(path, document, arrays)


def read_model(archive: Archive) -> Model:
    """Call it within `open_archive`, which reports whatever goes wrong as damage to the file."""
    document, fit = archive.document, archive.document["fit"]
    schema = _read_schema(document["schema"])
    measure = _read_measure(archive, Columns(schema.layout(_amount(fit["total_weight"]))))
    levels = _read_levels(archive, measure.columns)
    searched = document["estimator"] == "AutoKPrototypes"
    choice = _read_choice(document["choice"], measure, levels) if searched else None
    model = Model(
        schema=schema,
        measure=measure,
        solution=levels[choice.k if choice else next(iter(levels))].solution,
        keep_order=bool(fit["keep_order"]),
        backend=str(fit["backend"]),
        n_rows=_count(fit["rows"]),
        clipped_rows=_count(fit["clipped_rows"]),
        choice=choice,
        estimator=document["estimator"],
        arguments={name: _read_argument(value) for name, value in document["arguments"].items()},
        baseline=_read_baseline(archive, schema),
        blank_rows=_count(document["blank_rows"]),
    )
    model = replace(model, baseline=model.baseline or _tallied_baseline(model))
    if (order := document["order"]) is not None:
        require(sorted(map(_count, order)) == list(range(model.k)), "its order is not that of its clusters")
        model = replace(model, kept_order=tuple(order))
    return replace(model, outcomes=_read_outcomes(archive, model.k)).renamed(dict(document["names"]))


def _read_outcomes(archive: Archive, k: int) -> tuple[Outcome, ...]:
    outcomes, entries = [], archive.document["outcomes"]
    for entry, figures in zip(
        entries, archive.array("outcomes", (len(entries), 4, k)) if entries else (), strict=True
    ):
        (prefix, suffix), level = map(str, entry["unit"]), entry["level"] and str(entry["level"])
        outcomes.append(Outcome(from_portable(entry["column"]), level, (prefix, suffix), *figures))
    return tuple(outcomes)


def _read_baseline(archive: Archive, schema: Schema) -> Histograms | None:
    if (entry := archive.document["baseline"]) is None:
        return None
    values = archive.array("baseline_values", (BINS * len(schema.numeric) + sum(schema.level_counts),))
    gaps = archive.array("baseline_gaps", (2, len(schema.features)))
    require(min(values.min(), gaps.min()) >= 0, "its baseline holds a negative number")
    return Histograms(_count(entry["rows"]), _count(entry["counted"]), values, gaps)


def _tallied_baseline(model: Model) -> Histograms | None:
    """Format 1 has no bins for numbers, but its clusters tell the levels and blanks of unweighted rows."""
    whole, features = model.clusters.total(), (*model.schema.numeric, *model.schema.categorical)
    if whole.weights[0] != model.n_rows:
        return None
    numbers = whole.present.T * (np.arange(BINS) == 0)
    gaps = np.array([[0] * len(features), [each.missing for each in features]], np.float64)
    return Histograms(model.n_rows, model.n_rows, np.concatenate([numbers.ravel(), whole.counts[0]]), gaps)


def _write_argument(name: str, value: Any, schema: Schema) -> Any:
    if name == "init" and not isinstance(value, str):
        return _write_rows(value, schema)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    return _write_nested(value)


def _write_nested(value: Any) -> Any:
    if isinstance(value, Mapping | pd.Series):
        return {"mapping": [[to_portable(key), _write_nested(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | tuple):
        return {"list": [_write_nested(item) for item in value]}
    return to_portable(value)


def _write_rows(rows: Any, schema: Schema) -> dict[str, Any]:
    """Rows given as `init`. Cells that the model does not use, such as IDs, are left blank."""
    table = as_table(rows).on_host()
    positions = schema.locate(table)
    cells = [[None] * table.n_rows] * len(table.names)
    for position in (positions[column.name] for column in schema.used):
        labels = table[position].labels
        values = [*labels.values, None]
        cells[position] = [values[code] for code in labels.codes]
    names = table.names if table.named else None
    return {"rows": to_portable(tuple(zip(*cells, strict=True))), "names": to_portable(names)}


def _read_argument(value: Any) -> Any:
    match value:
        case {"mapping": pairs}:
            return {from_portable(key): _read_argument(item) for key, item in pairs}
        case {"list": items}:
            return [_read_argument(item) for item in items]
        case {"rows": rows, "names": None}:
            return [list(row) for row in from_portable(rows)]
        case {"rows": rows, "names": names}:
            columns = pd.Index(from_portable(names), tupleize_cols=False)
            return pd.DataFrame(list(from_portable(rows)), columns=columns)
    return from_portable(value)


def _read_schema(data: Mapping[str, Any]) -> Schema:
    schema = Schema.from_dict(data)
    require(schema.features and len(schema.columns) <= limits.MAX_COLUMNS, "wrong number of columns")
    require(len(set(schema.names)) == len(schema.names), "two columns have the same name")
    for column in schema.features:
        require(column.is_sound, f"column {column.name!r} is not described in full")
    return schema


def _read_measure(archive: Archive, columns: Columns) -> Measure:
    data, layout = archive.document["measure"], columns.layout
    name = data["dissimilarity"]
    require(name in DISSIMILARITIES, f"{name!r} is no dissimilarity")
    numeric, categorical = (
        np.array([_amount(weight) for weight in data[part]], np.float64)
        for part in ("numeric_weights", "categorical_weights")
    )
    counts = (len(numeric), len(categorical))
    require(counts == (layout.n_numeric, layout.n_categorical), "its weights do not match its columns")
    if DISSIMILARITIES[name].shaped:
        return _read_likelihood(archive, layout, numeric, categorical)
    needs_totals = DISSIMILARITIES[name].needs_level_totals
    totals = archive.array("level_totals", (layout.n_levels,)) if needs_totals else None
    return Measure(name, columns, numeric, categorical, _amount(data["gamma"]), totals)


def _read_likelihood(archive: Archive, layout: Layout, *weights: NDArray[np.float64]) -> Likelihood:
    data, r = archive.document["measure"], layout.n_numeric
    n_axes, floors, row_weight = (
        _count(data["axes"]),
        archive.array("floors", (r,)),
        _amount(data["row_weight"]),
    )
    require(0 < n_axes <= MOST_SHAPED < r or n_axes == 0 <= r <= MOST_SHAPED, "wrong number of axes")
    require((floors > 0).all() and row_weight > 0, "a variance or a row's weight is not positive")
    axes = tuple(map(tuple, archive.array("axes", (n_axes, r)).tolist()))
    return Likelihood(
        data["dissimilarity"],
        Columns(ShapedLayout.around(layout, axes)),
        weights[0],
        weights[1],
        _amount(data["gamma"]),
        floors=floors,
        plain_gamma=_amount(data["plain_gamma"]),
        row_weight=row_weight,
    )


def _write_level(k: int, level: Level) -> dict[str, Any]:
    solution = level.solution
    return {
        "k": int(k),
        "clusters": solution.k,
        "inertia": to_portable(solution.inertia),
        "n_iter": int(solution.n_iter),
        "stop": solution.stop,
        "merge": to_portable(level.merge),
    }


def _parts(layout: Layout) -> dict[str, slice]:
    """Which columns of `Statistics.values` each stored array holds."""
    shapes = {"shapes": slice(layout.counts.stop, layout.width)} if isinstance(layout, ShapedLayout) else {}
    return shapes | {
        "weights": slice(layout.WEIGHT, layout.WEIGHT + 1),
        "missing": layout.missing,
        "sums": layout.sums,
        "squares": layout.squares,
        "counts": layout.counts,
    }


def _write_statistics(solutions: Sequence[Solution], layout: Layout) -> dict[str, NDArray[np.float64]]:
    prototypes = [solution.prototypes.values for solution in solutions]
    clusters = [solution.clusters.values for solution in solutions]
    values = np.concatenate(prototypes + clusters).reshape(2, -1, layout.width)
    return {name: values[:, :, part] for name, part in _parts(layout).items()}


def _read_levels(archive: Archive, columns: Columns) -> dict[int, Level]:
    entries, layout = archive.document["solutions"], columns.layout
    sizes = [_count(entry["clusters"]) for entry in entries]
    require(sizes and 0 < min(sizes) <= max(sizes) <= limits.MAX_CLUSTERS, "wrong number of clusters")
    parts = _parts(layout)
    arrays = {
        name: archive.array(name, (2, sum(sizes), part.stop - part.start)) for name, part in parts.items()
    }
    values = np.empty((2, sum(sizes), layout.width))
    for name, array in arrays.items():
        require(name in ("sums", "shapes") or (array >= 0).all(), f"{name}.npy holds a negative number")
        values[:, :, parts[name]] = array
    levels = {}
    for entry, (prototypes, clusters) in zip(
        entries, np.split(values, np.cumsum(sizes)[:-1], 1), strict=True
    ):
        require(entry["stop"] in get_args(Stop), "a solution has no reason to stop")
        solution = Solution(
            Statistics(prototypes, columns),
            Statistics(clusters, columns),
            float(from_portable(entry["inertia"])),
            _count(entry["n_iter"]),
            entry["stop"],
        )
        levels[_count(entry["k"])] = Level(solution, from_portable(entry["merge"]))
    return levels


def _write_choice(choice: Choice) -> dict[str, Any]:
    return {
        "k": int(choice.k),
        "runner_up": to_portable(choice.runner_up),
        "verdict": choice.verdict,
        "reason": choice.reason,
        "at_ceiling": bool(choice.at_ceiling),
        "scores": {name: to_portable(tuple(by_k.items())) for name, by_k in choice.scores.items()},
    }


def _read_choice(data: Mapping[str, Any], measure: Measure, levels: dict[int, Level]) -> Choice:
    require(data["k"] in levels and data["runner_up"] in (None, *levels), "it lacks the chosen solution")
    require(data["verdict"] in get_args(Verdict), "it has no verdict")
    return Choice(
        measure=measure,
        levels=levels,
        scores={
            name: {_count(k): float(score) for k, score in from_portable(pairs)}
            for name, pairs in data["scores"].items()
        },
        k=data["k"],
        runner_up=data["runner_up"],
        verdict=data["verdict"],
        reason=str(data["reason"]),
        at_ceiling=bool(data["at_ceiling"]),
    )


def _count(value: Any) -> int:
    require(type(value) is int and value >= 0, f"{value!r} is not a count")
    return int(value)


def _amount(value: Any) -> float:
    require(type(value) in (int, float) and 0 <= value < math.inf, f"{value!r} is not a weight")
    return float(value)

"""A workbook to send: the labelled rows, then a summary, a profile table and the columns' kinds."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuclust.data.files import find_spellings
from gpuclust.errors import InputError
from gpuclust.files.batches import Origin, Output, Sheet
from gpuclust.files.formats import extension_of
from gpuclust.files.writing import write
from gpuclust.report import palette, text
from gpuclust.report.contrasts import LevelContrast, NumberContrast, TickContrast
from gpuclust.report.labelled import cluster_columns, kept_as, written_names
from gpuclust.report.profile import Profile
from gpuclust.report.traits import Contrast, name_of, show_level, title_of

MOST_LEVELS = 12  # of one column, the commonest first
MOST_LINES = 2_000  # of the profile table, the strongest columns first
SUMMARY_TRAITS = 3
PERCENT, COUNT = "0.0%", "#,##0"


class _Cell(NamedTuple):
    value: Any
    format: str | None = None
    fill: str | None = None


def write_workbook(path: str | os.PathLike[str], model: Any, X: pd.DataFrame) -> None:
    """Write the rows with their clusters, a summary, a shaded profile table and the columns' kinds.

    Parameters
    ----------
    path : str or path
        A name that ends in .xlsx. If the writing fails, a file of that name stays as it was.
    model : fitted estimator
    X : DataFrame
        The table of the fit. It gains "cluster" and, once clusters have been renamed, "cluster_name".

    Examples
    --------
    >>> import gpuclust
    >>> table, _ = gpuclust.datasets.make_customers(500)
    >>> write_workbook("segments.xlsx", gpuclust.KPrototypes(4).fit(table), table)
    >>> gpuclust.read_table("segments.xlsx").shape
    (500, 11)
    """
    if extension_of(path := os.fspath(path)) != ".xlsx":
        raise InputError(f"Cannot write {path}: a workbook's name must end in .xlsx.")
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"A workbook is made of a pandas DataFrame, not of a {type(X).__name__}.")
    profile, origin = Profile.of(model, X), Origin.from_attrs(X.attrs)
    model = profile.model
    labels = model.label(model.schema.encode(X).rows)
    added = cluster_columns(labels, written_names(model))
    rows = X.rename(columns=kept_as(added, X.columns)).assign(**added)
    write(
        Output(
            path, [rows], origin, describe_sheets(profile), find_spellings(X, origin.separator, model.schema)
        )
    )


def describe_sheets(profile: Profile) -> list[Sheet]:
    return [_summary(profile), _profile(profile), _columns(profile)]


def _summary(profile: Profile) -> Sheet:
    header, views = (
        ["cluster", "name", "weight" if profile.weighted else "rows", "share"],
        profile.outcome_views,
    )
    for view in views:
        header += [view.title, *(f"{view.title}, {part}" for part in ("95% from", "95% to", "lift"))]
    lines = []
    for cluster, name, size, share in profile.clusters.itertuples():
        line = [_Cell(cluster), _Cell(name), _Cell(size, COUNT), _Cell(share, PERCENT)]
        for view in views:
            found, format = (
                view.found,
                PERCENT if view.outcome.level else _number_format(2, view.outcome.unit),
            )
            line += [_Cell(each[cluster], format) for each in (found.value, found.low, found.high)]
            line.append(_Cell(found.lift[cluster], "0.00"))
        traits = [_Cell(f"{label} ({evidence})") for label, evidence in profile.traits_of(cluster)]
        lines.append(line + traits[:SUMMARY_TRAITS])
    verdict = f"{profile.headline}{f': {profile.verdict}' if profile.verdict else ''}. {profile.reason}"
    remarks = [None, verdict, *[profile.explanation] * (profile.model.k > 1), *profile.notes]
    lines += [[_Cell(None), _Cell(remark)] for remark in remarks]
    header += [f"trait {place + 1}" for place in range(SUMMARY_TRAITS)]
    return _sheet("Summary", header, [line + [_Cell(None)] * (len(header) - len(line)) for line in lines])


def _profile(profile: Profile) -> Sheet:
    """A line for each number and each level, and a column for each cluster, then one for all rows."""
    contrasts = profile.ranked + [each for each in profile.contrasts if not each.used]
    lines = [line for each in contrasts[:MOST_LINES] for line in _profile_lines(each)]
    clusters = [f"{cluster}: {name}" for cluster, name in enumerate(profile.names)]
    return _sheet("Profile", ["column", "figure", "used", *clusters, "all rows"], lines)


def _profile_lines(contrast: Contrast) -> list[list[_Cell]]:
    def line(figure: str, values: Iterable[Any], format: str | None, effects: Any) -> list[_Cell]:
        fills = [*map(palette.shade_of, effects), None]
        cells = [_Cell(value, format, fill) for value, fill in zip(values, fills, strict=True)]
        return [
            _Cell(name_of(contrast.column)),
            _Cell(figure),
            _Cell("yes" if contrast.used else "no"),
            *cells,
        ]

    k, column = len(contrast.effects), contrast.column
    if isinstance(contrast, LevelContrast):
        ticks = [contrast.ticked] if isinstance(contrast, TickContrast) else []
        shares = np.where(contrast.present[:, None] > 0, contrast.shares, np.nan)
        lines = [
            line(
                f"share: {'ticked' if ticks else show_level(contrast.labels[at])}",
                shares[:, at],
                PERCENT,
                contrast.level_effects[:, at],
            )
            for at in ticks or np.argsort(-shares[-1], kind="stable")[:MOST_LEVELS]
        ]
    elif isinstance(contrast, NumberContrast) and column.kind == "numeric":
        format = _number_format(max(0, -text.last_place(contrast.spread)), contrast.unit)
        lines = [line(contrast.statistic, contrast.quoted, format, contrast.effects)]
    elif isinstance(contrast, NumberContrast) and column.kind == "date":
        dates = [
            None if pd.isna(each) else each.tz_localize(None)
            for each in contrast.in_own_type(contrast.quoted)
        ]
        lines = [
            line(contrast.statistic, dates, "yyyy-mm-dd" + " hh:mm" * (contrast.spread < 3), contrast.effects)
        ]
    else:
        lines = [
            line(
                contrast.statistic, [contrast.cell(at)[0] for at in range(k + 1)], None, contrast.cell_effects
            )
        ]
    if contrast.sparse.any():
        lines.append(line("rows with a value", contrast.present, COUNT, np.zeros(k)))
    return lines


def _columns(profile: Profile) -> Sheet:
    explained, lines = profile.drivers["explained"].to_dict(), []
    for column in profile.model.schema.columns:
        used = column.kind != "ignored"
        counts = [_Cell(count if used else None, COUNT) for count in (column.missing, column.clipped)]
        weight, reason = _Cell(column.weight if used else None), _Cell(profile.reason_for(column))
        figures = [weight, _Cell(explained.get(title_of(column)), PERCENT), *counts]
        lines.append([_Cell(name_of(column)), _Cell(column.kind), reason, *figures])
    header = ["column", "kind", "why", "weight", "variation explained", "missing", "clipped"]
    return _sheet("Columns", header, lines)


def _number_format(decimals: int, unit: tuple[str, str]) -> str:
    """A backslash before each character of the unit keeps Excel from reading it as a code."""
    prefix, suffix = ("".join(f"\\{letter}" for letter in part) for part in unit)
    return f"{prefix}#,##0{'.' * bool(decimals)}{'0' * min(decimals, 15)}{suffix}"


def _sheet(name: str, header: list[str], lines: list[list[_Cell]]) -> Sheet:
    parts = ([[cell[at] for cell in line] for line in lines] for at in range(len(_Cell._fields)))
    return Sheet(name, *(pd.DataFrame(part, columns=header, dtype=object) for part in parts))

"""From the column flags to the estimators' arguments."""

import csv
import re
from typing import Any

from gpuclust.cli import messages
from gpuclust.cli.choices import ColumnChoices
from gpuclust.cli.inputs import EARLIER_LABELS, LABELS
from gpuclust.errors import InputError
from gpuclust.table.options import listed

_LABEL_COLUMN = re.compile(rf"{LABELS}|{EARLIER_LABELS}(_\d+)?", re.IGNORECASE)


def column_arguments(choices: ColumnChoices, columns: list[str], quiet: bool = False) -> dict[str, Any]:
    """Only the arguments that were asked for, so that a preset's own settings stand."""
    if choices.row_weight is not None and choices.row_weight not in columns:
        raise InputError(f"--row-weight names no column: {choices.row_weight!r}; there are {listed(columns)}")
    arguments: dict[str, Any] = {
        "numeric": _names(choices.numeric, columns),
        "categorical": _names(choices.categorical, columns),
        "ordinal": dict(_order(typed, columns) for typed in choices.ordinal or ()),
        "column_weights": dict(map(_weight, choices.column_weights or ())),
    }
    wanted = {name for names in arguments.values() for name in names}
    ignored = _names(choices.ignore, columns)
    for name in columns:
        if name in wanted or name in ignored:
            continue
        if name == choices.row_weight:
            ignored.append(name)
        elif _LABEL_COLUMN.fullmatch(name):
            ignored.append(name)
            messages.note(f"Ignoring {name!r}, as earlier labels; --categorical {name} uses it.", quiet)
    arguments["ignore"] = ignored
    arguments |= {name: getattr(choices, name) for name in ("scale", "missing", "decimal", "date_format")}
    return {name: None if value == "none" else value for name, value in arguments.items() if value}


def _split(text: str) -> list[str]:
    """At commas, but not within double quotes."""
    return [part.strip() for part in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))]


def _names(typed: list[str] | None, columns: list[str]) -> list[str]:
    return [name for text in typed or () for name in ([text] if text in columns else _split(text))]


def _order(typed: str, columns: list[str]) -> tuple[str, list[str] | None]:
    if typed in columns or "=" not in typed:
        return typed, None
    name = max(
        (name for name in columns if typed.startswith(f"{name}=")), key=len, default=typed.split("=")[0]
    )
    return name, _split(typed[len(name) + 1 :])


def _weight(typed: str) -> tuple[str, float]:
    name, _, weight = typed.rpartition("=")
    try:
        return name, float(weight if name else "")
    except ValueError:
        raise InputError(
            f"--column-weight takes a name and a number, like income=2, not {typed!r}."
        ) from None

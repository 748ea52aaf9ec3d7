"""Names, levels and the records that hold them, as values that JSON keeps exactly."""

import dataclasses
import datetime
import decimal
import math
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.table.columns import Column
from gpuclust.table.derived import Derivation
from gpuclust.table.formats import Format
from gpuclust.table.levels import Levels
from gpuclust.table.scaling import Scaler
from gpuclust.table.values import spell

_RECORDS: dict[str, Any] = {
    record.__name__: record for record in (Column, Levels, Format, Scaler, *Derivation.__subclasses__())
}

# What format 1 called the records and their fields.
_RECORDS |= {"Reading": Format, "Ruler": Scaler}
_OLD_FIELDS: dict[tuple[str, str], str] = {
    ("Column", "reading"): "format",
    ("Column", "ruler"): "scaler",
    ("Levels", "reading"): "format",
    ("Reading", "format"): "pattern",
}

# A subclass comes before its base.
_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "timestamp": (datetime.datetime, lambda value: value.isoformat(), pd.Timestamp),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda value: pd.Timedelta(value).value, pd.Timedelta),
    "period": (pd.Period, lambda value: (str(value), value.freqstr), lambda parts: pd.Period(*parts)),
    "interval": (
        pd.Interval,
        lambda value: (value.left, value.right, value.closed),
        lambda at: pd.Interval(*at),
    ),
}


def to_portable(value: Any) -> Any:
    """A value of an unknown type becomes its text, which still matches it as a level."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Index([value])[0]
    elif isinstance(value, np.float32):
        value = float(str(value))
    elif isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [to_portable(item) for item in value]
    if type(value) in _RECORDS.values():
        fields = {field.name: to_portable(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    for tag, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {"type": tag, "value": to_portable(write(value))}
    return str(spell(value))


def from_portable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(from_portable, value))
    if not isinstance(value, dict):
        return value
    tag = value["type"]
    fields: dict[Any, Any] = {
        _OLD_FIELDS.get((tag, name), name): from_portable(item)
        for name, item in value.items()
        if name != "type" and (tag, name) not in (("Ruler", "mean"), ("Ruler", "sd"))
    }
    return _RECORDS[tag](**fields) if tag in _RECORDS else _TYPES[tag][2](fields["value"])

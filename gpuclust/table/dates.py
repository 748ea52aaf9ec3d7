"""Dates and durations written as text. A column has one format."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpuclust.errors import Argument, InputError
from gpuclust.table.values import Numbers, Strings

ISO = "ISO8601"

# Two digits mean 1940 to 2039. Python's own rule would have anyone born before 1969 born a century later.
YEAR_2040, CENTURY = 25_567, 36_525  # in days

DURATION = re.compile(r"(?:-?\d+ days? \+?)?\d{1,2}:[0-5]\d(?::\d\d(?:\.\d+)?)?|-?\d+ days?")
_ISO = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?")
_FIELD = r"(\d{1,4}|[A-Za-z]{3,9})"
_DATE = re.compile(
    rf"{_FIELD}([-/. ]|\. ){_FIELD}(?:([-/. ]|[.,] )(\d{{1,4}}))?"
    r"(?:(,? |T)\d{1,2}:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?( ?(?:Z|[-+]\d\d:?\d\d))?)?"
)


def formats_of(cells: Iterable[str]) -> list[str]:
    """The formats that some of these cells may have."""
    return list(dict.fromkeys(found for cell in cells for found in _formats(cell)))


def day_comes_first(date_format: str) -> bool | None:
    """None unless the format starts with both day and month as numbers."""
    if re.match(r"%[dm]\W+%[dm]", date_format):
        return date_format.startswith("%d")
    return None


def parse_dates(text: Strings, date_format: str) -> Numbers:
    """Cells in another format are missing, but for ISO dates, which cannot be misread."""
    cells = np.asarray(pc.utf8_trim_whitespace(text))
    days = np.full(len(cells), np.nan)
    # Spreadsheets leave the time out at midnight.
    for each in dict.fromkeys([date_format, re.sub(r"(,? |T)%[HI].*", "", date_format), ISO]):
        unread = np.flatnonzero(np.isnan(days))
        if each == ISO:  # pandas would take "2024" and "now" as well
            unread = unread[np.asarray(pc.match_substring_regex(text.take(unread), r"^\s*\d{4}-\d\d"))]
        if len(unread):
            try:
                times = pd.to_datetime(cells[unread], format=each, errors="coerce", utc=True, cache=False)
            except (ValueError, re.error) as error:
                raise InputError(Argument("date_format", date_format), f" cannot be used: {error}") from None
            found = Numbers.of_times(np.asarray(times.tz_convert(None))).values
            days[unread] = found - CENTURY * (found >= YEAR_2040) if "%y" in each else found
    days[(cells == "now") | (cells == "today")] = np.nan
    return Numbers(days, form="date")


def parse_durations(text: Strings) -> Numbers:
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^(\d+:\d\d)$", r"\1:00")
    cells = np.where(pc.match_substring_regex(text, f"^(?:{DURATION.pattern})$"), text, "NaT")
    return Numbers.of_times(np.asarray(pd.to_timedelta(cells, errors="coerce")))


def _formats(cell: str) -> list[str]:
    if _ISO.fullmatch(cell):
        return [ISO]
    if not (match := _DATE.fullmatch(cell)):
        return []
    first, gap, second, last_gap, third, before_time, seconds, fraction, half, offset = match.groups("")
    time = ""
    if before_time:
        time = before_time + ("%I:%M" if half else "%H:%M") + (seconds and ":%S") + (fraction and ".%f")
        time += re.sub(r"\S+", "%p", half) + re.sub(r"\S+", "%z", offset)
    fields = (first, second, third) if third else (first, second)
    formats = []
    for order in _orders(fields, gap, last_gap):
        codes = [_code(part, field) for part, field in zip(order, fields, strict=True)]
        if all(codes):
            formats.append(codes[0] + gap + last_gap.join(codes[1:]) + time)
    return formats


def _orders(fields: tuple[str, ...], gap: str, last_gap: str) -> tuple[str, ...]:
    """The orders of day, month and year worth trying."""
    in_words = any(field.isalpha() for field in fields)
    full_year = any(field.isdigit() and len(field) == 4 for field in fields)
    if len(fields) == 2:
        return ("my", "ym") if full_year and (in_words or gap == "/") else ()
    if not in_words and (gap != last_gap or gap == " "):
        return ()
    if full_year and fields[0].isdigit() and len(fields[0]) == 4:
        return ("ymd",)
    if "." in gap and not in_words:  # always day first; but 1.2.10 is a version
        return ("dmy",) if full_year or len("".join(fields)) == 6 else ()
    return ("dmy", "mdy")


def _code(part: str, field: str) -> str:
    if field.isalpha():
        return "" if part != "m" else "%b" if len(field) == 3 else "%B"
    if part == "y":
        return {2: "%y", 4: "%Y"}.get(len(field), "")
    return f"%{part}" if len(field) <= 2 else ""

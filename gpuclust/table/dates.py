"""Dates and durations written as text. A column has one format, or a few that cannot be confused."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.errors import Argument, InputError
from gpuclust.table.values import Numbers, Strings

ISO = "ISO8601"

# Two digits mean 1940 to 2039. Python's own rule would have anyone born before 1969 born a century later.
YEAR_2040, CENTURY = 25_567, 36_525  # in days

DURATION = re.compile(r"(?:-?\d+ days? \+?)?\d{1,2}:[0-5]\d(?::\d\d(?:\.\d+)?)?|-?\d+ days?")
HOURS = "%I:%M %p"  # the pattern of times that may also be written "9:30 pm", "21h30" or "21.30.00"
SPOKEN_TIME = re.compile(
    r"(?i)(?P<hour>\d\d?)(?:[:.h](?P<minute>[0-5]\d)(?:[:.](?P<second>\d\d))?|h)? ?(?:(?P<half>[ap])\.?m\.?)?"
)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
# Dates that are whole numbers too, and so may have lost a leading zero.
COMPACT = {
    "%Y%m%d": re.compile(_YEAR + _MONTH + _DAY),
    "%d%m%Y": re.compile(rf"(?:[1-9]|{_DAY}){_MONTH}{_YEAR}"),
    "%m%d%Y": re.compile(rf"(?:[1-9]|{_MONTH}){_DAY}{_YEAR}"),
    "%Y%m": re.compile(_YEAR + _MONTH),
    "%Y%m%d%H%M": re.compile(rf"{_YEAR}{_MONTH}{_DAY}[0-2]\d[0-5]\d"),
    "%Y%m%d%H%M%S": re.compile(rf"{_YEAR}{_MONTH}{_DAY}[0-2]\d[0-5]\d[0-5]\d"),
}
_OTHER_SPELLINGS = {
    "%d%b%Y": re.compile(r"\d\d?[A-Za-z]{3}\d{4}"),
    "%d%b%y": re.compile(r"\d\d[A-Za-z]{3}\d\d"),
    "%b-%y": re.compile(r"[A-Z][a-z]{2}-\d\d"),
    "%Y%m%dT%H%M%S": re.compile(r"\d{8}T\d{6}"),
    "%Y%m%d %H:%M:%S": re.compile(r"\d{8} \d\d:\d\d:\d\d"),
    "%Y年%m月%d日": re.compile(r"\d{4}年\d\d?月\d\d?日"),
    "%Y년 %m월 %d일": re.compile(r"\d{4}년 \d\d?월 \d\d?일"),
    "%A, %B %d, %Y": re.compile(r"[A-Za-z]+day, [A-Za-z]+ \d\d?, \d{4}"),
    "%a, %d %b %Y": re.compile(r"[A-Za-z]{3}, \d\d? [A-Za-z]{3} \d{4}"),
}
_ISO = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?")
_FIELD = r"(\d{1,4}|[A-Za-z]{3,9})"
_DATE = re.compile(
    rf"{_FIELD}([-/. ]|\. ){_FIELD}(?:([-/. ]|[.,] )(\d{{1,4}}))?"
    r"(?:(,? |T)\d{1,2}:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?( ?(?:Z|[-+]\d\d:?\d\d))?)?"
)


def formats_of(cells: Iterable[str], rarer: bool = False) -> list[str]:
    """The formats that some of these cells may have; the `rarer` ones only on request."""
    cells = [cell for cell in cells if cell[-1:].isdigit() or any(map(str.isdigit, cell))]
    found = [each for cell in cells for each in _formats(cell)]
    if rarer and cells:
        found += [each for each, spelling in _OTHER_SPELLINGS.items() if any(map(spelling.fullmatch, cells))]
    return list(dict.fromkeys(found))


def compact_formats(cells: Sequence[str]) -> list[str]:
    """The formats without separators that nearly all of these different whole numbers have."""
    least = max(3, len(cells) - 1 - len(cells) // 16)
    return [each for each, digits in COMPACT.items() if sum(map(bool, map(digits.fullmatch, cells))) >= least]


def swapped(date_format: str) -> str:
    """With day and month in each other's place."""
    return date_format.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")


def day_comes_first(date_format: str) -> bool | None:
    """None unless the format starts with both day and month as numbers."""
    if re.match(r"%[dm]\W*%[dm]", date_format):
        return date_format.startswith("%d")
    return None


def parse_dates(text: Strings, date_format: str, *others: str) -> Numbers:
    """Cells in another format are missing, but for ISO dates, which cannot be misread."""
    if date_format in ("%d%m%Y", "%m%d%Y"):
        text = pc.replace_substring_regex(text, r"^(\d{7})$", r"0\1")
    cells = np.asarray(pc.utf8_trim_whitespace(text))
    days = np.full(len(cells), np.nan)
    # Spreadsheets leave the time out at midnight.
    formats = [
        form for each in (date_format, *others) for form in (each, re.sub(r"(,? |T)%[HI].*", "", each))
    ]
    for each in dict.fromkeys([*formats, ISO]):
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


def parse_durations(text: Strings, pattern: str | None) -> Numbers:
    if pattern == HOURS:
        text = pa.array([_on_24_hours(cell.strip()) for cell in text.to_pylist()], pa.string())
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^(\d+:\d\d)$", r"\1:00")
    cells = np.where(pc.match_substring_regex(text, f"^(?:{DURATION.pattern})$"), text, "NaT")
    return Numbers.of_times(np.asarray(pd.to_timedelta(cells, errors="coerce")))


def spoken_time(cell: str) -> re.Match[str] | None:
    """The parts of a time that is written as `HOURS` says."""
    time = SPOKEN_TIME.fullmatch(cell)
    spoken = time and (time["half"] or (time["minute"] and "h" in cell.lower()) or cell[2::3] == "..")
    return time if spoken else None


def _on_24_hours(cell: str) -> str:
    if not (time := spoken_time(cell + "00" * cell.endswith("h"))):
        return cell
    hour = int(time["hour"]) % 12 + 12 * (time["half"] in "pP") if time["half"] else int(time["hour"])
    return f"{hour}:{time['minute'] or '00'}:{time['second'] or '00'}"


def _formats(cell: str) -> list[str]:
    if _ISO.fullmatch(cell):
        return [ISO]
    if not (match := _DATE.fullmatch(cell)):
        return []
    first, gap, second, last_gap, third, before_time, seconds, fraction, half, offset = match.groups("")
    if not third and 4 not in (len(first), len(second)):  # a code such as "plan-2"
        return []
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

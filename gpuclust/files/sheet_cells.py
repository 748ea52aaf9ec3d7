"""A column as a workbook's cells: numbers and dates as such, each in a format that shows what it said.

A cell that a workbook could not hold exactly stays text.
"""

import datetime
import decimal
import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.files.batches import Spelling, as_text
from gpuclust.files.numerals import Numerals, holds_no_value, is_number

_DIGITS, _FLOAT_DIGITS = 15, 17  # that Excel keeps of a typed number, and that programs print of a float
_GENERAL_DIGITS = 11  # beyond which Excel's default format shows 1.2E+11
_DAY_ZERO = datetime.datetime(1899, 12, 30)
_DATE, _TIME = "yyyy-mm-dd", "hh:mm:ss"
_PARTS = (
    r"^(?P<before>[^\d]*?)(?P<digits>[.,]?\d(?:[\d.,'\x{2019}\p{Zs}]*\d)?(?:[eE][-+]?\d+)?)(?P<after>\D*)$"
)
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$"
_BEYOND_EXCEL = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d)|:\d\d\.\d{3}0*[1-9]"  # a time zone, or microseconds
_SIGNS = re.compile(r"[-+\N{MINUS SIGN}\N{EN DASH}()]")


class Cell(NamedTuple):
    """Text, a truth value or a number, and its number format. Dates are numbers of days.

    A cell with a `fill`, even an empty one, also wraps its text.
    """

    value: str | float | bool
    format: str | None = None
    fill: str | None = None


def sheet_cells(column: pd.Series, spelling: Spelling | None) -> list[Cell | None]:
    """None is an empty cell. Text is searched for numbers and dates only if a `spelling` is given."""
    if spelling is None or not isinstance(column.dtype, pd.StringDtype):
        return [
            None if gap else typed_cell(cell)
            for cell, gap in zip(_objects(column), column.isna(), strict=True)
        ]
    encoded = pc.dictionary_encode(as_text(column).combine_chunks())
    text = pc.utf8_trim_whitespace(encoded.dictionary)
    codes = np.asarray(encoded.indices.fill_null(-1))
    counts = np.bincount(codes[codes >= 0], minlength=len(text)) * ~holds_no_value(text)
    found = _dates(text, counts, spelling) or _numbers(text, counts, spelling)
    cells = [found.get(code) or Cell(cell) for code, cell in enumerate(encoded.dictionary.to_pylist())]
    return list(map([*cells, None].__getitem__, codes.tolist()))


def typed_cell(value: Any) -> Cell:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bool) or (isinstance(value, float) and math.isfinite(value)):
        return Cell(value)
    if isinstance(value, int) and abs(value) < 10**_DIGITS:
        return Cell(value, "0" if abs(value) >= 10**_GENERAL_DIGITS else None)
    if isinstance(value, decimal.Decimal) and value.is_finite() and len(value.as_tuple().digits) <= _DIGITS:
        return Cell(float(value))
    if isinstance(value, datetime.timedelta):
        return Cell(value / datetime.timedelta(1), "[h]:mm:ss")
    if isinstance(value, datetime.time) and not value.tzinfo:
        return Cell((datetime.datetime.combine(_DAY_ZERO, value) - _DAY_ZERO) / datetime.timedelta(1), _TIME)
    if isinstance(value, datetime.date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        clock = value.time() if isinstance(value, datetime.datetime) else datetime.time()
        days = (datetime.datetime.combine(value, clock) - _DAY_ZERO) / datetime.timedelta(1)
        return Cell(days, _DATE if clock == datetime.time() else f"{_DATE} {_TIME}")
    return Cell(str(value))


def _objects(column: pd.Series) -> list[Any]:
    is_nested = isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_nested(column.dtype.pyarrow_dtype)
    try:
        return list(as_text(column).to_pylist() if is_nested else column.tolist())
    except (OverflowError, ValueError):  # times beyond the year 9999
        return list(as_text(column).to_pylist())


def _dates(text: pa.Array, counts: NDArray[np.intp], spelling: Spelling) -> dict[int, Cell]:
    """By their positions in `text`."""
    if spelling.read_dates is not None:
        times = spelling.read_dates(text)
    elif _is_most(is_iso := _matches(text, _ISO_DATE), counts):
        times = pd.to_datetime(np.where(is_iso, text, ""), format="ISO8601", errors="coerce").to_numpy()
    else:
        return {}
    exact = ~np.isnat(times) & ~_matches(text, _BEYOND_EXCEL)
    is_month = _matches(text, r"^[\pL\d]+[-/. ][\pL\d]+$") & ~_matches(text, ":")
    found = {
        int(at): typed_cell((times[at] + np.timedelta64(500, "us")).astype("M8[ms]"))
        for at in np.flatnonzero(exact)
    }
    return {
        at: Cell(cell.value, "yyyy-mm") if is_month[at] else cell for at, cell in found.items() if cell.format
    }


def _numbers(text: pa.Array, counts: NDArray[np.intp], spelling: Spelling) -> dict[int, Cell]:
    """By their positions in `text`. A code is no number, nor is a cell whose unit is not its column's."""
    is_code = _matches(text, rf"^[^\d.,]*(0\d|\d{{{_DIGITS + 1},}}$)")
    if _is_most(is_code | _matches(text, r"^\+\d{7}"), counts):  # or phone numbers
        return {}
    if spelling.decimal is None and (is_code.any() or not _is_most(is_number(text), counts)):
        return {}
    parts = pc.extract_regex(text, _PARTS)
    digits = Numerals(pc.struct_field(parts, "digits").fill_null(""))
    proven, doubtful, likely = digits.marks()[:3]
    mark = (
        proven
        or spelling.decimal
        or likely
        or ("." if doubtful is None or ("." in doubtful and spelling.trusts_point) else "")
    )
    if not mark:
        return {}
    values = digits.parse(mark).values.tolist()
    exact = digits.fits[mark] & ~is_code & ~_matches(text, rf"[1-9](\D?\d){{{_FLOAT_DIGITS},}}")

    shapes = pc.dictionary_encode(pc.replace_substring_regex(text, r"\d", "2"))  # far fewer than the cells
    styles = [_style(shape, mark) for shape in pc.extract_regex(shapes.dictionary, _PARTS).to_pylist()]
    shape_of, ends_in_zero = np.asarray(shapes.indices), _matches(text, "0$")
    units = np.array([style.unit for style in styles], object)[shape_of]
    usual = pd.Series(counts[exact & (units != "")]).groupby(units[exact & (units != "")]).sum()
    unit = usual.idxmax() if len(usual) else ""
    exact &= (units == unit) | ((units == "") & ("%" not in unit))  # a percentage is stored as a share
    found = {}
    for at in np.flatnonzero(exact).tolist():
        style, value = styles[shape_of[at]], values[at]
        if math.isfinite(value):
            value = float(decimal.Decimal(repr(value)).scaleb(-2)) if "%" in style.unit else value
            found[at] = Cell(
                style.sign * value, None if style.is_plain and not ends_in_zero[at] else style.format
            )
    return found


class _Style(NamedTuple):
    """How a number was written. A plain one needs its format only to show zeros at its end."""

    unit: str = ""
    sign: int = 1
    format: str | None = None
    is_plain: bool = False


def _style(parts: dict[str, str] | None, mark: str) -> _Style:
    if parts is None:
        return _Style()
    before, digits, after = parts["before"], parts["digits"], parts["after"]
    signs = "".join(_SIGNS.findall(before)) + ("-" if after == "-" else "")
    before, after = _SIGNS.sub("", before), after.removesuffix(")" if "(" in signs else "-")
    mantissa, _, exponent = digits.lower().partition("e")
    whole, _, decimals = mantissa.partition(mark)
    number = ("0" if whole.isdecimal() or not whole else "#,##0") + (decimals and "." + "0" * len(decimals))
    code = _literal(before) + number + (exponent and "E+00") + _literal(after)
    is_plain = code == number and "," not in number and (bool(decimals) or len(whole) <= _GENERAL_DIGITS)
    code = f"{code};\\({code}\\)" if "(" in signs else f"+{code};-{code}" if "+" in signs else code
    unit = before.strip() + after.strip()
    return _Style(
        unit,
        -1 if signs.strip("+") else 1,
        None if is_plain and not decimals else code,
        is_plain and "(" not in signs,
    )


def _literal(text: str) -> str:
    """Text in a number format. A percent sign stays outside the quotes, where it multiplies by 100."""
    return "%".join(part and '"' + part.replace('"', '"\\""') + '"' for part in text.split("%", 1))


def _is_most(marked: NDArray[np.bool_], counts: NDArray[np.intp]) -> bool:
    return bool(counts[marked].sum() * 2 > counts.sum())


def _matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern))

"""Numbers written as text. Headers, totals and the typing of columns all ask this one parser."""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Among numbers or dates these mean "no value". Among words most of them are words.
NO_VALUE = frozenset(
    {"", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "null"}
    | {
        "none",
        "nil",
        "missing",
        "unknown",
        "<na>",
        "\\n",
        "#n/a",
        "#div/0!",
        "#value!",
        "#ref!",
        "#name?",
        "#num!",
        "#null!",
    }
)

SLIP_SHARE = 0.02

_CURRENCY = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|Rp\.?|RM|kr\.?|zł|Kč"
_UNIT = rf"(?:(?:US|R|A|C|HK|NZ)?\p{{Sc}}|%|{_CURRENCY})"
_SPACE = r"[\s\p{Zs}]"
_GAP = r"\p{Zs}'\x{2019}"
_CLEANING = (
    (r"[\x{2212}\x{2013}]", "-"),
    (rf"^([-+(]?){_SPACE}*{_UNIT}{_SPACE}*", r"\1"),
    (rf"{_SPACE}*{_UNIT}(\)?)$", r"\1"),
    (r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2"),
    (r"^\+", ""),
    (r"^(?i:true)$", "1"),
    (r"^(?i:false)$", "0"),
)
_WHOLE = {
    ".": rf"\d+|[1-9]\d{{0,2}}(?:[,{_GAP}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}",  # the last is 1,23,456
    ",": rf"\d+|[1-9]\d{{0,2}}(?:[.{_GAP}]\d{{3}})+",
}
_NUMBER = {
    mark: rf"^-?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"
    for mark, whole in _WHOLE.items()
}
_WITH_UNIT = (
    rf"^(?P<number>\D{{0,5}}\d(?:[\d.,{_GAP}]*\d)?(?:[eE][-+]?\d+)?)(?P<gap>{_SPACE}*)(?P<unit>[^\d\s].*)$"
)
_SIGNS = re.compile(rf"[$£€¥₹₩₽₺₪₫฿%]|{_CURRENCY}")
_SAME_SIGN = {
    "USD": "$",
    "CAD": "$",
    "AUD": "$",
    "GBP": "£",
    "EUR": "€",
    "JPY": "¥",
    "CNY": "¥",
    "INR": "₹",
    "Rs": "₹",
}
_OTHER_DIGITS = r"[\x{0660}-\x{0669}\x{06F0}-\x{06F9}\x{0966}-\x{096F}\x{09E6}-\x{09EF}\x{0E50}-\x{0E59}]"
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_WORD = re.compile(rf"(?!{_CURRENCY}|[A-Z]{{1,2}}[^\w\s]|(?i:true|false|inf))[A-Za-z]")
# A quick test that spares columns of words the parsing.
MAY_BE_NUMBER = re.compile(rf"(?i:true|false)|(?:{_CURRENCY}|[A-Z]{{1,2}}\$|\W)*\d(?:{_CURRENCY}|[\d\WeE])*")


class Parsed(NamedTuple):
    """Floats, in which NaN is missing; or integers too large for floats, missing where `absent`."""

    values: NDArray[Any]
    absent: NDArray[np.bool_] | None = None


class Marks(NamedTuple):
    """What a column's text says of its decimal mark.

    Attributes
    ----------
    proven : the mark that some cells need, or None.
    doubtful : a cell such as "1,234" that reads either way, or None.
    likely : how the other cells suggest that it reads, or None.
    """

    proven: str | None = None
    doubtful: str | None = None
    likely: str | None = None


def parse_plain(text: Any, with_points: bool = True) -> Parsed | None:
    """The numbers, if every cell is null or written as a program would write it."""
    if not with_points and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    try:
        text[:32].cast(pa.float64())  # a cast that fails is slow
        values = np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if max(-np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)) >= 2**53:
        for integers in (pa.int64(), pa.uint64()):
            try:
                exact = np.asarray(text.cast(integers).fill_null(0))
            except pa.ArrowInvalid:
                continue
            return Parsed(exact, np.asarray(text.is_null()) if text.null_count else None)
    return Parsed(values)


class Numerals:
    """Text without its signs of currency and percent, and the decimal marks under which it is a number."""

    def __init__(self, text: Any) -> None:
        self.original = text = pc.utf8_trim_whitespace(text)
        if pc.any(pc.match_substring_regex(text, r"[^-\d.,]|.-")).as_py():
            if (wide := _matches(text, r"[\x{FF10}-\x{FF19}]")).any():  # only those: NFKC makes 10² into 102
                text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
            if _matches(text, _OTHER_DIGITS).any():
                text = pa.array(map(_in_ascii_digits, text.to_pylist()), text.type)
            for pattern, replacement in _CLEANING:
                text = pc.replace_substring_regex(text, pattern, replacement)
        self.text = text
        self.fits = {mark: _matches(text, pattern) for mark, pattern in _NUMBER.items()}

    def marks(self) -> Marks:
        point, comma = self.fits["."], self.fits[","]
        points, commas = np.count_nonzero(point & ~comma), np.count_nonzero(comma & ~point)
        doubtful = point & comma & _matches(self.text, "[.,]")
        # A few cells such as "2,5" are slips among many such as "1,504", but "0,750" is like them.
        slips = max(points, commas) < SLIP_SHARE * np.count_nonzero(doubtful)
        if (points or commas) and (not slips or _matches(self.text, r"[.,]\d{3}$")[point ^ comma].any()):
            return Marks(proven="." if points >= commas else ",")
        if not doubtful.any():
            return Marks()
        cell = self.original[int(doubtful.argmax())].as_py()
        # Among "987" and "1,234" the comma groups thousands: as a decimal mark it would not always be
        # followed by three digits. Nor do prices have three decimals.
        bare = _matches(self.text, r"^-?[1-9]\d\d$").any() and np.count_nonzero(doubtful) > 2
        if bare or re.search("[$£€¥₹]", cell):
            return Marks(None, cell, "." if "," in cell else ",")
        return Marks(None, cell)

    def parse(self, mark: str) -> Parsed:
        """The numbers. A cell that reads only with the other mark is read with that."""
        other = "," if mark == "." else "."
        plain = pa.nulls(len(self.text), self.text.type)
        for each in (other, mark):
            if each == mark or (self.fits[other] & ~self.fits[mark]).any():
                digits = pc.replace_substring_regex(self.text, f"[{_GAP}{',' if each == '.' else '.'}]", "")
                plain = pc.if_else(self.fits[each], pc.replace_substring(digits, ",", "."), plain)
        numbers = parse_plain(plain)
        assert numbers is not None
        return numbers


def is_number(text: Any) -> NDArray[np.bool_]:
    """Marks the cells that are numbers under either decimal mark."""
    fits = Numerals(text).fits
    return np.asarray(fits["."] | fits[","])


def numbers_among(cells: Iterable[str]) -> set[str]:
    """`is_number` for a few cells. Most can be told sooner than Arrow compiles its patterns."""
    cells = set(cells)
    found = set(filter(_PLAIN.fullmatch, cells))
    if others := [cell for cell in cells - found if not is_surely_a_word(cell)]:
        found.update(compress(others, is_number(pa.array(others, pa.string()))))
    return found


def is_surely_a_word(cell: str) -> bool:
    """Whether the cell is empty, or starts with letters that no number starts with."""
    return not cell or bool(_WORD.match(cell))


def split_units(text: Any) -> tuple[Any, Any, NDArray[np.bool_]]:
    """What cells such as "36.1 kg" hold up to the number's end, and after it; and which have a gap there.

    Both are null in other cells.
    """
    parts = pc.extract_regex(
        pc.utf8_trim_whitespace(text), _WITH_UNIT.replace("\\d", "\\p{Nd}").replace("\\D", "\\P{Nd}")
    )
    number, gap, unit = parts.flatten()
    return number, unit, np.asarray(pc.not_equal(gap, "").fill_null(False))


def sign_in(cell: str) -> tuple[str, bool] | None:
    """A cell's sign of currency or percent, in one spelling, and whether it comes before the number."""
    if not (sign := _SIGNS.search(cell)):
        return None
    return _SAME_SIGN.get(spelling := sign[0].rstrip("."), spelling), not re.search(
        r"\d", cell[: sign.start()]
    )


def holds_no_value(text: Any) -> Any:
    """Marks the cells that say that they are missing."""
    lowered = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    return np.asarray(pc.is_in(lowered, pa.array(NO_VALUE, text.type)))


def proves_point(text: Any) -> bool:
    """Whether plain numbers hold a point that cannot be a thousands separator."""
    first = text[:64].to_pylist()
    return any("." in cell and not re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in first)


def is_padded_code(text: Any, counts: Any) -> bool:
    """Whether numbers are digits with leading zeros: often, or in codes of one width. One "07" is a slip."""
    if not pc.any(pc.starts_with(text := pc.utf8_trim_whitespace(text), "0")).as_py():
        return False
    padded = counts[_matches(text, r"^0\d+$")].sum()
    if not padded or counts[_matches(text, r"\d[.,]\d")].any():
        return False
    digits = _matches(text, r"^\d+$")
    widths = np.bincount(np.asarray(pc.utf8_length(text))[digits], counts[digits])
    return bool(padded > 0.02 * widths.sum() or (widths.argmax() > 2 and widths.max() > 0.95 * widths.sum()))


def _in_ascii_digits(cell: str | None) -> str | None:
    marks = {0x066B: ".", 0x066C: ","}  # the Arabic ones
    return cell and re.sub(r"\d", lambda digit: str(int(digit[0])), cell).translate(marks)


def _matches(text: Any, pattern: str) -> Any:
    return np.asarray(pc.match_substring_regex(text, pattern))

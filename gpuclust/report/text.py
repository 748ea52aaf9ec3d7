"""Names, counts and numbers as people read them."""

import math
import re
from collections.abc import Sequence

# Control characters, line and paragraph separators, overrides of the writing direction, and non-characters.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with line breaks and terminal commands spelled out."""
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    """At most so many characters. The end is kept too, since long names often differ only there."""
    if len(text) <= most:
        return text
    end = most // 3
    return f"{text[: most - end - 1]}…{text[-end:]}"


def column_name(name: object, most: int = 10_000) -> str:
    words = f"column {name}" if isinstance(name, int) else printable(str(name).strip())
    return shortened(words or "(unnamed)", most)


def counted(count: float, noun: str) -> str:
    return f"{amount(count)} {noun}{'' if count == 1 else 's'}"


def amount(size: float) -> str:
    """A number of rows, or their weight."""
    return f"{size:,.0f}" if size >= 100 or size == round(size) else f"{size:.3g}"


def percent(share: float) -> str:
    """A whole percentage that says 0% only of none, and 100% only of all."""
    if 1e-9 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{abs(share):.0%}"


def last_place(spread: float) -> int:
    """The power of ten of the last digit that matters among values that lie about `spread` apart."""
    return math.floor(math.log10(spread or 1) - 1.3)


def number(value: float, spread: float) -> str:
    """A value with the digits that matter among others that lie about `spread` apart."""
    if not math.isfinite(value):
        return "missing"
    place = last_place(spread or abs(value))
    if abs(value) >= 1e15 or place < -8:
        digits = math.floor(math.log10(abs(value) or 1)) - place + 1
        return f"{value:.{min(max(digits, 3), 17)}g}"
    if 0 < abs(value) < 10.0 ** (place + 1) and place >= 0:  # small beside the spread, but not nothing
        place = max(math.floor(math.log10(abs(value))) - 1, -1)
    rounded = round(value, -place) + 0.0
    grouping = "," if abs(rounded) >= 10_000 or spread > 100 else ""  # so that a year stays 1987
    return f"{rounded:{grouping}.{max(0, -place)}f}"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def exactly(value: float, digits: int = 10) -> str:
    """A cell's own value, without trailing zeros."""
    return f"{float(f'{value:.{digits}g}'):{',' if abs(value) >= 10_000 else ''}.15g}"


def with_unit(digits: str, prefix: str, suffix: str) -> str:
    """A minus goes before a currency sign."""
    sign = "-" * digits.startswith("-")
    return printable(f"{sign}{prefix}{digits.removeprefix('-')}{suffix}")


def aligned(lines: Sequence[Sequence[str]], sides: str) -> list[str]:
    """A table whose columns are set left (<) or right (>)."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map("{:{}{}}".format, line, sides, widths)).rstrip() for line in lines]

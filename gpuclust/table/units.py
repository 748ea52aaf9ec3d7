"""Numbers with a unit or a magnitude after them: "36.1 kg", "3,500円", "1.2M"."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.files import numerals
from gpuclust.table.values import Floats, Strings

type Units = tuple[tuple[str, float], ...]  # each spelling in lower case, and what it multiplies by

SLIP_SHARE = 0.05  # of the cells may have another unit, and are then missing
UNIT_SHARE = 0.2  # of the cells must have the unit, if others have none
FEW_NUMBERS = 5  # "3G", "4G" and "5G" are names
MOST_UNITS = 4  # more different endings are letters of a code
PROBE = 512

_MAGNITUDES = {
    **dict.fromkeys(["k", "千", "тыс"], 1e3),
    **dict.fromkeys(["万", "萬", "만"], 1e4),
    **dict.fromkeys(["lac", "lakh"], 1e5),
    **dict.fromkeys(["m", "mn", "mio", "million", "млн"], 1e6),
    **dict.fromkeys(["cr", "crore"], 1e7),
    **dict.fromkeys(["億", "亿", "억"], 1e8),
    **dict.fromkeys(["b", "bn", "billion", "млрд"], 1e9),
}
# One word, or a few that are no proper name such as "Elm Road". Codes go on in digits or punctuation.
_UNIT = re.compile(
    r"\+? ?(?:[^\W\d]|[°º\"'\N{PRIME}\N{DOUBLE PRIME}‰/\u2100-\u214f\u3300-\u33ff])[^@,;|:_]{0,15}|\+"
)
_NO_UNIT = re.compile(
    r"\S*\s.*[A-Z][a-z]{2}|.*\s(?:St|Rd|Dr|Ln)\b|.*(?<![/\d])\d\d|(?:st|nd|rd|th)\b|\D*\d\D+\d"
)


class Written(NamedTuple):
    """What stands around a column's numbers.

    Attributes
    ----------
    prefix, suffix : to show with a number.
    mixed : the units, if there are several that make no one scale.
    """

    units: Units = ()
    prefix: str = ""
    suffix: str = ""
    mixed: tuple[str, ...] = ()


def find_units(text: Strings, counts: NDArray[Any]) -> Written:
    """From different cells, each of which stands for so many rows."""
    signs, rows = Counter[tuple[str, bool]](), counts.tolist()
    for cell, count in zip(text[:PROBE].to_pylist(), rows, strict=False):
        if sign := numerals.sign_in(cell):
            signs[sign] += count
    if (
        len(mixed := _common(Counter({sign: signs[sign, True] + signs[sign, False] for sign, _ in signs})))
        > 1
    ):
        return Written(mixed=mixed)
    symbol, leads = max(sorted(signs), key=signs.__getitem__, default=("", True))
    signed = Written(prefix=symbol) if leads else Written(suffix=symbol if symbol == "%" else f" {symbol}")

    plain = numerals.is_number(text)
    numbers, endings, spaced = numerals.split_units(text)
    with_unit = np.flatnonzero(numerals.is_number(numbers.fill_null("")) & ~plain & (counts > 0))
    stems, spellings = Counter[str](), dict[str, Counter[str]]()
    for at, ending in zip(with_unit.tolist(), endings.take(with_unit).to_pylist(), strict=True):
        if _UNIT.fullmatch(ending) and not _NO_UNIT.match(ending):
            stem = re.sub(r"^\+ ?|(?<=[a-z]{2})s?\.?$|[.+]$", "", ending.lower())
            stems[stem] += rows[at]
            spellings.setdefault(stem, Counter())[ending] += rows[at]
    bare, many = counts[plain].sum() + stems[""], len(with_unit) + np.count_nonzero(plain) > FEW_NUMBERS
    named = Counter({stem: count for stem, count in stems.items() if stem})
    scaled = named.keys() & _MAGNITUDES.keys()
    if not stems or not (many or (2 * named.total() > bare and spaced[with_unit].any())):
        return signed
    if (
        scaled
        and scaled >= set(_common(named))
        and (signs or len(scaled) > 1 or (bare and not scaled & {"m", "b"}))
    ):
        return signed._replace(units=_spelled(_MAGNITUDES | {"": 1.0}, spellings))
    if named.total() < UNIT_SHARE * (named.total() + bare):
        return signed._replace(units=(("+", 1.0),)) if stems[""] and len(text) > 2 * FEW_NUMBERS else signed
    if len(common := _common(named)) != 1:
        return Written(mixed=common) if len(common) <= MOST_UNITS else signed
    shown = max(sorted(spellings[common[0]]), key=spellings[common[0]].__getitem__).removeprefix("+").strip()
    gap = " " * bool(spaced[with_unit].any())
    return signed._replace(units=_spelled({common[0]: 1.0, "": 1.0}, spellings), suffix=gap + shown)


def strip_units(text: Strings, units: Units) -> tuple[Strings, Floats]:
    """The cells without any of these units, and what each is to be multiplied by."""
    numbers, endings, _ = numerals.split_units(text)
    spellings, factors = zip(*units, strict=True)
    which = pc.index_in(pc.utf8_lower(endings), pa.array(spellings, endings.type))
    return pc.if_else(which.is_valid(), numbers, text), np.array([*factors, 1.0])[
        np.asarray(which.fill_null(-1))
    ]


def _common(rows: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(unit for unit, count in rows.items() if count > SLIP_SHARE * rows.total()))


def _spelled(factors: dict[str, float], seen: dict[str, Counter[str]]) -> Units:
    """Each stem as it was seen, and as it may be in new rows."""
    units: dict[str, float] = {}
    for stem, factor in factors.items():
        usual = [stem, *[f"{stem}s"] * (len(stem) > 1 and stem in seen and stem.isascii())] if stem else []
        units |= dict.fromkeys([*usual, *(ending.lower() for ending in seen.get(stem, ()))], factor)
    return tuple(sorted(units.items()))

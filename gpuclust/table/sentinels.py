"""Numbers that stand for "no value", such as -999, or 99 in an item from 1 to 5.

Such a code is repeated, is negative or all nines, and stands alone outside the rest of its column.
"""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from gpuclust.table.distributions import Distributions
from gpuclust.table.identifiers import words_of
from gpuclust.table.values import Floats

ALONE = 1.5  # times the widest step between the values next to it
FAR = 0.5  # times the range of the other values
NEAR = 0.1  # times that range; any nearer, a high value is just the end of the tail
SPIKE = 3.0  # times the rows of any value next to it
ITEM_STEPS = 12  # the most answers that a question offers
SHARED = 3  # columns in which the same value stands alone, for that to be enough
MOST_CODES = 4  # at one end, as in 96, 97, 98, 99

_NINES = re.compile(r"9+|99+\.9+")
_RELATED = re.compile(r"9+[5-8]|7{2,}|8{2,}|[78]")  # "refused", "does not know" and the like
_YEAR_9999 = np.datetime64("9999-01-01").astype(int)
_EPOCHS = np.array(["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01"], "M8[D]").astype(
    int
)
_PRICES = frozenset({"price", "cost", "fee", "charge", "fare"})


class _Suspect(NamedTuple):
    """Some values at one end of a column. If it is not `sure`, other columns have to bear it out."""

    codes: tuple[float, ...]
    sure: bool
    alone: bool


def find_sentinels(found: Distributions, names: Mapping[int, Hashable]) -> dict[int, tuple[float, ...]]:
    """The codes in those of these lines that have any."""
    # Without weights, a column whose extremes are single cells can only have a code that another has.
    ends = found.sorted[:, [0, 1, -2, -1]].tolist() if found.sorted.shape[1] > 2 else []
    repeated = found.row_weights is not None or any(a == b or c == d for a, b, c, d in ends)
    lines = (
        [line for line in names if _may_be_code(ends[line][0], ends[line][-1])] if ends and repeated else []
    )
    suspects = [(line, each) for line in lines for each in _suspects(*found.distinct(line), names[line])]
    certain = {code for _, each in suspects if each.sure for code in each.codes}
    seen = Counter(code for _, each in suspects if each.alone for code in each.codes)
    certain |= {code for code, columns in seen.items() if columns >= SHARED}
    codes: dict[int, tuple[float, ...]] = {}
    for line, each in suspects:
        if each.sure or certain.issuperset(each.codes):
            codes[line] = codes.get(line, ()) + each.codes
    return codes


def find_placeholder_dates(found: Distributions, line: int) -> tuple[float, ...]:
    """The days in a date column that systems write for "never" and "unknown"."""
    days, rows = found.distinct(line)
    if len(days) < 3:
        return ()
    never = days[-1] >= _YEAR_9999 and abs(days[-1] * 86_400 - round(days[-1] * 86_400)) < 1e-3
    unknown = days[0] in _EPOCHS and rows[0] > 1 and days[1] - days[0] > FAR * (days[-1 - never] - days[1])
    return tuple(days[[0, -1]][[unknown, never]].tolist())


def _may_be_code(low: float, high: float) -> bool:
    usual = _NINES.fullmatch(_spell(high)) or _RELATED.fullmatch(_spell(high))
    return bool(usual or (low < 0 and (low.is_integer() or _NINES.fullmatch(_spell(-low)))))


def _suspects(values: Floats, rows: Floats, name: Hashable) -> list[_Suspect]:
    """Codes at the top are judged without any negative values, which may be codes too."""
    suspects, start = [], min(int(np.searchsorted(values, 0)), MOST_CODES)
    if top := _at_top(values[start:], rows[start:], name):
        suspects.append(top)
        values, rows = values[: -len(top.codes)], rows[: -len(top.codes)]
    return [*suspects, bottom] if (bottom := _at_bottom(values, rows)) else suspects


def _at_top(values: Floats, rows: Floats, name: Hashable) -> _Suspect | None:
    for count in range(1, min(MOST_CODES, len(values) - 2) + 1):
        rest, spelled = values[:-count], list(map(_spell, values[-count:]))
        if not (_NINES.fullmatch(spelled[0]) or _RELATED.fullmatch(spelled[0])):
            break
        gap, nines = values[-count] - rest[-1], bool(_NINES.fullmatch(spelled[-1]))
        next_too = (
            count < MOST_CODES and len(rest) > 2 and rest[-1] > 10 and _NINES.fullmatch(_spell(rest[-1]))
        )
        if gap <= ALONE * _widest_step(rest[::-1]) or (
            next_too and rest[-1] - rest[-2] > FAR * np.ptp(rest[:-1])
        ):
            continue
        if values[-count] < 10 and (rest != np.rint(rest)).any():
            break
        if 2 * sum(_spell(value).endswith("9") for value in rest[-20:]) > len(rest[-20:]):  # a price list
            break
        if gap < NEAR * np.ptp(rest):
            continue
        repeated = rows[-count:].sum() > 1
        priced = values[-1] < 1000 and bool(_PRICES & set(words_of(name)))
        sure = (
            (nines or (values[-1] > 10 and np.ptp(rest) <= ITEM_STEPS))
            and repeated
            and not priced
            and gap > FAR * np.ptp(rest)
        )
        return _Suspect(tuple(map(float, spelled)), bool(sure), bool(repeated and nines))
    return None


def _at_bottom(values: Floats, rows: Floats) -> _Suspect | None:
    negative = int(np.searchsorted(values, 0))
    for count in dict.fromkeys([negative if negative <= MOST_CODES else 1, 1]) if negative else ():
        rest, spelled = values[count:], list(map(_spell, -values[:count]))
        usual = all(_NINES.fullmatch(text) or _RELATED.fullmatch(text) or len(text) == 1 for text in spelled)
        if (
            len(rest) < 2
            or -values[0] == values[-1] <= 10
            or not (usual or (count == 1 and spelled[0].isdigit()))
        ):
            continue  # -2, -1, 1, 2 is a scale
        gap, repeated = rest[0] - values[count - 1], bool((rows[:count] > 1).all())
        alone, far = gap > ALONE * _widest_step(rest), gap >= FAR * np.ptp(rest)
        alone &= gap > 2 or len(rest) <= ITEM_STEPS  # -1 and 1 are neighbours among quantities
        # Among amounts that are never negative, -1 need not be far.
        apart = count == negative and len(rest) > 2
        spike = apart and rows[count - 1] > SPIKE * rows[count : count + 3].max()
        marker = usual and any(text == "1" or _NINES.fullmatch(text) for text in spelled)
        sure = (marker and (spike or (alone and (far or count == negative)))) or (
            alone and far and len(rest) > 4
        )
        if alone or sure or (apart and count == 1):
            codes = tuple(-float(text) for text in spelled)
            return _Suspect(codes, bool(sure and repeated), bool(alone and repeated))
    return None


def _widest_step(values: Floats) -> float:
    """Among the first half of the different values."""
    return float(np.abs(np.diff(values[: len(values) // 2 + 2])).max())


def _spell(value: float) -> str:
    """To the digits that float32 holds, unless it is whole."""
    return f"{value:.0f}" if value == round(value) else f"{value:.7g}"

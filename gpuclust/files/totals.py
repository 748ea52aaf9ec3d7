"""Rows that add up other rows, as spreadsheets have them.

Such a row shows up to three signs: a word like "Total", gaps in columns that are otherwise full, and numbers
that are the sums of the rows next to it. The sums and one more sign make it certain, and in the last row
several sums do. The other two signs without the sums leave a doubt.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.files.batches import as_text
from gpuclust.files.numerals import (
    Numerals,
    holds_no_value,
    is_surely_a_word,
    parse_plain,
    proves_point,
    split_units,
)

HEAD_ROWS, TAIL_ROWS = 2000, 20  # a table that has totals shows one among these
LABEL_COLUMNS = 4  # and names it this far to the left
TRIED_ROWS = 20  # suspects that show whether the rest are worth the sums
FEW_ROWS = 3  # among so few, 1 + 2 = 3 is chance
SUM_TOLERANCE, MEAN_TOLERANCE = 1e-3, 2e-2  # for cells that were rounded when they were saved

_WORDS = (
    "(sub-?|sous-)?totals?|(gesamt|zwischen)?summe|(gesamt|teil)?ergebnis|(ins)?gesamt|somme|totale|totaal"
    "|summa|suma|razem|итого?|всего|[合小总総總][计計]|합계|소계"
)
_PLAIN_LABEL = rf"(?i)(^|\s)({_WORDS})[\s:]*$|^\s*(sub-?total|(sum|average)[\s:]*$)"
_ANY_LABEL = rf"{_PLAIN_LABEL}|^\s*({_WORDS}|sum|all|overall|mean)([\s:]|$)"  # also common among data

type Mask = NDArray[np.bool_]


class Totals(NamedTuple):
    """Positions of rows."""

    certain: list[int]
    doubtful: list[int]


def find_totals(frame: pd.DataFrame, *, is_first: bool = True, is_last: bool = True) -> Totals:
    """The totals in a batch. Nothing is certain unless the batch is the whole table."""
    head, tail = frame[: HEAD_ROWS * is_first], frame[-TAIL_ROWS:]
    at_end = (
        is_last
        and len(frame) > 1
        and (_ends_large(tail) or 0 < _labelled(tail, _PLAIN_LABEL).sum() <= FEW_ROWS)
    )
    if not at_end and not (_labelled(head, _ANY_LABEL).any() and any(_judge(head, False))):
        return Totals([], [])
    found = _judge(frame, is_last)
    if is_first and is_last:
        return found
    ends_so = at_end and _labelled(tail, _PLAIN_LABEL)[-1] and _ends_large(tail)
    return Totals([], sorted(found.certain + found.doubtful + [len(frame) - 1] * bool(ends_so)))


def _judge(frame: pd.DataFrame, is_last: bool) -> Totals:
    columns = [as_text(column).combine_chunks().fill_null("") for _, column in frame.items()]
    gaps: Mask = np.column_stack(list(map(holds_no_value, columns)))
    values = np.column_stack(list(map(_numbers, columns)))
    values = values[:, np.isfinite(values).sum(axis=0) > (~gaps).sum(axis=0) / 2]
    labelled, plain = _labelled(frame, _ANY_LABEL), _labelled(frame, _PLAIN_LABEL)
    at_end = is_last & (np.arange(len(frame)) == len(frame) - 1)
    alike = gaps.any(axis=1) & (gaps <= gaps[-1]).all(axis=1)  # as subtotals without a word are to the total
    alike &= is_last and alike.mean() < 0.5

    def judged(suspects: Mask) -> tuple[Mask, Mask]:
        gapped = (gaps & ~gaps[~suspects].any(axis=0)).any(axis=1)
        return _adding_up(values, suspects, labelled, gapped, at_end), plain & gapped

    # The widest circle of suspects of which most add up. In any other they are data and match by chance,
    # as where "total" is a category.
    for suspects in (plain | alike | (labelled & at_end), labelled, plain):
        certain, doubtful = judged(suspects)
        if certain[~at_end].sum() * 2 > suspects[~at_end].sum():
            break
    else:
        certain, doubtful = judged(at_end)
        doubtful |= judged(plain)[1] & (plain.sum() <= FEW_ROWS or _labelled(frame, "(?i)sub-?total|.total$"))
    return Totals(np.flatnonzero(certain).tolist(), np.flatnonzero(doubtful & ~certain).tolist())


def _adding_up(
    values: NDArray[np.float64], suspects: Mask, labelled: Mask, gapped: Mask, at_end: Mask
) -> Mask:
    """Marks the suspects that sum the other rows between themselves and a suspect or an end of the table."""
    counted = np.isfinite(values) & ~suspects[:, None]
    rows = np.flatnonzero(suspects)
    bounds = np.concatenate([rows, [0, len(values) - 1]])
    sums, counts = np.where(counted, values, 0).cumsum(axis=0)[bounds], counted.cumsum(axis=0)[bounds]
    sums[-2] = counts[-2] = 0
    certain = np.zeros(len(values), np.bool_)
    for at, row in enumerate(rows):
        own = np.isfinite(values[row])
        if at == TRIED_ROWS and certain.sum() * 2 < at:
            break
        if not values[row, own].any() or not (
            labelled[row] or gapped[row] or (at_end[row] and own.sum() > 1)
        ):
            continue
        near = np.r_[max(at - HEAD_ROWS // 10, 0) : min(at + 2, len(rows)), -2, -1]
        sizes = (counts[at] - counts[near])[:, own]
        spans = np.sign(sizes) * (sums[at] - sums[near])[:, own]
        cells, sizes = values[row, own], abs(sizes)
        is_sum = (abs(spans - cells) <= SUM_TOLERANCE * abs(cells)) & (sizes > 0)
        is_mean = (abs(spans - cells * sizes) <= MEAN_TOLERANCE * abs(cells * sizes)) & (sizes > FEW_ROWS)
        is_long, has_both = sizes.max(axis=1) > FEW_ROWS, labelled[row] and gapped[row]
        has_sum = is_long & (is_sum & (cells != 0)).any(axis=1)
        if labelled[row]:  # then the cells beside a sum may be anything: counts, rates or medians
            telling = has_both or len(cells) > 1 or at_end[row]
            fits = has_sum | (telling & is_sum.all(axis=1)) | (has_both & is_mean.all(axis=1))
        else:
            fits = has_sum & (is_sum | (gapped[row] & is_mean)).all(axis=1)
        certain[row] = fits.any()
    return certain


def _labelled(frame: pd.DataFrame, pattern: str) -> Mask:
    """Marks the rows in which one of the first cells matches."""
    columns = [as_text(column) for _, column in islice(frame.items(), LABEL_COLUMNS)]
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.large_string())
    distinct = pc.unique(cells)
    found = pc.is_in(cells, distinct.filter(pc.match_substring_regex(distinct, pattern)))
    return np.asarray(np.asarray(found).reshape(len(columns), len(frame)).any(axis=0))


def _ends_large(tail: pd.DataFrame) -> bool:
    """A quick test: whether most numbers of the last row stand well above those before them."""
    grid = tail.to_numpy(object, na_value="")
    grid = grid[:, [not is_surely_a_word(str(cell)) for cell in grid[-1]]]
    cells = pa.array([str(cell) or None for cell in grid.flat], pa.string())
    plain = parse_plain(cells) if proves_point(cells.drop_null()) else None
    values = (_numbers(cells.fill_null("")) if plain is None else plain.values).reshape(grid.shape)
    sizes = np.nan_to_num(abs(values[:, np.isfinite(values[-1])]))
    usual = np.sort(sizes[:-1], axis=0)[len(tail) * 2 // 3 - 1]
    return sizes.size > 0 and bool((sizes[-1] > min(len(tail) - 1, TAIL_ROWS) / 4 * usual).mean() >= 0.5)


def _numbers(text: pa.Array) -> NDArray[np.float64]:
    number, unit, _ = split_units(text)
    numerals = Numerals(pc.if_else(pc.match_substring_regex(unit, r"^[\pL°]").fill_null(False), number, text))
    marks = numerals.marks()
    values, absent = numerals.parse(marks.proven or marks.likely or ".")[:2]
    return np.asarray(values if absent is None else np.where(absent, np.nan, values), np.float64)

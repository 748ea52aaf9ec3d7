"""Rows that add up other rows, as spreadsheets have them.

Such a row shows up to three signs: a word like "Total", gaps in columns that are otherwise full, and numbers
that are the sums of the rows next to it. The sums and one more sign make it certain. The other two without
the sums leave a doubt.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.files.batches import as_text
from gpuclust.files.numerals import Numerals

HEAD_ROWS, TAIL_ROWS = 2000, 20  # a table that has totals shows one among these
LABEL_COLUMNS = 4  # and names it this far to the left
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
    at_end = is_last and len(frame) > 1 and (_labelled(tail, _ANY_LABEL).any() or _ends_large(tail))
    if not at_end and not (_labelled(head, _ANY_LABEL).any() and any(_judge(head, False))):
        return Totals([], [])
    found = _judge(frame, is_last, whole=is_first)
    return found if is_first and is_last else Totals([], sorted(found.certain + found.doubtful))


def _judge(frame: pd.DataFrame, is_last: bool, whole: bool = True) -> Totals:
    gaps, last = frame.isna().to_numpy(), len(frame) - 1
    labelled, plain = _labelled(frame, _ANY_LABEL), _labelled(frame, _PLAIN_LABEL)
    suspects = labelled.copy()
    if is_last and gaps[last].any() and (alike := (gaps == gaps[last]).all(axis=1)).mean() < 0.5:
        suspects |= alike  # subtotals without a word have the gaps of the last row
    values = np.column_stack([_numbers(column) for _, column in frame.items()])
    values = values[:, np.isfinite(values[~suspects]).sum(axis=0) > (~gaps[~suspects]).sum(axis=0) / 2]
    gapped = (gaps & ~gaps[~suspects].any(axis=0)).any(axis=1)
    certain = _adding_up(values, suspects, labelled, gapped, is_last)
    if certain[:last].sum() * 2 <= (suspects & ~(labelled & ~plain & ~certain))[:last].sum():
        # Most suspects are data, as where "total" is a category. The rest match by chance.
        suspects = plain & gapped & (np.arange(len(frame)) >= last - 2)
        suspects[last] = is_last and (labelled[last] or gapped[last])
        certain = _adding_up(values, suspects, labelled, gapped, is_last)
    doubtful = plain & ~certain & (gapped | (not whole and _is_large(values[-TAIL_ROWS:]) and suspects))
    if not certain[:last].any():
        names = frame.iloc[:, :LABEL_COLUMNS]
        is_category = (
            _labelled(names.where(names.apply(pd.Series.duplicated, keep=False)), _PLAIN_LABEL)
            if doubtful.any()
            else doubtful
        )
        doubtful &= ~is_category | _labelled(frame, "(?i)sub-?total")
    return Totals(np.flatnonzero(certain).tolist(), np.flatnonzero(doubtful).tolist())


def _adding_up(
    values: NDArray[np.float64], suspects: Mask, labelled: Mask, gapped: Mask, is_last: bool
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
        if not values[row, own].any() or not (labelled[row] or gapped[row]):
            continue
        near = np.r_[max(at - HEAD_ROWS // 10, 0) : min(at + 2, len(rows)), -2, -1]
        sizes = (counts[at] - counts[near])[:, own]
        spans = np.sign(sizes) * (sums[at] - sums[near])[:, own]
        cells, sizes = values[row, own], abs(sizes)
        is_sum = (abs(spans - cells) <= SUM_TOLERANCE * abs(cells)) & (sizes > 0)
        is_mean = (abs(spans - cells * sizes) <= MEAN_TOLERANCE * abs(cells * sizes)) & (sizes > FEW_ROWS)
        many, both = sizes.max(axis=1) > FEW_ROWS, labelled[row] and gapped[row]
        telling = many | (labelled[row] and (both or len(cells) > 1 or (is_last and row == len(values) - 1)))
        # Beside a sum, other cells may be anything if the row is labelled: counts, rates or medians.
        some = (is_sum & (cells != 0) & (sizes > FEW_ROWS)).any(axis=1) & (
            labelled[row] | (is_sum | is_mean).all(axis=1)
        )
        certain[row] = (some | (telling & is_sum.all(axis=1)) | (both & is_mean.all(axis=1))).any()
    return certain


def _labelled(frame: pd.DataFrame, pattern: str) -> Mask:
    """Marks the rows in which one of the first cells matches."""
    columns = [as_text(column) for _, column in frame.iloc[:, :LABEL_COLUMNS].items()]
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.large_string())
    found = pc.match_substring_regex(cells.combine_chunks(), pattern).fill_null(False)
    return np.asarray(np.asarray(found).reshape(len(columns), len(frame)).any(axis=0))


def _ends_large(tail: pd.DataFrame) -> bool:
    """A quick test of a last row without a word, which spares most tables the parsing."""
    if not tail.iloc[-1].isna().any():
        return False
    return _is_large(_numbers(pd.Series(tail.to_numpy(object).ravel())).reshape(tail.shape))


def _is_large(values: NDArray[np.float64]) -> bool:
    """Whether at least half of the last row's numbers stand well above those before them."""
    sizes = np.nan_to_num(abs(values[:, np.isfinite(values[-1])]))
    return (
        len(sizes) > 1
        and sizes.size > 0
        and bool((sizes[-1] > 2 * np.median(sizes[:-1], axis=0)).mean() >= 0.5)
    )


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    numerals = Numerals(as_text(column).combine_chunks().fill_null(""))
    marks = numerals.marks()
    values, absent = numerals.parse(marks.proven or marks.likely or ".")[:2]
    return np.asarray(values if absent is None else np.where(absent, np.nan, values), np.float64)

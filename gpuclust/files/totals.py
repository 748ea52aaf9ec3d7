"""Rows that add up other rows, as spreadsheets have them."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuclust.files.numerals import Numerals

SUBTOTAL_ROWS = 2000  # a table that has subtotals shows one this early
LABEL_COLUMNS = 4  # and names it this far to the left
MOST_TRIES = 3

_WORDS = "(sub-?|sous-)?totals?|(gesamt|zwischen)?summe|gesamt|somme|totale|totaal|suma|итого|[合小][计計]"
_TOTAL = re.compile(f"(grand )?({_WORDS}|sum|average)", re.IGNORECASE)
_SUBTOTAL = re.compile(rf"(?:^|\s)(?:{_WORDS})[\s:]*$|^sub-?total", re.IGNORECASE)


def ends_in_totals(batch: pd.DataFrame, whole: bool) -> bool:
    """A row of totals shows two of three signs: a word like "Total", gaps, and the sums of its columns."""
    last, above = batch.iloc[-1], batch.iloc[:-1]
    gaps = last.isna()
    labelled = any(
        _TOTAL.fullmatch(cell.strip(" :")) and not above[column].isin([cell]).any()
        for column, cell in last.items()
        if isinstance(cell, str)
    )
    gapped = any(above[column].notna().all() for column in last.index[gaps])
    if labelled == gapped or not whole:
        return labelled and gapped
    sums = (_is_sum(cell, above[column]) for column, cell in last[~gaps].items())
    if labelled:
        return any(sums)
    return len(above) > 3 and next(sums, False) and all(sums)  # among fewer, 1 + 2 = 3 is chance


def find_subtotal(batch: pd.DataFrame) -> int | None:
    """The position of a row that says "Subtotal" or "North total", and whose numbers are all sums."""
    labels = batch.iloc[:SUBTOTAL_ROWS, :LABEL_COLUMNS].to_numpy(object, na_value="")
    words = {cell for cell in set(labels.flat) if isinstance(cell, str) and _SUBTOTAL.search(cell)}
    rows = [row for row, cells in enumerate(labels) if not words.isdisjoint(cells)] if words else []
    for previous, row in pairwise([-1, *rows[:MOST_TRIES]]):
        group, cells = batch.iloc[previous + 1 : row], batch.iloc[row]
        totals = _numbers(cells).dropna()
        # A firm may be called Total, and in one column of few rows 1 + 2 = 3 is chance.
        telling = len(totals) > 1 or len(group) > 3 or (cells.isna() & group.notna().all()).any()
        if len(totals) and telling and all(_is_sum(cells[column], group[column]) for column in totals.index):
            return row
    return None


def _numbers(cells: pd.Series) -> pd.Series:
    numerals = Numerals(pa.array(cells.astype(str).fillna(""), pa.string()))
    return pd.Series(numerals.parse(numerals.marks().proven or ".").values, cells.index)


def _is_sum(cell: Any, above: pd.Series) -> bool:
    total = _numbers(pd.Series([cell]))[0]
    if not abs(total) > _numbers(above[:100]).abs().max():  # which settles most rows cheaply
        return False
    return bool(np.isclose(total, _numbers(above).sum(), rtol=1e-6))

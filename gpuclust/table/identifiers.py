"""Columns that name rows and say nothing about them."""

import re
from collections.abc import Hashable
from itertools import compress
from typing import Any

import numpy as np

from gpuclust.limits import MAX_LEVELS
from gpuclust.table.distributions import Distributions
from gpuclust.table.survey import Survey
from gpuclust.table.values import Labels, spell_all

NEARLY_UNIQUE = 0.95
ROW_NUMBER_ROWS = 50
FEW_VALUES = 20  # text with more, and over half distinct, is free text

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "identifier", "pk"})
_ID_ENDING = re.compile(
    r"key|no|nr|number|idx|code|ref|#|ssn|phone|telephone|mobile|tel|ip|serial|sku"
    r"|(?:cust|customer|client|user|member|account|order|row|record|item|product|patient|student|employee"
    r"|person|passenger|transaction|invoice|session|case|ticket)(?:id|no|nr|num|number|key)"
)
_ROW_NAMES = (["index"], ["row"], ["unnamed"])


def identifier_reason(name: Hashable, found: Distributions, line: int, n_rows: int) -> str | None:
    """Why a sample's numbers are an identifier, if they are."""
    if not found.whole[line] or found.n_distinct[line] < max(3, NEARLY_UNIQUE * found.counts[line]):
        return None
    words = [word.lower() for word in _WORD.findall(name)] if isinstance(name, str) else []
    joined = "".join(words[-2:])
    if words in _ROW_NAMES or _ID_WORDS & set(words) or any(map(_ID_ENDING.fullmatch, [*words[-1:], joined])):
        return "an identifier: nearly unique integers, and named like one"
    cells, values = found.cells[line], found.values(line)
    if found.n_distinct[line] < len(cells):
        return None
    span, in_order = values[-1] - values[0] + 1, (cells == values).all()
    # Rows may have been shuffled, or some filtered out. A saved index has no name, however many were.
    running = 0.99 * n_rows <= span <= (2 * n_rows if in_order else n_rows)
    if n_rows >= ROW_NUMBER_ROWS and (running or (in_order and words == ["column"])):
        return "a running row number"
    return None


def is_free_text(tally: dict[Any, float], survey: Survey) -> bool:
    """Whether a column with these values, and their weights, is mostly distinct text."""
    if len(tally) <= FEW_VALUES:
        return False
    words = spell_all(tally)
    n_cells = survey.n_rows * sum(compress(tally.values(), words)) / survey.total_weight
    return _mostly_distinct(len(words), n_cells) and _mostly_distinct(
        len(set(map(str.casefold, words)) - {""}), n_cells
    )


def surely_free_text(sample: Labels, n_rows: int) -> bool:
    """Whether a sample has so few repeats that counting all the column's values would be a waste."""
    counts = sample.counts()[:-1]
    distinct, once, twice = (int(np.count_nonzero(which)) for which in (counts, counts == 1, counts == 2))
    estimate = distinct + once * (once - 1) / (2 * (twice + 1))  # Chao's lower bound
    return _mostly_distinct(distinct, counts.sum()) and estimate > min(2 * n_rows, MAX_LEVELS)


def _mostly_distinct(n_distinct: int, n_cells: float) -> bool:
    return n_distinct > FEW_VALUES and n_distinct > n_cells / 2

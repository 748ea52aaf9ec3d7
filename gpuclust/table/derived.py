"""Features that are worked out from input columns, as plain data."""

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.numerals import NO_VALUE
from gpuclust.table.devices import DeviceLabels
from gpuclust.table.formats import STRAY_SHARE, Format
from gpuclust.table.identifiers import words_of
from gpuclust.table.values import Cells, Floats, Labels, Numbers, index_dtype, spell, spell_all

DAY = 86_400
NIGHT, MORNING = 4 * 3600, 6 * 3600  # times that all come before the morning are lengths of time
ITEM_PADDING = " \t\r[]{}\"'"  # what surrounds the items of a list that was written out

_NO = re.compile(r"false|no?|0([.,]0*)?|-[\d.,]+(e[-+]?\d+)?")
_LENGTHS_OF_TIME = re.compile(r"\b(?:duration|elapsed|length|wait\w*|spent|hours|lap|pace|delay)\b")


@dataclass(frozen=True)
class Derivation(ABC):
    """How a feature follows from the input columns named in `sources`."""

    sources: tuple[Hashable, ...]

    @abstractmethod
    def cells(self, *sources: Cells) -> Cells:
        """The feature's cells, given those of its sources."""

    def combine(self, parts: Sequence[Any], values: Sequence[Any]) -> Any:
        """One column of values, from those of all the parts whose derivations are `parts`.

        With several sources, it is one such column for each.
        """
        return values[0]


@dataclass(frozen=True)
class Tick(Derivation):
    """Whether a list such as "milk;oats" holds `item`, in any case. It is missing in a blank cell."""

    separator: str
    item: str

    @property
    def pattern(self) -> str:
        """A regular expression that finds the item."""
        separator, padding, item = (
            re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", text) for text in (self.separator, ITEM_PADDING, self.item)
        )
        return f"(?i)(^|{separator})[{padding}]*{item}[{padding}]*($|{separator})"

    def cells(self, *sources: Cells) -> Labels:
        labels = sources[0].labels
        ticked = np.asarray(pc.match_substring_regex(labels.spellings, self.pattern))
        codes = np.where(np.asarray(pc.equal(pc.utf8_trim(labels.spellings, ITEM_PADDING), "")), -1, ticked)
        table = labels.xp.asarray(np.append(codes, -1).astype(np.int8))
        return Labels(table[labels.codes], [False, True], xp=labels.xp)

    def combine(self, parts: Sequence["Tick"], values: Sequence[Any]) -> list[str]:
        items = [part.item for part in parts]
        return [parts[0].separator.join(compress(items, ticks)) for ticks in zip(*values, strict=True)]


@dataclass(frozen=True)
class Element(Derivation):
    """One number of a list of `length` numbers. It is missing in any other cell."""

    index: int
    length: int

    def cells(self, *sources: Cells) -> Numbers:
        labels = sources[0].labels
        if (key := (self.index, self.length)) not in labels.parsed:
            lists = number_lists(labels)
            lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
            whole = lengths == self.length
            numbers = np.asarray(pc.list_flatten(lists if whole.all() else lists.filter(whole)))
            lines = np.full((self.length, len(labels)), np.nan, np.result_type(numbers, np.float32))
            lines[:, slice(None) if whole.all() else whole] = numbers.reshape(-1, self.length).T
            others = int(np.count_nonzero(lengths[~whole]))
            for index, line in enumerate(lines):
                labels.parsed[index, self.length] = Numbers(line, unreadable=0 if index else others)
        return labels.parsed[key]

    def combine(self, parts: Sequence["Element"], values: Sequence[Any]) -> list[Floats]:
        return list(np.array(values).T)


@dataclass(frozen=True)
class TimeOfDay(Derivation):
    """Seconds since midnight, in a day that ends at `start`, so that 00:17 comes just after 23:57.

    The circle is opened where few rows are. As a cosine and a sine, one group of times would be an arc,
    which any model of round clusters cuts into pieces.
    """

    start: int
    format: Format

    def cells(self, *sources: Cells) -> Numbers:
        seconds = self.format.numbers(sources[0], self.sources[0])
        values = seconds.measured()
        return Numbers(
            values + float(DAY) * (values < self.start), unreadable=seconds.unreadable, xp=seconds.xp
        )


@dataclass(frozen=True)
class OneHot(Derivation):
    """The label of the one source that is marked. It is missing if none is marked and one is blank."""

    labels: tuple[str, ...]

    NONE, SEVERAL = "(other)", "(several)"

    @staticmethod
    def states(values: Sequence[Any]) -> Any:
        """For each value and then for a missing cell: 1 is a mark, 0 is a no, and -1 is blank."""
        words = [text.lower() for text in spell_all(values)]
        return np.array(
            [-1 if word in NO_VALUE else not _NO.fullmatch(word) for word in (*words, "")], np.int8
        )

    def cells(self, *sources: Cells) -> Labels:
        xp, n_rows, count = sources[0].xp, len(sources[0]), len(sources)
        codes, blank = xp.full(n_rows, count, index_dtype(count + 2)), xp.zeros(n_rows, np.bool_)
        for code, source in enumerate(sources):
            states = xp.asarray(self.states(source.labels.values)).take(source.labels.codes)
            marked = xp.flatnonzero(states > 0)
            codes[marked] = xp.where(codes[marked] == count, code, count + 1)
            blank |= states < 0
        codes[blank & (codes == count)] = -1
        values = [*self.labels, self.NONE, self.SEVERAL]
        return Labels(codes, values) if xp is np else DeviceLabels(xp, codes, values)

    def combine(self, parts: Sequence["OneHot"], values: Sequence[Any]) -> list[list[int]]:
        return [[int(value == label) for value in values[0]] for label in self.labels]


def as_time_of_day(seconds: float) -> datetime.time | None:
    if np.isnan(seconds):
        return None
    minutes, second = divmod(round(seconds) % DAY, 60)
    return datetime.time(*divmod(minutes, 60), second)


def quietest_time(name: Hashable, seconds: Floats) -> int | None:
    """When a day of these times starts, or None if they are lengths of time."""
    times = seconds[np.isfinite(seconds)]
    if len(np.unique(times)) < 3 or _LENGTHS_OF_TIME.search(" ".join(words_of(name))):
        return None
    if times.min() < 0 or not MORNING <= times.max() <= DAY:
        return None
    hours = np.arange(0, DAY, 3600)
    distances = np.abs((times - hours[:, None] + DAY / 2) % DAY - DAY / 2)
    crowds = (1 / (1 + (distances / 1800) ** 4)).mean(axis=1)
    # The small hours win unless others are clearly quieter, so that chance moves nothing.
    return NIGHT if crowds[NIGHT // 3600] <= 1.5 * crowds.min() + 0.002 else int(hours[crowds.argmin()])


def vector_length(cells: Labels) -> int:
    """The length of the lists of numbers that nearly all cells hold, or 0."""
    if cells.lists is None and not any(spell(each)[:1] in ("[", "{", "(") for each in cells.first_values(4)):
        return 0
    counts = np.bincount(np.asarray(pc.list_value_length(number_lists(cells)).fill_null(0)), minlength=2)[1:]
    filled = len(cells) - (cells.missing if cells.lists is None else cells.lists.null_count)
    return int(counts.argmax()) + 1 if counts.max() >= max(1, (1 - STRAY_SHARE) * filled) else 0


def number_lists(cells: Labels) -> pa.Array:
    """Each cell as a list of numbers, also from text such as "[0.5, 2]". Any other cell is null."""
    if cells.lists is not None:
        return cells.lists
    number, gap = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan)", r"[\s,]+"
    # "(0, 5]" is an interval, and keeps its brackets.
    text = pc.replace_substring_regex(
        cells.spellings, r"(?s)^\s*(?:\[(.*)\]|\((.*)\)|\{(.*)\})\s*$", r"\1\2\3"
    )
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.match_substring_regex(text, f"(?i)^{number}(?:{gap}{number})*$"), text, None)
    lists = pc.split_pattern_regex(text, gap).cast(pa.list_(pa.float64()))
    return lists.take(pa.array(cells.codes, mask=cells.codes < 0))

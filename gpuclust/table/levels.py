"""The levels of a categorical or ordinal column: which values are the same, and which are pooled."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.files.numerals import NO_VALUE
from gpuclust.table.formats import Conventions, Format
from gpuclust.table.options import ColumnOptions
from gpuclust.table.values import Labels, spell_all

MANY_LEVELS = 100  # up to this many are never pooled
RARE_ROWS = 5  # a rare level has fewer rows than this
RARE_SHARE = 0.001  # and less than this share of them
POOLED_LABEL = "(rare)"

MISSING, UNSEEN = -1, -2

EMAIL = re.compile(r"[^\s@]@[^\s@]+\.\w\w")
_CASE_MATTERS = re.compile(r"(.)\1*|(?:(.)\2)+")  # single letters, grades and genotypes: a, AAA, AaBb
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})  # single letters that stand for words


@dataclass(frozen=True)
class Levels:
    """Values to level numbers and back.

    Attributes
    ----------
    labels : the user's value for each level. None is the level of missing cells.
    aliases : further values, each with its level.
    folds_case : whether a new value may match a level in another case.
    unknown_is_missing : whether "?" and "n/a" among words are missing cells.
    is_tick : whether a blank cell is an unticked box, and so an answer.
    """

    format: Format
    labels: tuple[Any, ...]
    aliases: tuple[tuple[Any, int], ...] = ()
    folds_case: bool = False
    unknown_is_missing: bool = False
    is_tick: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_values(self) -> int:
        return sum(label is not None for label in self.labels)

    def find(self, values: list[Any]) -> NDArray[np.int64]:
        """The level of each value, then that of a missing cell. Without one: `MISSING` or `UNSEEN`."""
        keys = [*keys_of(values, self.format, self.unknown_is_missing), None]
        known = self._known
        levels = [known.get(key, UNSEEN) for key in keys]
        if UNSEEN in levels:
            for index, (key, level) in enumerate(zip(keys, levels, strict=True)):
                if level == UNSEEN and isinstance(key, str):
                    typed = not isinstance(values[index], str)
                    levels[index] = self._lookalikes.get(self._loosely(key, typed), UNSEEN)
        return np.array(levels, np.int64)

    def decode(self, levels: Iterable[int]) -> list[Any]:
        return [self.labels[level] if 0 <= level < len(self) else None for level in levels]

    @cached_property
    def _known(self) -> dict[Hashable, int]:
        values = [*self.labels, *(value for value, _ in self.aliases)]
        levels = [*range(len(self)), *(level for _, level in self.aliases)]
        keys = keys_of(values, self.format, self.unknown_is_missing)
        return {None: MISSING, **dict(zip(keys, levels, strict=True))}

    @cached_property
    def _lookalikes(self) -> dict[Hashable, int]:
        """Levels under the keys that they have after a change of case, or after a reader typed them."""
        found: dict[Hashable, int] = {}
        for key, level in self._known.items():
            if isinstance(key, str):
                for loose in {self._loosely(key, True), self._loosely(key, False)}:
                    found[loose] = level if found.get(loose, level) == level else UNSEEN
        return found

    def _loosely(self, key: str, typed: bool) -> Hashable:
        if typed and re.fullmatch(r"[-+]?\d{1,15}(\.\d*)?", key):
            return float(key)
        folded = key.casefold()
        return folded if self.folds_case and not _CASE_MATTERS.fullmatch(folded) else key


def keys_of(values: list[Any], format: Format, unknown_is_missing: bool = False) -> list[Hashable]:
    """Keys that are equal for one value however it is typed or padded. None is missing."""
    keys = _keys(values, format, unknown_is_missing)
    if not format.missing_values:
        return keys
    codes = {*format.missing_numbers, *spell_all(format.missing_values)}
    return [None if key in codes else key for key in keys]


def _keys(values: list[Any], format: Format, unknown_is_missing: bool) -> list[Hashable]:
    if format.form == "number" and all(isinstance(value, int | float | None) for value in values):
        return [value if value is not None and -np.inf < value < np.inf else None for value in values]
    spellings = spell_all(values)
    if format.form == "words":
        blank = ("", "?", "n/a", "N/A", "#N/A") if unknown_is_missing else ("",)
        return [None if text in blank else text for text in spellings]
    keys: list[Hashable] = [None if text.lower() in NO_VALUE else text for text in spellings]
    if format.is_numeric:
        text = Labels.of_values(values).spellings
        numbers = format.detect(text, Conventions()).numbers if format.form == "date" else format.parse(text)
        assert numbers is not None
        for index in np.flatnonzero(numbers.present() | np.isinf(numbers.values)).tolist():
            number = numbers.values[index].item()
            if abs(number) >= 2**53 and spellings[index].isdecimal():  # a float would merge long codes
                number = int(spellings[index])
            keys[index] = number if abs(number) < np.inf else None
    return keys


def find_levels(
    tally: dict[Any, float], format: Format, options: ColumnOptions, guessing: bool
) -> tuple[Levels, list[str]]:
    """Levels in order of first appearance, or sorted if `order_free`; and remarks on what was merged.

    `tally` holds each different value's weight, or 0 if none is to be pooled. If `guessing`, a stray e-mail
    address gets no level.
    """
    missing, fold = options.missing, options.drop_on_guess
    complete, values = missing == "complete", list(tally)
    if guessing:
        values = [
            each for each in values if not (isinstance(each, str) and "@" in each and EMAIL.search(each))
        ]
    keys = keys_of(values, format, complete)
    if options.order_free:
        order = sorted(
            range(len(keys)),
            key=lambda at: (keys[at] is None, isinstance(keys[at], str), keys[at] or 0, repr(values[at])),
        )
        keys, values = [keys[at] for at in order], [values[at] for at in order]
    usual = (
        sorted(range(len(keys)), key=lambda at: -tally[values[at]])
        if options.order_free
        else range(len(keys))
    )
    merged = _case_variants([keys[at] for at in usual]) if fold else {}
    remarks = []
    if merged:
        variant, first = next(iter(merged.items()))
        remarks.append(f"{first!r} and {variant!r} are one level")
    labels: dict[Hashable, Any] = {}
    for key, value in zip(keys, values, strict=True):
        if key not in labels and key not in merged and (key is not None or missing == "level"):
            labels[key] = None if key is None else value.strip() if isinstance(value, str) else value
    rare: dict[Hashable, Any] = {}
    if guessing and len(labels) > MANY_LEVELS and any(tally.values()):
        weights = dict.fromkeys(labels, 0.0)
        for key, weight in zip(keys, map(tally.__getitem__, values), strict=True):
            if key is not None:
                weights[merged.get(key, key)] += weight
        row = min(filter(None, weights.values()))
        # If each row is listed several times, that many count as one.
        repeated = options.order_free and all(weight % row == 0 for weight in weights.values())
        row = row if repeated else min(row, 1.0)
        least = min(RARE_ROWS * row, RARE_SHARE * sum(weights.values()))
        light = [key for key, weight in weights.items() if weight < least and key is not None]
        if 1 < len(light) < len(labels) - (None in labels):
            remarks.append(f"{len(light):,} rare levels are pooled")
            rare = {key: labels.pop(key) for key in light}
    numbers = {key: level for level, key in enumerate(labels)}
    aliases = [(value, len(numbers)) for value in rare.values()]  # their level comes last
    aliases += [(variant, numbers.get(first, len(numbers))) for variant, first in merged.items()]
    shown = (*labels.values(), *[POOLED_LABEL] * bool(rare)) or (None,)
    return Levels(format, shown, tuple(aliases), fold, complete), remarks


def _case_variants(keys: Sequence[Hashable]) -> dict[Hashable, Hashable]:
    """Each later spelling of a word in another case or width, or with a full stop, with the first."""
    words = [key for key in dict.fromkeys(keys) if isinstance(key, str)]
    folded = [unicodedata.normalize("NFKC", word).casefold().removesuffix(".") for word in words]
    if len(set(folded)) == len(words):
        return {}
    groups = defaultdict(list)
    for word, key in zip(words, folded, strict=True):
        groups[key].append(word)
    clashes = {key: group for key, group in groups.items() if len(group) > 1}
    in_codes = any(len(key) > 1 and _CASE_MATTERS.fullmatch(key) for key in clashes)
    initials = {key for key in groups if len(key) == 1}
    answers = initials if any(initials - {"?", "-"} <= pair for pair in _INITIALS) else set()
    merged: dict[Hashable, Hashable] = {}
    for key, group in clashes.items():
        usual = all(word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in group)
        is_word = len(key) > 4 and not any(map(str.isdigit, key))
        is_word |= usual and (len(key) > 2 or not in_codes)
        if key in answers or (is_word and not _CASE_MATTERS.fullmatch(key)):
            merged.update(dict.fromkeys(group[1:], group[0]))
    return merged

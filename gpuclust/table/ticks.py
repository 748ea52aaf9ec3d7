"""Answers that are ticked or not: a column for each box, or all that were ticked in one cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import compress, groupby
from typing import Any, NamedTuple

from gpuclust.table.columns import Column
from gpuclust.table.derived import ITEM_PADDING
from gpuclust.table.levels import Levels
from gpuclust.table.survey import Survey
from gpuclust.table.values import Labels, spell, spell_all

TICK_BOX = "a tick box"

BOX_BLANKS = 0.2  # of the rows; a constant with gaps has fewer
BOX_RUN = 3  # columns of one value and blanks, side by side, that need nothing else in common

SEPARATORS = ";|,\n\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}/ "
PROBE = 64
MOST_ITEMS = 60
MOST_WORDS = 20  # of choices that only spaces separate
SEVERAL_SHARE = 0.05  # of the rows must have several items
ITEM_SHARE = 0.01  # of the rows; a rarer item is no feature
COMMON_ITEMS = 0.75  # of all that is ticked, for the items to be a fixed list of choices
MOVING_ITEMS = 0.25  # of all that is ticked: in "Austin, TX" each part keeps its place

_MARK = re.compile(r"[x✓✔☑✗✘√*○●是]|y|yes|true|on|checked|selected|ticked|ja|oui|s[ií]|sim|да")
_STEM = re.compile(r"\D\d+(?=\D)|.{3}")  # of a question's name: "Q7" in "Q7_2", else its first letters


class _Box(NamedTuple):
    """A column of one value and blanks, which may be a tick box."""

    name: Hashable
    value: Any
    blanks: float  # their share of the rows
    levels: Levels

    @property
    def word(self) -> str:
        return spell(self.value).lower().removesuffix(".0")

    @property
    def echoes_name(self) -> bool:
        return len(self.word) > 1 and self.word in str(self.name).lower()

    def is_like(self, other: "_Box") -> bool:
        if self.echoes_name and other.echoes_name:
            return True
        stems = [stem[0] for each in (self, other) if (stem := _STEM.match(str(each.name)))]
        related = self.word == other.word or (len(stems) == 2 and stems[0] == stems[1])
        return related and max(self.blanks, other.blanks) >= BOX_BLANKS


def with_tick_boxes(columns: Sequence[Column], survey: Survey) -> list[Column]:
    """A column of one value and blanks is a tick box if the value is a mark, or if others are like it."""
    ticked: dict[Hashable, _Box] = {}
    candidates = [_as_box(column, survey) for column in columns if column.reason != "no values"]
    for _, neighbours in groupby(candidates, lambda box: box is None):
        run = [box for box in neighbours if box is not None]
        boxes = [box for box in run if any(box.is_like(other) for other in run if other is not box)]
        blanks = {box.blanks for box in run}
        if (
            len(run) >= BOX_RUN
            and 2 * len(boxes) <= len(run)
            and len(blanks) > 1
            and max(blanks) >= BOX_BLANKS
        ):
            boxes = run
        marks = [
            box for box in run if _MARK.fullmatch(box.word) or (box.word == "1" and box.blanks >= BOX_BLANKS)
        ]
        ticked |= {box.name: box for box in (*boxes, *marks)}

    def as_category(column: Column, box: _Box) -> Column:
        aliases = tuple((value, 0) for value, _ in box.levels.aliases)
        levels = replace(box.levels, labels=(box.value, None), aliases=aliases, is_tick=True)
        reason = f"{TICK_BOX}: {spell(box.value)!r} or blank"
        return replace(column, kind="categorical", reason=reason, levels=levels)

    return [as_category(each, ticked[each.name]) if each.name in ticked else each for each in columns]


def find_items(cells: Labels, missing_values: Sequence[Any]) -> tuple[str, list[str]] | None:
    """The separator and the common items, if the cells are lists of choices that combine freely."""
    probe = spell_all(cells.first_values(PROBE))
    for separator in filter("".join(probe).__contains__, SEPARATORS):
        pieces = [piece for text in probe for piece in _split(text, separator)]
        if len(set(pieces)) > COMMON_ITEMS * len(pieces) or (
            separator == " " and len(set(pieces)) > min(len(probe) // 2, MOST_WORDS)
        ):
            continue
        if separator == "/" and any(map(str.isdigit, pieces)):  # dates or fractions
            continue
        texts, counts = spell_all(cells.values), cells.counts()[:-1].tolist()
        lists = [(_split(text, separator), count) for text, count in zip(texts, counts, strict=True) if count]
        items = _common_items(lists, {spell(value).lower() for value in missing_values})
        several = sum(count for each, count in lists if len(each) > 1) >= SEVERAL_SHARE * sum(counts)
        # Phrases have spaces too, but their words come in any order, and combine in few ways.
        free = separator != " " or len({frozenset(each) for each, _ in lists}) == len(lists) > 2 * len(items)
        if items and several and free:
            return separator, items
    return None


def _as_box(column: Column, survey: Survey) -> _Box | None:
    if column.kind != "ignored" or column.levels is None or column.levels.n_values != 1:
        return None
    tally = survey.tallies[column.name]
    if all(texts := spell_all(tally)):
        return None
    value = next(label for label in column.levels.labels if label is not None)
    return _Box(
        column.name, value, 1 - sum(compress(tally.values(), texts)) / survey.total_weight, column.levels
    )


def _split(text: str, separator: str) -> list[str]:
    return [item for piece in text.split(separator) if (item := piece.strip(ITEM_PADDING))]


def _common_items(lists: Sequence[tuple[list[str], int]], blank: set[str]) -> list[str]:
    """Of different lists, each with its number of rows. None unless the same few items fill any place."""
    rows, first, spellings = Counter[str](), Counter[str](), Counter[str]()
    found_in = defaultdict(set)
    for at, (items, count) in enumerate(lists):
        for place, item in enumerate(items):
            rows[key := item.lower()] += count
            first[key] += count * (place == 0)
            spellings[item] += count
            found_in[key].add(at)
    least = max(2, ITEM_SHARE * sum(count for _, count in lists))
    common = [key for key in sorted(sorted(rows), key=rows.__getitem__, reverse=True) if rows[key] >= least]
    del common[MOST_ITEMS:]
    # The pieces of a choice such as "Tea, iced" always come together, and count once.
    choices = {frozenset(found_in[key]): key for key in reversed(common) if key not in blank}
    fixed = sum(map(rows.__getitem__, common)) >= COMMON_ITEMS * rows.total()
    moving = sum(rows[key] for key in common if 0 < first[key] < rows[key]) >= MOVING_ITEMS * rows.total()
    if not (fixed and moving and len(lists) > len(choices) > 1):
        return []
    usual = {item.lower(): item for item in sorted(sorted(spellings), key=spellings.__getitem__)}
    return [usual[key] for key in sorted(choices.values())]

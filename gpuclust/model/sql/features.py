"""From a table's cells to the encoded row, as SQL."""

import unicodedata
from collections import defaultdict
from typing import Any

from gpuclust.backends.arrays import WILD
from gpuclust.files.numerals import NO_VALUE
from gpuclust.model.sql import cells
from gpuclust.model.sql import terms as sql
from gpuclust.model.sql.terms import Term, integer, number, text
from gpuclust.table.columns import Column
from gpuclust.table.levels import UNSEEN, Levels, keys_of
from gpuclust.table.values import spell_all


def value(feature: Column, dialect: str) -> Term:
    """A feature in its own units, or the key of its level. NULL is a missing cell."""
    if feature.derivation is not None:
        return cells.derived(feature.derivation, dialect)
    if feature.levels is not None and _has_text(feature.levels):
        return cells.words(feature.name, dialect)
    format = feature.format if feature.levels is None else feature.levels.format
    assert format is not None
    return cells.numbers(feature.name, format, dialect)


def encoded(feature: Column, own: Term) -> Term:
    """From `value`: the level of a category, or the number before it is clipped."""
    if feature.levels is not None:
        own = _level(feature.levels, own)
        if feature.scaler is None:
            return own
        own = sql.cast(sql.call("NULLIF", sql.call("GREATEST", own, integer(-1)), integer(-1)), "DOUBLE")
    scaler = feature.scaler
    assert scaler is not None
    if scaler.origin:
        own = sql.minus(own, number(float(scaler.origin)))
    if scaler.knee:
        own = sql.call("ASINH", sql.over(own, number(scaler.knee)))
    return sql.over(sql.minus(own, number(scaler.centre)), number(scaler.spread))


def clipped(feature: Column, own: Term) -> Term:
    scaler, branches = feature.scaler, []
    assert scaler is not None
    if scaler.high < WILD:
        high = number(scaler.high)
        beyond = sql.plus(high, sql.call("LN", sql.plus(number(1.0), sql.minus(own, high))))
        branches.append((sql.below(high, own), beyond if scaler.soft else high))
    if scaler.low > -WILD:
        low = number(scaler.low)
        beyond = sql.minus(low, sql.call("LN", sql.plus(number(1.0), sql.minus(low, own))))
        branches.append((sql.below(own, low), beyond if scaler.soft else low))
    return sql.case(branches, own)


def is_blank(feature: Column, own: Term, code: Term) -> Term:
    """Of a category, from its `value` and its `encoded` level."""
    assert feature.levels is not None
    if feature.derivation and feature.levels.is_tick:  # a box of a set is unticked in other cells too
        return sql.is_null(own)
    return sql.equal(code, integer(_level_of_blanks(feature.levels)))


def _level_of_blanks(levels: Levels) -> int:
    return int(levels.find([])[-1])


def _has_text(levels: Levels) -> bool:
    keys = keys_of(_known_values(levels), levels.format)
    return not levels.format.is_numeric or any(isinstance(key, str | bool) for key in keys)


def _known_values(levels: Levels) -> list[Any]:
    return [*levels.labels, *(alias for alias, _ in levels.aliases), *levels.format.missing_values]


def _level(levels: Levels, own: Term) -> Term:
    """As `Levels.find`, which is asked about every value that can be anything but unseen."""
    values = _known_values(levels)
    if not _has_text(levels):
        keys = keys_of(values, levels.format)
        tests = [(own, {number(float(key)): level for key, level in _found(levels, keys, values).items()})]
    else:
        words = list(dict.fromkeys([*spell_all(values), *sorted(NO_VALUE), "N/A", "#N/A"]))
        exact = _found(levels, words, words)
        booleans = {word.lower(): exact[word] for word in ("True", "False") if word in exact}
        exact = booleans | exact
        exact |= {unicodedata.normalize("NFD", word): level for word, level in exact.items()}
        words = list(dict.fromkeys(word.lower() for word in words))
        small, capital = _found(levels, words, words), _found(levels, words, list(map(str.upper, words)))
        folded = {word: level for word, level in small.items() if capital.get(word) == level}
        tests = [
            (key, {text(word): level for word, level in each.items()})
            for key, each in ((own, exact), (sql.call("LOWER", own), folded))
        ]
    branches = [(sql.is_null(own), integer(_level_of_blanks(levels)))]
    for key, found in tests:
        by_level = defaultdict(list)
        for literal, level in found.items():
            by_level[level].append(literal)
        branches += [(sql.among(key, literals), integer(level)) for level, literals in by_level.items()]
    return sql.case(branches, integer(UNSEEN))


def _found(levels: Levels, keys: list[Any], values: list[Any]) -> dict[Any, int]:
    pairs = zip(keys, levels.find(values).tolist(), strict=False)
    return {key: level for key, level in pairs if key is not None and level != UNSEEN}

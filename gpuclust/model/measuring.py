"""Measuring a model's outcomes on all the rows of a table, batch by batch."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.core.statistics import ratio
from gpuclust.data.batches import Batch, Batches
from gpuclust.errors import Argument, InputError
from gpuclust.hashing import sample_positions
from gpuclust.model.fitted import Model
from gpuclust.model.outcomes import Outcome, unit_of
from gpuclust.table.detection import detect_format
from gpuclust.table.fitting import SAMPLE_ROWS, plan_columns
from gpuclust.table.formats import Conventions, Format
from gpuclust.table.frames import Table
from gpuclust.table.options import ColumnOptions, Declaration
from gpuclust.table.schema import Schema
from gpuclust.table.values import Cells, Floats, spell_all, to_host

MOST_LEVELS = 20

_YES, _NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}
_BLANK = {"", "?", "n/a", "#n/a"}


class Question(NamedTuple):
    """How to read an outcome: as numbers, less an `origin` that keeps their squares precise, or as levels."""

    column: Hashable
    format: Format | None = None
    origin: float = 0.0
    yes: str | None = None  # what 1 is called, if the numbers seen so far are all 0 or 1
    blanks: frozenset[str] = frozenset()  # the user's own words for a missing level


def find_questions(batches: Batches, schema: Schema, options: ColumnOptions) -> list[Question]:
    """Going by a sample. It refuses what is no outcome, so call it before the long work."""
    names = [schema.names[position] for position in options.outcomes(schema.names)]
    if not names:
        return []
    table = batches.preview_batch().table.on_host()  # that of a refit may not have its outcomes yet
    return [_question(table, name, options) for name in dict.fromkeys(names) if name in table.positions]


def _question(table: Table, name: Hashable, options: ColumnOptions) -> Question:
    cells = table[table.positions[name]]
    if table.n_rows > SAMPLE_ROWS:
        cells = cells.take(sample_positions(table.n_rows, SAMPLE_ROWS, 0))
    codes = options.declarations(table.names)[table.positions[name]].missing_values
    options = ColumnOptions(decimal=options.decimal, date_format=options.date_format, missing_values=codes)
    format = detect_format(
        cells, options, Conventions(separator=table.separator), Declaration(missing_values=codes)
    ).format
    if format.form not in ("number", "duration") or getattr(cells, "categories", None):
        _check_levels(name, {word.casefold() for word in spell_all(cells.labels.values)})
        return Question(name, blanks=frozenset(word.casefold() for word in spell_all(codes)))
    if not _is_binary(values := _present(format, cells, name)):  # it may hold codes such as -999
        alone = Table([cells].__getitem__, (len(cells), 1), [name], separator=table.separator)
        format = plan_columns(alone, len(cells), options).guesses[0].format or format
        values = _present(format, cells, name)
    if _is_binary(values):
        return Question(name, format, yes="True" if values.dtype == np.bool_ else "1")
    return Question(name, format, float(np.sort(values)[len(values) // 2]))


def _present(format: Format, cells: Cells, name: Hashable) -> NDArray[Any]:
    numbers = format.numbers(cells, name)
    return np.asarray(numbers.values[numbers.present()])


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def with_outcomes(model: Model, batches: Batches, questions: Sequence[Question], labels: Any) -> Model:
    """Unless `labels` are an array on the host, each batch is labelled again."""
    if not questions:
        return model
    known = isinstance(labels, np.ndarray)
    arguments = {
        number: (labels[span.start : span.stop] if known else model, model.k, questions)
        for number, span in batches.spans.items()
    }
    totals: list[dict[str, Floats]] = [{} for _ in questions]
    for found in batches.run("Measuring the outcomes", _tally, arguments):
        for question, own, more in zip(questions, totals, found, strict=True):
            _add(question, own, more.items())
    outcomes = (
        each
        for question, own in zip(questions, totals, strict=True)
        for each in _outcomes(question, own, model.numbering)
    )
    return replace(model, outcomes=tuple(outcomes))


def _tally(
    batches: Iterable[Batch], labels: Any, k: int, questions: Sequence[Question]
) -> list[dict[str, Floats]]:
    totals: list[dict[str, Floats]] = [{} for _ in questions]
    start = 0
    for _, table, weights in batches:
        weights, table = None if weights is None else to_host(weights), table.on_host()
        if isinstance(labels, Model):
            own = labels.label(labels.schema.encode(table).rows)
        else:
            own, start = labels[start : start + table.n_rows], start + table.n_rows
        for question, total in zip(questions, totals, strict=True):
            cells = table[table.positions[question.column]]
            _add(question, total, _sums(question, cells, own, weights, k))
    return totals


def _sums(
    question: Question, cells: Cells, labels: NDArray[Any], weights: Floats | None, k: int
) -> Iterator[tuple[str, Floats]]:
    """By level, each cluster's sums of w and w^2. For numbers, one entry that has w x and w x^2 too."""
    slots = np.add(labels, 1, dtype=np.intp)  # slot 0 takes the rows that do not count
    if question.format is None:
        codes, words = cells.labels.codes, ["", *spell_all(cells.labels.values)]
        slots *= len(words)
        slots += codes
        slots += 1
    else:
        numbers = question.format.numbers(cells, question.column, None)
        words, values = [""], np.subtract(numbers.values, question.origin, dtype=np.float64)
        if numbers.extent.missing:
            slots[~numbers.present()] = 0
    size = (k + 1) * len(words)
    sums = [np.bincount(slots, weights, size)]
    sums.append(sums[0] if weights is None else np.bincount(slots, weights**2, size))
    if question.format is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            weighted = values if weights is None else weights * values
            sums += [np.bincount(slots, weighted, size), np.bincount(slots, weighted * values, size)]
    by_level = np.array(sums, np.float64).reshape(len(sums), k + 1, len(words))[:, 1:]
    return zip(words, by_level.transpose(2, 0, 1), strict=True)


def _add(question: Question, totals: dict[str, Floats], more: Iterable[tuple[str, Floats]]) -> None:
    """Spellings that differ in case are one level, under the first of them."""
    spellings = {word.casefold(): word for word in totals} | dict.fromkeys(_BLANK | question.blanks, "")
    for word, sums in more:
        if sums[0].any() or not word:
            word = spellings.setdefault(word.casefold(), word)
            totals[word] = totals.get(word, 0) + sums
    _check_levels(question.column, set(spellings))


def _check_levels(name: Hashable, words: set[str]) -> None:
    if len(words - _BLANK) > MOST_LEVELS:
        raise InputError(
            Argument("outcome"),
            f" takes numbers or up to {MOST_LEVELS} different values, but {name!r} has more",
            column=name,
        )


def _outcomes(question: Question, public: dict[str, Floats], numbering: NDArray[Any]) -> list[Outcome]:
    name, format, origin, yes, _ = question
    totals = {word: sums[:, numbering] for word, sums in public.items()}
    blank = totals.pop("")
    if format is not None:
        weights, squares, sums, sums_of_squares = blank
        means = ratio(np, sums, weights)
        variances = (ratio(np, sums_of_squares, weights) - means**2).clip(min=0)
        level = yes if np.array_equal(sums, sums_of_squares) else None
        evidence = ratio(np, weights**2, squares)
        return [Outcome(name, level, unit_of(format), weights, evidence, means + origin, variances)]
    levels = sorted(totals, key=lambda word: (totals[word][0].sum(), word))
    folded = [word.casefold() for word in levels]
    ticked = len(levels) == 1 and folded[0] not in _NO  # a blank is then the other answer
    weights, squares = sum(totals.values(), blank * ticked)
    if len(levels) == 2:  # one rate says it all: that of "yes", or else of the rarer value
        levels = [levels[folded[1] in _YES or folded[0] in _NO]]
    evidence = ratio(np, weights**2, squares)
    rates = {word: ratio(np, totals[word][0], weights).clip(max=1) for word in sorted(levels)} or {
        "yes": weights
    }
    return [
        Outcome(name, word, ("", ""), weights, evidence, rate, rate * (1 - rate))
        for word, rate in rates.items()
    ]

"""Columns that spell one category between them, such as region_N, region_S and region_W.

Left apart, they would count several times, and the fact that they exclude each other would pass for
clusters.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from gpuclust.table.derived import OneHot
from gpuclust.table.frames import Table
from gpuclust.table.kinds import Guess
from gpuclust.table.values import spell

ONE_HOT = "one-hot"
FEWEST_ROWS = 10
CLASHES = 5.0  # that unrelated flags would have had; they have none less than once in 100 times
OPEN_GROUPS = 16  # how far back a column looks for its group

_SEPARATOR = re.compile(r"[\W_]")


class _Flag(NamedTuple):
    """A column of one mark and one way to say no. `rows` has a bit for each sampled row with the mark."""

    guess: Guess
    rows: int
    says_no: bool


def join_one_hot(guesses: Sequence[Guess], sample: Table) -> None:
    """Make each group of flags that never meet in a row one feature, held by the first of them."""
    flags = [flag for at, guess in enumerate(guesses) if (flag := _as_flag(guess, sample, at))]
    if len(flags) < 2 or sample.n_rows < FEWEST_ROWS:
        return
    groups = list(_by_name(flags, sample.n_rows))
    named = {flag.guess.name for group in groups for flag in group}
    # Marks among blanks are tick boxes, unless their names say that they answer one question.
    others = [flag for flag in flags if flag.guess.name not in named and flag.rows and flag.says_no]
    taken = {feature.name for guess in guesses for feature in (guess, *guess.features)}
    for group in (*groups, *_by_place(others, sample.n_rows)):
        _join([flag.guess for flag in group], taken)


def _as_flag(guess: Guess, sample: Table, position: int) -> _Flag | None:
    if guess.kind not in ("unsure", "categorical") or guess.declared.kind or guess.parts is not None:
        return None
    labels = sample[position].labels
    if len(values := labels.first_values(5)) > 4 or guess.format.missing_values:
        return None
    states = OneHot.states(values)
    spellings = [
        {spell(each) for each, own in zip(values, states, strict=False) if own == state} for state in (0, 1)
    ]
    if max(map(len, spellings)) > 1:
        return None
    cells = states[labels.codes]
    return _Flag(guess, int.from_bytes(np.packbits(cells > 0).tobytes()), bool((cells == 0).any()))


def _by_name(flags: Sequence[_Flag], n_rows: int) -> Iterator[list[_Flag]]:
    """Groups that are all the flags whose names begin alike, with the shortest such beginning."""
    families, grouped = defaultdict(list), set[Hashable]()
    for flag in flags:
        for found in _SEPARATOR.finditer(name := str(flag.guess.name)):
            families[name[: found.end()], flag.guess.declared.weight].append(flag)
    for _, family in sorted(families.items(), key=lambda item: len(item[0][0])):
        if family[0].guess.name not in grouped and _exclusive(family, n_rows, CLASHES):
            grouped.update(flag.guess.name for flag in family)
            yield family


def _by_place(flags: Sequence[_Flag], n_rows: int) -> Iterator[list[_Flag]]:
    """Groups of neighbours. Flags that lie apart must also cover every row between them."""
    clashes = CLASHES + math.log(len(flags) or 1)  # among many flags, some never meet by chance
    runs: list[list[_Flag]] = []
    marked = 0
    for flag in flags:
        if not runs or flag.rows & marked or flag.guess.declared.weight != runs[-1][0].guess.declared.weight:
            runs.append([])
            marked = 0
        runs[-1].append(flag)
        marked |= flag.rows
    joined: list[list[list[_Flag]]] = []
    for run in runs:
        for earlier in joined[-OPEN_GROUPS:]:
            both = [flag for each in (*earlier, run) for flag in each]
            if len({flag.guess.declared.weight for flag in both}) == 1 and _exclusive(both, n_rows, CLASHES):
                earlier.append(run)
                break
        else:
            joined.append([run])
    for own in joined:
        whole = [flag for run in own for flag in run]
        complete = _exclusive(whole, n_rows, math.inf)
        yield from [whole] if complete else (run for run in own if _exclusive(run, n_rows, clashes))


def _exclusive(flags: Sequence[_Flag], n_rows: int, clashes: float) -> bool:
    """Whether no row has two of the marks: with one in every row, or where chance would give `clashes`."""
    counts = [flag.rows.bit_count() for flag in flags if flag.rows]
    if len(counts) < 2 or (total := sum(counts)) > reduce(or_, (flag.rows for flag in flags)).bit_count():
        return False
    return total == n_rows or (total**2 - sum(count**2 for count in counts)) / (2 * n_rows) >= clashes


def _join(members: Sequence[Guess], taken: set[Hashable]) -> None:
    names = [str(member.name) for member in members]
    stems = (names[0][: found.end()] for found in _SEPARATOR.finditer(names[0]))
    shared = [
        stem for stem in stems if all(each.startswith(stem) and each[len(stem) :].strip() for each in names)
    ]
    cut = len(shared[-1]) if shared else 0
    name = re.sub(r"[\W_]+$", "", names[0][:cut])
    while not name or name in taken:
        name = f"{name} (one-hot)" if name else f"{names[0]} to {names[-1]}"
    taken.add(name)
    reason = f"{ONE_HOT}: {len(members):,} columns count as the one category {name!r}"
    for member in members:
        member.settle("categorical", reason)
        member.parts = []
    derivation = OneHot(tuple(member.name for member in members), tuple(each[cut:].strip() for each in names))
    declared = members[0].declared._replace(kind="categorical", missing_values=())
    members[0].parts = [Guess(name, declared, "categorical", reason, counted=False, derivation=derivation)]

"""Categories that only repeat a key, as a customer's name, phone and street do after a join.

Such columns agree perfectly, so each of the key's values would become a cluster.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.frames import Table
from gpuclust.table.kinds import Guess
from gpuclust.table.values import Labels, spell_all

FEWEST_KEYS = 10  # columns that agree on fewer values are as likely to be the clusters themselves
MANY_KEYS = 20
RECORD_COLUMNS = 4  # so many columns that follow many keys are a joined record, and not a code with its label
FEWEST_REPEATS = 20
CHANGES = 0.05  # of the disagreement that chance would give: a few customers have moved
SCREEN_REPEATS = 64


def ignore_repeated_keys(guesses: Sequence[Guess], sample: Table) -> None:
    """Of the columns that name one key, keep the first, or none if they are a whole record.

    Columns that follow the key but group its values, such as a country, stay. So do all quantities.
    """
    columns = [
        (guess, sample[at].labels)
        for at, guess in enumerate(guesses)
        if guess.parts is None
        and guess.kind in ("categorical", "unsure", "ignored")
        and guess.declared.kind != "ignored"
    ]
    if len(columns) < 2 or not any(
        guess.kind == "categorical"
        and guess.droppable
        and len(cells.first_values(FEWEST_KEYS)) == FEWEST_KEYS
        for guess, cells in columns
    ):
        return
    codes = np.array([_codes(cells) for _, cells in columns])
    counts = [np.bincount(line[line >= 0]) for line in codes]
    sizes = np.array(list(map(len, counts)))
    by_chance = np.array([1 - own @ (own - 1) / max(1, int(own.sum() * (own.sum() - 1))) for own in counts])
    settled = np.zeros(len(columns), np.bool_)
    for key in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= FEWEST_KEYS)].tolist():
        if settled[key]:
            continue
        followers = [at for at in _followers(codes, key, by_chance) if sizes[at] > 1 and not settled[at]]
        if len(followers) < 2:
            continue
        aliases = [at for at in followers if sizes[at] >= FEWEST_KEYS and _singles_out(codes[at], codes[key])]
        in_use = [columns[at][0] for at in aliases if columns[at][0].kind != "ignored"]
        if len(aliases) < 2 or len(in_use) == sum(guess.kind != "ignored" for guess in guesses):
            continue
        settled[aliases] = True
        record = sizes[key] > MANY_KEYS and len(followers) >= RECORD_COLUMNS
        chosen = [guess for guess in in_use if not guess.droppable]
        kept = chosen or in_use[: not record]
        key_name = (kept[0] if kept else columns[aliases[0]][0]).name
        for guess in (each for each in in_use if not any(each is other for other in kept)):
            others = f"a key that {len(followers) - 1:,} other columns follow"
            guess.settle(
                "ignored", others if guess.name == key_name else f"only repeats the key {key_name!r}"
            )


def _codes(cells: Labels) -> NDArray[np.int32]:
    """The values that occur, numbered from 0. A blank is -1."""
    counts = cells.counts()
    found, numbers = np.flatnonzero(counts[:-1]).tolist(), np.full(len(counts), -1, np.int32)
    values = cells.first_values(max(found, default=0) + 1)
    filled = list(compress(found, spell_all(values[code] for code in found)))
    numbers[filled] = range(len(filled))
    return np.asarray(numbers.take(cells.codes))


def _followers(codes: NDArray[np.int32], key: int, by_chance: NDArray[np.float64]) -> list[int]:
    """The columns that keep their value whenever the key repeats, the key among them."""
    rows = np.argsort(codes[key].astype(np.min_scalar_type(-len(codes[key]))), kind="stable")  # by radix
    keys = codes[key, rows]
    repeats = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
    lines = np.arange(len(codes))
    for some, slack in ((repeats[:: max(1, len(repeats) // SCREEN_REPEATS)], 5), (repeats, 1)):
        before, after = codes[np.ix_(lines, rows[some])], codes[np.ix_(lines, rows[some + 1])]
        both = (before >= 0) & (after >= 0)
        pairs, changes = both.sum(axis=1), (both & (before != after)).sum(axis=1)
        expected = pairs * by_chance[lines]
        lines = lines[(changes <= slack * CHANGES * expected) & ((expected >= FEWEST_REPEATS) | (slack > 1))]
        if len(lines) < 2:
            break
    return list(lines.tolist())


def _singles_out(values: NDArray[np.int32], keys: NDArray[np.int32]) -> bool:
    """Whether most keys have a value that no other key has."""
    both = (values >= 0) & (keys >= 0)
    of_each_key = values[both][np.unique(keys[both], return_index=True)[1]]
    return bool(2 * np.count_nonzero(np.bincount(of_each_key) == 1) > len(of_each_key))

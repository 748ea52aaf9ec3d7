"""Generated tables to time on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

ADULT_LEVELS = (9, 16, 7, 15, 6, 5, 2, 42)
GROUPS = 12


def overlapping_groups(
    n_rows: int,
    n_numeric: int,
    level_counts: Sequence[int],
    seed: int = 0,
    strings: bool = False,
    missing: float = 0.0,
) -> pd.DataFrame:
    """Groups that overlap as those of real tables do, so that Lloyd's loop needs dozens of passes.

    The groups depend on the shape alone, so tables of different seeds are parts of one population.
    """
    shape, rng = np.random.default_rng([n_numeric, *level_counts]), np.random.default_rng(seed)
    groups = rng.choice(GROUPS, n_rows, p=shape.dirichlet(np.full(GROUPS, 4.0)))
    columns = {}
    for column in range(n_numeric):
        values = shape.normal(size=GROUPS)[groups] * min(1, 2.5 / n_numeric**0.5) + rng.normal(size=n_rows)
        values = np.exp(values / 2) if column % 3 == 2 else values
        values[rng.random(n_rows) < missing] = np.nan
        columns[f"x{column}"] = values * 10 ** (column % 4)
    for column, count in enumerate(level_counts):
        common = 1 / np.arange(1, count + 1) ** 1.2
        common /= common.sum()
        favourites = shape.choice(count, GROUPS, p=common)
        codes = np.where(rng.random(n_rows) < 0.4, favourites[groups], rng.choice(count, n_rows, p=common))
        codes[rng.random(n_rows) < missing] = -1
        values = pd.Series(pd.Categorical.from_codes(codes, [f"level-{level}" for level in range(count)]))
        columns[f"c{column}"] = values.astype("str").where(codes >= 0) if strings else values
    return pd.DataFrame(columns)


def adult_shaped(n_rows: int, seed: int = 0, strings: bool = False) -> pd.DataFrame:
    """Six numeric and eight categorical columns with as many levels as those of UCI Adult."""
    return overlapping_groups(n_rows, 6, ADULT_LEVELS, seed, strings)

"""Generated tables whose clusters are known. Each family maps a seed to a table and each row's cluster."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Case = tuple[pd.DataFrame, np.ndarray]
Family = Callable[[int], Case]


def planted(seed: int, k: int | None = None, n: int | None = None) -> Case:
    """2-20 clusters of uneven size in numeric, categorical or mixed columns, half the time with noise."""
    rng = np.random.default_rng(seed)
    k = k or int(rng.choice([2, 3, 4, 5, 6, 8, 10, 12, 15, 20]))
    n = n or int(max(rng.choice([600, 1500, 3000]), k * 100))
    kind = rng.choice(["mixed", "mixed", "mixed", "numeric", "categorical"])
    n_numeric = 0 if kind == "categorical" else int(rng.integers(2, 9))
    n_categorical = 0
    if kind != "numeric":
        n_categorical = int(rng.integers(3, 9) if kind == "mixed" else rng.integers(8, 17))
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, rng.choice([3.0, 30.0]))) * 0.8 + 0.2 / k)

    numbers = np.zeros((n, 0))
    if n_numeric:
        separation = rng.uniform(4.5, 7) if kind == "numeric" else rng.uniform(2.5, 6)
        numbers = _centres(rng, k, n_numeric, separation)[truth]
        numbers += rng.normal(size=(n, n_numeric)) * rng.uniform(0.7, 1.3, (k, n_numeric))[truth]
    purity = rng.uniform(0.55, 0.85) if kind == "mixed" else rng.uniform(0.7, 0.9)
    codes = _categories(rng, truth, k, n_categorical, purity)

    noisy = rng.random() < 0.5
    if noisy and n_numeric:
        numbers = np.c_[numbers, rng.normal(size=(n, int(rng.integers(1, 3))))]
    if noisy and n_categorical:
        codes = np.c_[codes, rng.integers(0, int(rng.integers(2, 6)), (n, int(rng.integers(1, 3))))]
    return _frame(numbers * 10 ** rng.uniform(-1, 4, numbers.shape[1]), codes), truth


def skewed(seed: int) -> Case:
    """Every number is log-normal, as incomes and amounts are."""
    _, truth, centres, noise, codes = _ingredients(seed)
    numbers = centres + noise
    return _frame(np.exp(0.7 * numbers / numbers.std(axis=0)), codes), truth


def heavy_tailed(seed: int) -> Case:
    """Student's t with 3 degrees of freedom around each centre."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    return _frame(centres + 0.8 * rng.standard_t(3, noise.shape), codes), truth


def correlated(seed: int) -> Case:
    """Each cluster is stretched along a direction of its own."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    directions = rng.normal(size=(truth.max() + 1, noise.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return _frame(
        centres + 0.6 * noise + 2 * rng.normal(size=(len(truth), 1)) * directions[truth], codes
    ), truth


def uneven(seed: int) -> Case:
    """The largest cluster is 30 times the smallest."""
    _, truth, centres, noise, codes = _ingredients(seed, size_ratio=30)
    return _frame(centres + noise, codes), truth


def noise_columns(seed: int) -> Case:
    """Twenty numeric and ten categorical columns of noise beside the few that matter."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    numbers = np.c_[centres + noise, rng.normal(size=(len(truth), 10)), rng.random((len(truth), 10))]
    return _frame(numbers, np.c_[codes, rng.integers(0, 4, (len(truth), 10))]), truth


def missing_cells(seed: int) -> Case:
    """15% of all cells are missing."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    table = _frame(centres + noise, codes)
    return table.mask(rng.random(table.shape) < 0.15), truth


def independent(seed: int, n: int | None = None) -> Case:
    """No clusters: unrelated columns, each unimodal or categorical."""
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([200, 600, 2000, 6000, 20_000]))
    shapes = [
        lambda: rng.normal(size=n),
        lambda: rng.random(n),
        lambda: rng.exponential(size=n),
        lambda: rng.lognormal(size=n),
        lambda: rng.standard_t(3, n),
        lambda: rng.poisson(rng.uniform(1, 20), n),
        lambda: rng.integers(18, 80, n),
    ]
    n_numeric = int(rng.integers(0, 9))
    numbers = np.zeros((n, n_numeric))
    for column in numbers.T:
        column[:] = shapes[rng.integers(len(shapes))]()
    codes = np.zeros((n, int(rng.integers(0 if n_numeric else 2, 9))), int)
    for column in codes.T:
        levels = int(rng.integers(2, 9))
        column[:] = rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 2.0)))
    return _frame(numbers, codes), np.zeros(n, int)


def one_gaussian(seed: int, n: int | None = None) -> Case:
    """No groups, but structure: one Gaussian whose columns are correlated."""
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([200, 600, 2000, 6000]))
    width, factors = int(rng.choice([2, 3, 5, 10, 30])), int(rng.integers(1, 4))
    numbers = rng.normal(size=(n, factors)) @ rng.normal(size=(factors, width))
    return _frame(numbers + rng.uniform(0.2, 1) * rng.normal(size=(n, width))), np.zeros(n, int)


def grid(seed: int) -> Case:
    """Groups on a full grid, so that the columns are independent."""
    rng = np.random.default_rng(seed)
    sides = [(2, 2), (3, 2), (3, 3), (4, 4), (5, 5), (2, 2, 2)][rng.integers(6)]
    truth = rng.integers(0, np.prod(sides), 2000)
    centres = np.column_stack(np.unravel_index(truth, sides)) * rng.uniform(6, 10)
    return _frame(centres + rng.normal(size=centres.shape)), truth


def single_column(seed: int) -> Case:
    """Groups in one numeric column, which stands alone or among columns of noise."""
    rng = np.random.default_rng(seed)
    n, k, others = 1500, int(rng.integers(2, 7)), int(rng.integers(0, 4))
    truth = rng.integers(0, k, n)
    column = np.cumsum(rng.uniform(6, 12, k))[truth] + rng.normal(size=n)
    return _frame(np.c_[column, rng.normal(size=(n, others))], rng.integers(0, 3, (n, others))), truth


def sixty(seed: int) -> Case:
    """Sixty clear clusters."""
    rng = np.random.default_rng(seed)
    truth, width = rng.integers(0, 60, 6000), int(rng.integers(2, 9))
    numbers = _centres(rng, 60, width, 8)[truth] + rng.normal(size=(len(truth), width))
    return _frame(numbers, _categories(rng, truth, 60, int(rng.integers(0, 5)), 0.9)), truth


def distant_segment(seed: int) -> Case:
    """One to four clusters, and 0.5% of the rows far away in one or more columns."""
    rng = np.random.default_rng(seed)
    n, k, width = int(rng.choice([2000, 4000, 10_000])), int(rng.integers(1, 5)), int(rng.integers(2, 6))
    truth = rng.integers(0, k, n)
    numbers = _centres(rng, max(k, 2), width, 7)[truth] + rng.normal(size=(n, width))
    codes = _categories(rng, truth, k, int(rng.integers(0, 4)), 0.8)
    segment, far = rng.choice(n, n // 200, replace=False), int(rng.integers(1, width + 1))
    offset = rng.uniform(10, 40) * numbers.std(axis=0) * (np.arange(width) < far)
    numbers[segment] = numbers[0] + offset + rng.normal(size=(len(segment), width))
    truth[segment] = k
    return _frame(numbers, codes), truth


def mistyped(seed: int) -> Case:
    """One cell is a million times too large."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    numbers = centres + noise + 50
    numbers[rng.integers(len(truth)), 0] *= 1e6
    return _frame(numbers, codes), truth


def zero_inflated(seed: int) -> Case:
    """An extra column is mostly 0, else a large amount, and now and then a code for "very much"."""
    rng, truth, centres, noise, codes = _ingredients(seed)
    n = len(truth)
    amounts = np.where(rng.random(n) < rng.uniform(0.7, 0.97), 0, rng.lognormal(8, rng.uniform(0.3, 1.2), n))
    amounts[rng.random(n) < rng.choice([0, 0.005])] = 99_999
    return _frame(np.c_[centres + noise, amounts], codes), truth


def rare_outside(seed: int, n: int = 2_000_000, between: bool = False) -> Case:
    """Two to five groups, and one more with 0.01% of the rows, 10 to 25 sd beyond the outermost."""
    rng = np.random.default_rng(seed)
    k, width = int(rng.integers(2, 6)), int(rng.integers(2, 7))
    centres = _centres(rng, k, width, 20 if between else 8)
    if between:
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1) + 1e9 * np.eye(k)
        rare = centres[list(divmod(gaps.argmin(), k))].mean(axis=0)
    else:
        outward = centres - centres.mean(axis=0)
        outermost = np.linalg.norm(outward, axis=1).argmax()
        rare = centres[outermost] + rng.uniform(10, 25) * outward[outermost] / np.linalg.norm(
            outward[outermost]
        )
    truth = rng.integers(0, k, n)
    truth[rng.choice(n, n // 10_000, replace=False)] = k
    numbers = np.vstack([centres, rare])[truth] + rng.normal(size=(n, width))
    return _frame(numbers, _categories(rng, truth, k + 1, int(rng.integers(0, 4)), 0.8)), truth


def rare_between(seed: int, n: int = 2_000_000) -> Case:
    """The same, but half way between two groups that are 20 sd apart."""
    return rare_outside(seed, n, between=True)


def groups_150(seed: int, k: int = 150) -> Case:
    """Clear groups of about 40, 100 or 200 rows, the closest two 8 sd apart."""
    rng = np.random.default_rng(seed)
    width, truth = int(rng.choice([2, 3, 5, 10])), rng.integers(0, k, k * int(rng.choice([40, 100, 200])))
    side = int(np.ceil((2 * k) ** (1 / width)))
    places = np.column_stack(np.unravel_index(rng.choice(side**width, k, replace=False), (side,) * width))
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    numbers = (10 * places + rng.uniform(-1, 1, places.shape))[truth] @ turn + rng.normal(
        size=(len(truth), width)
    )
    return _frame(numbers, _categories(rng, truth, k, int(rng.choice([0, 3])), 0.9)), truth


def groups_500(seed: int) -> Case:
    return groups_150(seed, 500)


RARE: dict[str, Family] = {family.__name__: family for family in (rare_outside, rare_between)}
MANY: dict[str, Family] = {family.__name__: family for family in (groups_150, groups_500)}
HARDER: dict[str, Family] = {
    family.__name__: family
    for family in (skewed, heavy_tailed, correlated, uneven, noise_columns, missing_cells)
}
SPECIAL: dict[str, Family] = {
    family.__name__: family
    for family in (grid, single_column, sixty, distant_segment, mistyped, zero_inflated)
}
STRUCTURELESS: dict[str, Family] = {family.__name__: family for family in (independent, one_gaussian)}


def _ingredients(
    seed: int, size_ratio: float = 2
) -> tuple[np.random.Generator, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A generator, then for 2,000 rows in 2-8 clusters: cluster, centre, unit noise and category codes."""
    rng = np.random.default_rng(seed)
    n, k, width = 2000, int(rng.integers(2, 9)), int(rng.integers(3, 7))
    sizes = np.geomspace(1, size_ratio, k)
    truth = rng.choice(k, n, p=sizes / sizes.sum())
    centres = _centres(rng, k, width, rng.uniform(5, 7))[truth]
    codes = _categories(rng, truth, k, int(rng.integers(0, 6)), rng.uniform(0.6, 0.85))
    return rng, truth, centres, rng.normal(size=(n, width)), codes


def _centres(rng: np.random.Generator, k: int, width: int, separation: float) -> np.ndarray:
    """Well-spread points, the closest two of which lie `separation` apart."""
    centres = max((rng.uniform(-1, 1, (k, width)) for _ in range(200)), key=_closest_pair)
    return centres * separation / _closest_pair(centres)


def _closest_pair(centres: np.ndarray) -> float:
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)
    return float(gaps[np.triu_indices(len(centres), 1)].min())


def _categories(rng: np.random.Generator, truth: np.ndarray, k: int, count: int, purity: float) -> np.ndarray:
    """Columns in which a row takes its cluster's level with probability `purity`, else any level."""
    codes = np.zeros((len(truth), count), int)
    for column in codes.T:
        levels = int(rng.integers(2, 9))
        modes = rng.integers(0, levels, k)
        column[:] = np.where(
            rng.random(len(truth)) < purity, modes[truth], rng.integers(0, levels, len(truth))
        )
    return codes


def _frame(numbers: np.ndarray, codes: np.ndarray | None = None) -> pd.DataFrame:
    table = {f"x{j}": column for j, column in enumerate(numbers.T)}
    if codes is not None:
        table |= {
            f"c{j}": pd.Categorical.from_codes(column, list("abcdefgh")) for j, column in enumerate(codes.T)
        }
    return pd.DataFrame(table)

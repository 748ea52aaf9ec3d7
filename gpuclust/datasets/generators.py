"""Made-up tables with known clusters."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from gpuclust.errors import InputError

type Planted = tuple[pd.DataFrame, NDArray[np.int64]]


def _require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def _even_classes(n_rows: int, n_classes: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """The class of each row, in random order, with sizes that differ by at most one."""
    _require_count("n_rows", n_rows, n_classes)
    classes = np.arange(n_rows, dtype=np.int64) % n_classes
    rng.shuffle(classes)
    return classes


_CENTRE_DRAWS = 50


def make_mixed_blobs(
    n_rows: int = 1000,
    n_clusters: int = 4,
    n_numeric: int = 4,
    n_categorical: int = 4,
    *,
    n_levels: int = 6,
    separation: float = 6.0,
    purity: float = 0.8,
    dtype: DTypeLike = np.float64,
    random_state: int | None = 0,
) -> Planted:
    """Clusters of equal size: round Gaussians in the numbers, one favourite level in each category.

    Parameters
    ----------
    n_rows, n_clusters, n_numeric, n_categorical : int
        The shape of the table and the number of clusters planted in it.
    n_levels : int
        Levels of each categorical column.
    separation : float
        Distance between the two closest centres, in standard deviations.
    purity : float
        Chance that a cell takes its cluster's level. Otherwise it takes any level, that one included.
    dtype : float32 or float64
        Type of the numeric columns.
    random_state : int or None
        The centres depend on it, and not on `n_rows`.

    Returns
    -------
    table : DataFrame with numeric columns "x0", "x1", ... and Categorical columns "c0", "c1", ...
    classes : ndarray of shape (n_rows,)

    Examples
    --------
    >>> table, classes = make_mixed_blobs(100, n_clusters=3, n_numeric=2, n_categorical=1)
    >>> list(table.columns), len(set(classes))
    (['x0', 'x1', 'c0'], 3)
    """
    _require_count("n_clusters", n_clusters, 1)
    _require_count("n_levels", n_levels, 1)
    _require_count("n_numeric", n_numeric, 0)
    _require_count("n_categorical", n_categorical, 0 if n_numeric else 1)
    if not 0 <= purity <= 1:
        raise InputError(f"purity must be between 0 and 1, not {purity!r}")

    rng = np.random.default_rng(random_state)
    centres = (separation * _spread_centres(n_clusters, n_numeric, rng)).astype(dtype)
    levels = [f"v{level}" for level in range(n_levels)]
    code_type = np.min_scalar_type(-n_levels)
    favourites = [
        rng.permutation(np.arange(n_clusters) % n_levels).astype(code_type) for _ in range(n_categorical)
    ]
    classes = _even_classes(n_rows, n_clusters, rng)

    # One column at a time, so that nothing larger than the table itself is ever held.
    table: dict[str, Any] = {}
    for j, centre in enumerate(centres.T):
        table[f"x{j}"] = centre[classes] + rng.standard_normal(n_rows, dtype=centres.dtype)
    for j, favourite in enumerate(favourites):
        any_level = rng.integers(n_levels, size=n_rows, dtype=code_type)
        codes = np.where(rng.random(n_rows, dtype=np.float32) < purity, favourite[classes], any_level)
        table[f"c{j}"] = pd.Categorical.from_codes(codes, levels, validate=False)
    return pd.DataFrame(table, copy=False), classes


def _spread_centres(n_clusters: int, n_numeric: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """The most even of several random layouts, scaled so that its closest pair is 1 apart."""
    from scipy.spatial.distance import pdist

    if n_clusters == 1 or n_numeric == 0:
        return np.zeros((n_clusters, n_numeric))
    layouts = (rng.uniform(-1, 1, (n_clusters, n_numeric)) for _ in range(_CENTRE_DRAWS))
    best = max(layouts, key=lambda layout: float(pdist(layout).min()))
    return best / float(pdist(best).min())


_EXPORT_DATE = np.datetime64("2025-06-30")
_LEVELS = {
    "region": ["East", "North", "South", "West"],
    "channel": ["app", "phone", "store", "web"],
    "plan": ["basic", "family", "free", "premium"],
    "newsletter": ["no", "yes"],
}
_MISSING_SHARES = {"age": 0.01, "income": 0.03, "region": 0.01}


class _Segment(NamedTuple):
    """Numbers are a median and the standard deviation of their logarithm; categories are weights."""

    share: float
    age: tuple[float, float]
    income: tuple[float, float]
    visits_per_month: tuple[float, float]
    basket_value: tuple[float, float]
    days_a_customer: tuple[float, float]
    region: tuple[int, ...]
    channel: tuple[int, ...]
    plan: tuple[int, ...]
    newsletter: tuple[int, ...]


# fmt: off
_SEGMENTS = [
    _Segment(0.34, (41, 0.11), (58_000, 0.16), (6, 0.25), (110, 0.17), (1700, 0.22),  # families
             (2, 3, 3, 2), (6, 1, 85, 8), (9, 85, 3, 3), (15, 85)),
    _Segment(0.28, (24, 0.12), (21_000, 0.24), (14, 0.20), (18, 0.30), (300, 0.45),  # students
             (3, 2, 2, 3), (87, 1, 3, 9), (10, 1, 88, 1), (85, 15)),
    _Segment(0.22, (36, 0.13), (105_000, 0.15), (9, 0.22), (65, 0.22), (850, 0.30),  # professionals
             (4, 2, 1, 3), (11, 1, 3, 85), (6, 5, 2, 87), (75, 25)),
    _Segment(0.16, (69, 0.08), (34_000, 0.20), (2, 0.35), (42, 0.25), (2900, 0.14),  # retired
             (1, 3, 4, 2), (1, 80, 15, 4), (86, 3, 8, 3), (25, 75)),
]
# fmt: on
_CHURN_RATES = (0.04, 0.24, 0.09, 0.03)


def make_customers(n_rows: int = 2000, random_state: int | None = 0) -> Planted:
    """Customers in four segments, with an ID, a date, plain text and a few missing cells.

    Every seed draws from the same segments, so a model fitted on one table can label another.

    Parameters
    ----------
    n_rows : int
    random_state : int or None

    Returns
    -------
    table : DataFrame
        Columns "customer_id", "age", "income", "visits_per_month", "basket_value", "joined", "region",
        "channel", "plan" and "newsletter".
    classes : ndarray of shape (n_rows,)
        0 for families, 1 for students, 2 for professionals, 3 for the retired.

    Examples
    --------
    >>> make_customers(500)[0].shape
    (500, 10)
    """
    _require_count("n_rows", n_rows, 1)
    rng = np.random.default_rng(random_state)
    segments = rng.choice(len(_SEGMENTS), n_rows, p=[segment.share for segment in _SEGMENTS])

    def settings(name: str) -> NDArray[np.float64]:
        return np.array([getattr(segment, name) for segment in _SEGMENTS], dtype=np.float64)[segments]

    def number(name: str) -> NDArray[np.float64]:
        median, spread = settings(name).T
        return rng.lognormal(np.log(median), spread, n_rows)

    def category(name: str) -> NDArray[np.str_]:
        bounds = settings(name).cumsum(axis=1)
        codes: NDArray[np.intp] = (rng.random((n_rows, 1)) * bounds[:, -1:] > bounds).sum(axis=1)
        return np.array(_LEVELS[name])[codes]

    numbers = np.sort(rng.choice(20 * n_rows, n_rows, replace=False)) + 100_000
    table = pd.DataFrame(
        {
            "customer_id": np.strings.add("C", numbers.astype(str)),
            "age": pd.array(number("age").round().clip(min=18), dtype="Int64"),
            "income": pd.array(number("income").round(-2), dtype="Int64"),
            "visits_per_month": number("visits_per_month").round().astype(np.int64),
            "basket_value": number("basket_value").round(2),
            "joined": _EXPORT_DATE - number("days_a_customer").astype("timedelta64[D]"),
        }
        | {name: category(name) for name in _LEVELS}
    )
    for name, share in _MISSING_SHARES.items():
        table[name] = table[name].mask(rng.random(n_rows) < share)
    return table, segments


def make_customer_months(
    n_rows: int = 2000, random_state: int | None = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The customers of `make_customers` with an outcome, and the same shop a month later.

    In that month those who churned leave and new customers take their places, one in twenty of the
    others is drawn afresh, baskets cost 20% more, and a tenth of all customers take a new plan, "plus".

    Parameters
    ----------
    n_rows : int
    random_state : int or None

    Returns
    -------
    this_month : DataFrame
        The table of `make_customers`, and "churned": "yes" for those who left within the month.
    next_month : DataFrame
        The same columns, without "churned".

    Examples
    --------
    >>> this_month, next_month = make_customer_months(500)
    >>> this_month.shape, next_month.shape
    ((500, 11), (500, 10))
    """
    table, segments = make_customers(n_rows, random_state)
    rng = np.random.default_rng(random_state).spawn(1)[0]
    churned = rng.random(n_rows) < np.array(_CHURN_RATES)[segments]
    redrawn = churned | (rng.random(n_rows) < 0.05)
    later = table.mask(pd.Series(redrawn), make_customers(n_rows, int(rng.integers(2**32)))[0], axis=0)
    new_ids = np.strings.add("C", (100_000 + 20 * n_rows + np.arange(n_rows)).astype(str))
    later["customer_id"] = table["customer_id"].mask(churned, new_ids)
    later["basket_value"] = (1.2 * later["basket_value"]).round(2)
    later["plan"] = later["plan"].mask(rng.random(n_rows) < 0.1, "plus")
    return table.assign(churned=np.where(churned, "yes", "no")), later


# Table 5: mean and variance of x, then of y.
_GAUSSIANS = np.array(
    [
        [0.0, 0.8, 0.0, 0.8],
        [5.0, 0.5, 4.5, 0.5],
        [5.0, 0.5, 0.0, 0.5],
        [1.5, 0.8, 3.0, 0.5],
        [-2.0, 1.0, 4.5, 1.0],
        [-5.5, 1.0, 1.5, 0.5],
        [-5.0, 0.5, -2.0, 1.0],
        [-2.0, 0.5, -4.5, 1.0],
        [2.0, 0.5, -3.5, 1.0],
        [7.0, 1.0, -3.5, 0.5],
    ]
)
# Table 7: two values for each college.
_PRODUCTS = ["Orange", "Apple", "Coke", "Pepsi", "Rice", "Bread"]
_DEPARTMENTS = ["I.D.", "V.C.", "E.E.", "M.E.", "I.S.", "B.A."]


def make_ten_cluster(n_rows: int = 1000, *, random_state: int | None = 0) -> Planted:
    """Ten Gaussians of equal size in the plane: a reconstruction of Table 5 of Liang et al. (2012).

    The signs of the means are inferred from the axes of the paper's scatter plot and from its
    published category utility.

    Parameters
    ----------
    n_rows : int
    random_state : int or None

    Returns
    -------
    table : DataFrame with the columns "x" and "y"
    classes : ndarray of shape (n_rows,), from 0 to 9

    Examples
    --------
    >>> make_ten_cluster()[0].shape
    (1000, 2)
    """
    rng = np.random.default_rng(random_state)
    classes = _even_classes(n_rows, len(_GAUSSIANS), rng)
    points = rng.normal(_GAUSSIANS[classes, 0::2], np.sqrt(_GAUSSIANS[classes, 1::2]))
    return pd.DataFrame(points, columns=["x", "y"]), classes


def make_student(n_rows: int = 600, *, random_state: int | None = 0) -> Planted:
    """Students of three colleges: a reconstruction of Table 7 of Liang et al. (2012).

    Each college has two products and two departments, which we draw independently of each other.
    Sex, age and amount say nothing of the college.

    Parameters
    ----------
    n_rows : int
    random_state : int or None

    Returns
    -------
    table : DataFrame with the columns "sex", "age", "amount", "product" and "department"
    classes : ndarray of shape (n_rows,)
        0 for Design, 1 for Engineering, 2 for Management.

    Examples
    --------
    >>> make_student()[0].shape
    (600, 5)
    """
    rng = np.random.default_rng(random_state)
    colleges = _even_classes(n_rows, 3, rng)
    sex, product, department = rng.integers(2, size=(3, n_rows))
    table = {
        "sex": pd.Categorical.from_codes(sex, ["M", "F"]),
        "age": rng.normal(20, 2, n_rows),
        "amount": rng.uniform(70, 90, n_rows),
        "product": pd.Categorical.from_codes(2 * colleges + product, _PRODUCTS),
        "department": pd.Categorical.from_codes(2 * colleges + department, _DEPARTMENTS),
    }
    return pd.DataFrame(table), colleges

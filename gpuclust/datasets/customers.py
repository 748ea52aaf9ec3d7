"""A made-up customer file, as raw as one exported from a shop's database."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.datasets.drawing import Planted, require_count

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


def make_customers(n_rows: int = 2000, random_state: int | None = 0) -> Planted:
    """Customers in four segments, with an ID, a date, plain text and a few missing cells.

    Every seed draws from the same segments, so a model fitted on one table can label another.

    Returns
    -------
    table : DataFrame
        Columns "customer_id", "age", "income", "visits_per_month", "basket_value", "joined", "region",
        "channel", "plan" and "newsletter".
    classes : ndarray of shape (n_rows,)
        0 for families, 1 for students, 2 for professionals, 3 for the retired.
    """
    require_count("n_rows", n_rows, 1)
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

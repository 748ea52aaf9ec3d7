"""Speed cases for typing, surveying and encoding a table, without any clustering."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from gpuclust.data import fit_rows
from gpuclust.table.options import ColumnOptions
from scripts.benchmarks.speed_fits import Setup
from scripts.benchmarks.tables import adult_shaped
from scripts.benchmarks.timing import Line, timed

SEARCHING = ColumnOptions(order_free=True, straighten=True, missing="skip")


def typing_and_encoding(setup: Setup) -> Iterator[Line]:
    rng, n = np.random.default_rng(0), setup.rows(1_000_000)
    for size in (200, n):
        table = adult_shaped(size, strings=True)
        for use, options in (("a given k", ColumnOptions(missing="skip")), ("the search", SEARCHING)):
            yield Line(f"Columns for {use}, {size:,} mixed rows", timed(partial(fit_rows, table, options)))
    ids = pd.Series(rng.integers(0, n // 10, n) + 10**6)
    for kind, column in (("integer", ids), ("text", "C" + ids.astype(str))):
        with_ids = table.assign(customer_id=column)
        ours, by_hand = (
            timed(partial(fit_rows, with_ids, ColumnOptions(ignore=ignore)))
            for ignore in (None, "customer_id")
        )
        yield Line(f"Columns, with {n // 10:,} {kind} IDs", ours, "ignoring them by hand", by_hand, 0.5)
    for size, width in ((200, 8), (2000, 8), (n, 4), (n // 5, 128), (n // 20, 768)):
        matrix = rng.standard_normal((size, width), np.float32)
        ours = timed(partial(fit_rows, matrix, ColumnOptions()))
        yield Line(f"Columns of a {size:,} x {width} float32 array", ours, "copying it", timed(matrix.copy))

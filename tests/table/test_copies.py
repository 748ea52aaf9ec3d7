import numpy as np
import pandas as pd

from tests.table.helpers import (
    fit,
    kinds,
)


def test_a_near_copy_is_ignored_and_the_first_stays(rng):
    size, other = rng.normal(size=(2, 6000))
    frame = pd.DataFrame({"cm": size, "other": other, "inches": size / -2.54 + other / 100})
    frame.loc[::7, "cm"] = np.nan
    fitted = fit(frame)
    assert kinds(fitted) == {"cm": "numeric", "other": "numeric", "inches": "ignored"}
    assert "near copy of 'cm'" in fitted.schema.columns[2].reason
    assert kinds(fit(frame, numeric="inches"))["inches"] == "numeric"


def test_a_copy_needs_both_values_and_ranks(rng):
    table = rng.normal(size=(200, 2))
    table[0] = 99_999
    assert set(kinds(fit(table)).values()) == {"numeric"}
    assert set(kinds(fit(np.c_[table[1:, 0], np.exp(3 * table[1:, 0])])).values()) == {"numeric"}


def test_copies_are_found_among_many_correlated_columns(rng):
    table = rng.normal(size=(600, 1)) + 0.25 * rng.normal(size=(600, 700))
    table[:, 650] = 3 - table[:, 2]
    assert [name for name, kind in kinds(fit(table)).items() if kind == "ignored"] == [650]

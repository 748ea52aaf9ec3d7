import numpy as np
import pandas as pd
import pytest

from gpuclust.data import batches_of
from gpuclust.errors import InputError
from gpuclust.table.fitting import SAMPLE_ROWS
from gpuclust.table.kinds import overruled_by
from gpuclust.table.options import ColumnOptions
from tests.table.helpers import as_text, assert_same_rows, column_of, fit, fit_column, kinds, mixed_frame


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([7] * 9, "one value"),
        (["a", " a", None], "one value"),
        (["1", "1.0", "?"], "one value"),
        ([None] * 4, "no values"),
        ([np.nan] * 4, "no values"),
        (["", " "], "no values"),
    ],
)
def test_one_value_or_none_is_ignored(values, reason):
    column = column_of(values)
    assert (column.kind, column.reason) == ("ignored", reason)


@pytest.mark.parametrize(
    "values",
    [
        [0] * 99 + [1],
        [0.5, 2.5, np.nan, 0.5],
        [True, False, True],
        ["TRUE", "false", "True"],
        ["0", "1", "1.0", "n/a"],
        ["NA", "None", "NA"],
        pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        pd.to_datetime(["2024-01-01", "2024-02-01", "2024-01-01"]),
    ],
)
def test_two_values_are_categorical(values):
    column = column_of(values)
    assert (column.kind, column.reason, column.levels.n_values) == ("categorical", "two values", 2)


def test_numbers_with_gaps_are_numeric_and_the_gaps_missing():
    column, fitted = fit_column(["1", " 2.5 ", "", " ", "?", "n/a", "#DIV/0!", "4", None])
    assert (column.kind, column.missing) == ("numeric", 6)
    assert not fitted.rows.complete
    assert fitted.notes.warnings() == []


@pytest.mark.parametrize(("n_rows", "strays"), [(8, 1), (500, 1), (500, 150), (3 * SAMPLE_ROWS, 1)])
def test_a_stray_word_leaves_a_column_numeric_and_is_reported(rng, n_rows, strays):
    column, fitted = fit_column([*map(str, rng.normal(size=n_rows)), *["refused"] * strays])
    assert (column.kind, column.missing) == ("numeric", strays)
    assert f"{strays} unreadable" in column.reason
    assert f"{strays} in 'x'" in fitted.notes.warnings()[0]


def test_a_few_numbers_among_words_are_levels():
    column = column_of(["2", "3", "4", "5more"] * 10)
    assert column.levels.labels == ("2", "3", "4", "5more")
    assert column.reason == "numbers mixed with words, such as '5more'"


def test_digits_with_leading_zeros_are_categories_and_keep_them():
    column = column_of(["02134", "10001", "2134", "94110"] * 5)
    assert column.kind == "categorical"
    assert column.levels.labels == ("02134", "10001", "2134", "94110")
    assert column_of([f"{row:06}" for row in range(60)]).kind == "ignored"


def test_one_padded_number_makes_no_code(rng):
    assert column_of(["07", *map(str, rng.integers(10, 90, 200))]).kind == "numeric"


def test_an_ordered_categorical_is_ordinal():
    values = pd.Categorical(["L", "S", "M", None, "S"], ["S", "M", "L"], ordered=True)
    column, fitted = fit_column(values, scale=None)
    assert column.kind == "ordinal"
    np.testing.assert_allclose(fitted.rows.numbers[:, 0], np.array([2, 0, 1, np.nan, 0]) - 0.75)
    assert column.decode(np.array([-0.6, 0.4, 9, np.nan])) == ["S", "M", "L", None]


def test_without_guessing_nothing_is_dropped_folded_or_pooled():
    frame = mixed_frame().assign(one=1.5, word="same", copy=lambda frame: frame.age * 2)
    frame["sex"] = ["Male", "male", "F"] * 100
    fitted = fit(frame, drop_on_guess=False)
    found = {column.name: column for column in fitted.schema.columns}
    assert "ignored" not in kinds(fitted).values()
    assert (found["one"].kind, found["word"].kind) == ("numeric", "categorical")
    assert (len(found["sex"].levels), len(found["email"].levels)) == (3, 300)


def test_all_categorical_spares_only_ignored_columns():
    fitted = fit(mixed_frame(), all_categorical=True, drop_on_guess=False, ignore="email")
    assert fitted.rows.numbers.shape == (300, 0)
    assert fitted.rows.codes.shape == (300, 9)


def test_a_table_without_a_usable_column_gives_each_reason():
    frame = mixed_frame()[["customer_id", "email"]]
    with pytest.raises(InputError, match=r"'customer_id': an identifier.*'email': an identifier"):
        fit(frame)
    assert list(batches_of(frame).inspect(ColumnOptions()).describe().kind) == ["ignored", "ignored"]


@pytest.mark.parametrize("as_file", [False, True])
def test_values_that_the_sample_missed_still_decide_the_kind(as_file):
    frame = pd.DataFrame(0.0, range(30 * SAMPLE_ROWS), ["flag", "amount", "constant"]).assign(tier="None")
    frame.loc[5, ["flag", "amount", "tier"]] = 1, 3.5, "Gold"
    frame.loc[6, "amount"] = 9
    fitted = fit(as_text(frame) if as_file else frame)
    assert list(kinds(fitted).values()) == ["categorical", "numeric", "ignored", "categorical"]
    assert fitted.rows.numbers[6, 0] >= fitted.rows.numbers[5, 0] > fitted.rows.numbers[4, 0]


def test_uci_files_are_read_alike_as_text_and_typed(uci_dir):
    paths = sorted(uci_dir.glob("*.csv*"))
    assert len(paths) == 14
    for path in paths:
        typed = fit(pd.read_csv(path))
        text = fit(pd.read_csv(path, dtype="string[pyarrow]", keep_default_na=False, na_values=[""]))
        assert kinds(typed) == kinds(text)
        assert_same_rows(typed.rows, text.rows)
        assert {column.reason for column in typed.schema.columns if column.kind == "ignored"} <= {"one value"}


def test_the_option_that_is_offered_overrules_each_decision(rng):
    frame = mixed_frame().assign(
        region=rng.integers(1, 5, 300),
        copy=lambda frame: frame.age * 2,
        co=np.where(rng.random(300) < 0.1, -999, rng.random(300)),
        day=20230101 + rng.integers(0, 28, 300),
        hour=rng.choice(["23:50", "00:10", "12:00"], 300),
        buys=rng.choice(["tea", "jam", "jam;tea"], 300),
        vip=rng.choice(["x", None], 300),
    )
    for at, column in enumerate(fit(frame).schema.columns):
        if (option := overruled_by(column)) != "ordinal":
            overruled = fit(frame, **{option: [column.name]}).schema.columns[at]
            assert (overruled.reason, overruled_by(overruled)) == ("your choice", None)

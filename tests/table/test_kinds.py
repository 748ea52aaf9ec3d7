import numpy as np
import pandas as pd
import pytest

from gpuclust.data import batches_of
from gpuclust.errors import InputError
from gpuclust.table.fitting import SAMPLE_ROWS
from gpuclust.table.options import ColumnOptions
from tests.table.helpers import as_text, assert_same_rows, column_of, fit, fit_column, kinds, mixed_frame


@pytest.fixture
def rng():
    return np.random.default_rng(0)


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


@pytest.mark.parametrize(
    "name", ["id", "CustomerID", "customerid", "order_no", "Account Number", "Unnamed: 0"]
)
def test_nearly_unique_integers_named_like_an_id_are_ignored(rng, name):
    values = rng.choice(10**6, 40, replace=False)
    assert column_of(values, name=name).kind == "ignored"
    assert column_of(values % 7, name=name).kind == "numeric"


@pytest.mark.parametrize("name", ["paid", "valid", "humidity", "number_of_visits", "income", "price index"])
def test_unique_integers_under_another_name_are_numeric(rng, name):
    assert column_of(rng.choice(10**6, 200, replace=False), name=name).kind == "numeric"


def test_a_running_row_number_is_ignored_from_fifty_rows(rng):
    for values in (
        np.arange(50),
        rng.permutation(80) + 1,
        np.arange(20_000.0),
        np.delete(np.arange(99), [4, 50]),
    ):
        assert column_of(values).reason == "a running row number"
    assert column_of(np.arange(60) ** 2, name="column 1").kind == "ignored"
    assert column_of(np.arange(49)).kind == "numeric"
    assert column_of(np.arange(60) / 2).kind == "numeric"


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


def test_mostly_distinct_text_is_ignored():
    names = [f"name {row}" for row in range(30_000)]
    assert column_of(names[:21]).reason == "mostly distinct text"
    assert column_of(names).reason == "mostly distinct text"
    assert column_of(pd.Categorical(names[:100])).reason == "mostly distinct text"
    assert column_of(names[:20]).kind == "categorical"
    assert column_of(names[:30] * 2).kind == "categorical"


def test_many_levels_are_kept_though_the_sample_is_mostly_distinct(rng):
    column = column_of([f"shop {level}" for level in rng.permutation(60_000) % 10_000])
    assert (column.kind, len(column.levels)) == ("categorical", 10_000)


def test_an_ordered_categorical_is_ordinal():
    values = pd.Categorical(["L", "S", "M", None, "S"], ["S", "M", "L"], ordered=True)
    column, fitted = fit_column(values, scale=None)
    assert column.kind == "ordinal"
    np.testing.assert_allclose(fitted.rows.numbers[:, 0], np.array([2, 0, 1, np.nan, 0]) - 0.75)
    assert column.decode(np.array([-0.6, 0.4, 9, np.nan])) == ["S", "M", "L", None]


def test_na_and_none_are_values_among_words():
    assert column_of(["NA", "None", "US", None, ""]).levels.labels == ("NA", "None", "US", None)


def test_rare_levels_are_pooled_only_among_very_many():
    common, rare = [f"c{level}" for level in range(60)] * 50, [f"r{level}" for level in range(80)]
    column, fitted = fit_column(common + rare)
    assert len(column.levels) == 61
    assert "80 rare levels are pooled" in column.reason
    assert set(fitted.rows.codes[-80:, 0]) == {60}
    assert fitted.schema.encode(pd.DataFrame({"x": ["r7"], "flag": 0})).rows.codes[0, 0] == 60
    assert len(column_of(common + rare[:30]).levels) == 90
    assert len(column_of(common + rare, categorical="x").levels) == 140


def test_spaces_case_and_unicode_form_do_not_split_a_level():
    column = column_of(["Male", " male", "MALE ", "no", "No", "Jose\u0301", "Jos\xe9\xa0"])
    assert len(column.levels) == 3
    assert "'Male' and 'male' are one level" in column.reason
    assert column_of(["Y", "n", "y", "N"]).levels.labels == ("Y", "n")


@pytest.mark.parametrize(
    "values", [["AA", "Aa", "aa"], ["AABB", "AaBb", "aabb"], ["a", "A", "b"], ["mW", "MW", "W"]]
)
def test_codes_that_differ_in_case_stay_apart(values):
    assert column_of(values).levels.labels == tuple(values)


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


def test_the_users_choice_wins():
    fitted = fit(
        mixed_frame(),
        numeric=["customer_id", "member", "zip"],
        categorical=[1, "email"],
        ordinal={"city": ["Oslo", "Lima", "NA", "None", "São Paulo"]},
        ignore="income",
    )
    chosen = {column.name: column.kind for column in fitted.schema.columns if column.reason == "your choice"}
    assert chosen == {
        **dict.fromkeys(["customer_id", "member", "zip"], "numeric"),
        **dict.fromkeys(["age", "email"], "categorical"),
        "city": "ordinal",
        "income": "ignored",
    }


def test_an_ordinal_without_an_order_sorts_its_numbers():
    assert column_of(["10", "9", "100", "9"], ordinal="x").levels.labels == ("9", "10", "100")
    order = ("n/a", "None", "1", "2")
    assert column_of(list(order), ordinal={"x": order}).levels.labels == order


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": ["cty", 99]}, "categorical names no such column: 'cty', 99"),
        ({"categorical": [True, False]}, "names or positions"),
        ({"numeric": "age", "ignore": 1}, "'age' cannot be both numeric and ignored"),
        ({"numeric": "city"}, "'city' is not numeric"),
        ({"ordinal": "city"}, "'city' has no order"),
        ({"ordinal": {"city": ["Oslo", "Lima"]}}, "'city' lacks .*'NA'"),
        ({"ordinal": {"city": ["Oslo", "Oslo"]}}, "repeats a value"),
        ({"column_weights": {"age": -1}}, "'age' has -1"),
        ({"column_weights": [1, 2]}, "each of 10 columns"),
        ({"column_weights": [0] * 10}, "zero for every column"),
        ({"scale": "log"}, "scale must be one of"),
        ({"missing": "drop"}, "missing must be one of"),
    ],
)
def test_a_choice_that_cannot_be_met_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit(mixed_frame(), **options)


def test_a_table_without_a_usable_column_gives_each_reason():
    frame = mixed_frame()[["customer_id", "email"]]
    with pytest.raises(InputError, match=r"'customer_id': an identifier.*'email': mostly distinct text"):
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

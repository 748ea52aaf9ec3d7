import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from gpuclust.errors import InputError
from gpuclust.limits import MAX_COLUMNS
from gpuclust.table.fitting import SAMPLE_ROWS
from tests.table.helpers import as_text, assert_same_rows, fit, kinds, mixed_frame

FORMS = {
    "text": as_text,
    "objects": lambda frame: frame.astype(object),
    "text objects": lambda frame: as_text(frame).astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow dtypes": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "categories": lambda frame: frame.astype(dict.fromkeys(["city", "zip", "member", "email"], "category")),
    "arrow": pa.table,
    "arrow chunks": lambda frame: pa.Table.from_batches(pa.table(frame).to_batches(97)),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical}),
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("n_rows", [300, SAMPLE_ROWS + 500])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_rows(form, n_rows):
    frame = mixed_frame(n_rows)
    table = FORMS[form](frame)
    typed, other = fit(frame), fit(table)
    assert kinds(other) == kinds(typed)
    assert_same_rows(other.rows, typed.rows)
    for fitted, new in ((typed, table), (other, frame)):
        rows, notes = fitted.schema.encode(new)
        assert_same_rows(rows, typed.rows)
        assert notes.warnings() == []


def test_a_list_of_lists_keeps_each_columns_type():
    rows = [[1.5, "a", "a"], [2.5, 1, "b"], [None, "b", "a"], [4, "1", "c"]]
    for table in (rows, np.array(rows, object)):
        fitted = fit(table)
        assert list(kinds(fitted).values()) == ["numeric", "categorical", "categorical"]
        assert fitted.rows.codes[:, 0].tolist() == [0, 1, 2, 1]
        assert not fitted.schema.named


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "g", "O", "U8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_of_any_type_give_the_same_rows(dtype, order):
    table = np.random.default_rng(0).integers(0, [9, 2, 100, 50], (700, 4))
    given = table.astype(dtype, order=order)
    given.flags.writeable = False
    assert_same_rows(fit(given).rows, fit(table.astype(float)).rows)


def test_masked_cells_and_decimals_are_read():
    expected = fit(np.array([[1.125], [np.nan], [3.5], [7.25]])).rows
    assert_same_rows(fit(np.ma.masked_equal([[1.125], [-1], [3.5], [7.25]], -1)).rows, expected)
    assert_same_rows(
        fit(pa.table({"x": [Decimal("1.125"), None, Decimal("3.5"), Decimal("7.25")]})).rows, expected
    )


def test_a_polars_enum_is_ordinal():
    sizes = pl.Series(["M", "S", "L"], dtype=pl.Enum(["S", "M", "L"]))
    assert fit(pl.DataFrame({"size": sizes})).schema.columns[0].levels.labels == ("S", "M", "L")


def test_equal_text_is_one_level_whether_or_not_its_cells_share_an_object():
    cells = np.array(["north", None, "south", "east"] * 1000 + ["".join(["sou", "th"]), "west"], object)
    assert fit(cells[:, None]).rows.codes[:, 0].tolist() == [0, 1, 2, 3] * 1000 + [2, 4]


def test_cells_that_hold_lists_are_levels():
    frame = pd.DataFrame({"tags": [[1], [1, 2], [1], {"a": 1}]})
    assert fit(frame).rows.codes[:, 0].tolist() == [0, 1, 0, 2]


def test_inputs_are_never_modified():
    frame, weights = mixed_frame().assign(far=np.r_[np.inf, np.arange(299.0) ** 3]), np.arange(300.0) % 3
    array = frame[["age", "far"]].to_numpy()
    for table in (frame, array):
        before = pickle.dumps((table, weights))
        fit(table, weights).schema.encode(table)
        assert pickle.dumps((table, weights)) == before


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.empty((0, 3)), "no rows"),
        (pd.DataFrame({"a": []}), "no rows"),
        ([], "no rows"),
        (np.empty((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required"),
        (np.ones(4), "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (np.ones((2, 2, 2)), "got 3D array"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((3, 2), complex), "Complex data not supported"),
        (pd.DataFrame({"z": [1j, 2j]}), "'z': Complex data not supported"),
        (sparse.eye_array(3), "sparse"),
        *((other, "give a pandas, Polars") for other in (None, 7, {1, 2}, iter([[1]]), {"a": 1})),
        ("customers.csv", "read_table"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "b", "a"]), "duplicate column names: 'a'"),
        (np.ones((2, MAX_COLUMNS + 1)), "the limit is 20,000"),
    ],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        fit(table)


@pytest.mark.parametrize(
    "weights", [[1, 2], [1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], [0, 0, 0], ["a"] * 3]
)
def test_bad_row_weights_are_refused(weights):
    with pytest.raises(InputError, match="sample_weight"):
        fit([[1], [2], [4]], weights)


def test_too_many_levels_are_refused(monkeypatch):
    table = np.arange(120).reshape(60, 2)
    for module, limit in (("fitting", 100), ("survey", 50)):
        monkeypatch.setattr(f"gpuclust.table.{module}.MAX_LEVELS", limit)
        with pytest.raises(InputError, match=f"the limit is {limit}"):
            fit(table, all_categorical=True)

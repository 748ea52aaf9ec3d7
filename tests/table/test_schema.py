import datetime
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.model.drift import drift_warnings
from tests.table.helpers import as_text, assert_same_rows, fit, mixed_frame, through_json


@pytest.fixture(scope="module")
def frame():
    return mixed_frame()


@pytest.fixture(scope="module")
def fitted(frame):
    return fit(frame, scale="zscore")


def test_columns_are_matched_by_name(frame, fitted):
    new = frame[frame.columns[::-1]].drop(columns="email").assign(extra=1j)
    assert_same_rows(fitted.schema.encode(new).rows, fitted.rows, atol=0)
    with pytest.raises(InputError, match="lacks columns that the model uses: 'age', 'city'"):
        fitted.schema.encode(frame.drop(columns=["city", "age"]))


def test_arrays_are_matched_by_position(frame, fitted):
    used = frame[[column.name for column in fitted.schema.used]]
    for table in (frame, used):
        assert_same_rows(fitted.schema.encode(table.to_numpy().tolist()).rows, fitted.rows)
    with pytest.raises(InputError, match=r"X has 3 features, but .* is expecting 10"):
        fitted.schema.encode(np.ones((2, 3)))


def test_numbered_columns_are_matched_by_their_numbers():
    table = np.random.default_rng(0).normal([0, 5, 9], size=(30, 3))
    for fitted in (fit(table), fit(pd.DataFrame(table))):
        assert_same_rows(fitted.schema.encode(pd.DataFrame(table)[[2, 0, 1]]).rows, fitted.rows)
        assert_same_rows(fitted.schema.encode(as_text(pd.DataFrame(table))).rows, fitted.rows)


def test_each_row_alone_is_encoded_as_in_training(frame, fitted):
    for row in range(30):
        for one in (frame[row : row + 1], as_text(frame[row : row + 1])):
            rows, notes = fitted.schema.encode(one)
            assert_same_rows(rows, fitted.rows[row : row + 1])
            assert notes.warnings() == []


def test_codes_match_after_a_reader_dropped_their_zeros(frame, fitted):
    assert_same_rows(fitted.schema.encode(frame.astype({"zip": int})).rows, fitted.rows)


def test_an_unseen_category_has_no_level_and_is_counted(frame, fitted):
    rows, notes = fitted.schema.encode(frame[:4].assign(city=["Paris", "Paris", " OSLO", "Oslo"]))
    city = rows.codes[:, 2].tolist()
    assert city[0] == city[1] == fitted.layout.n_levels > city[2] == city[3]
    assert (notes + notes).unseen == {"city": 4}
    assert notes.warnings() == ["unseen categories favour no cluster: 2 in 'city'"]


def test_an_unseen_ordinal_value_is_missing_and_counted():
    schema = fit(pd.DataFrame({"size": list("SMLM")}), ordinal={"size": list("SML")}).schema
    rows, notes = schema.encode(pd.DataFrame({"size": ["XL", "L"]}))
    assert np.isnan(rows.numbers[:, 0]).tolist() == [True, False]
    assert notes.unseen == {"size": 1}


@pytest.mark.parametrize("scale", ["robust", "zscore", "minmax", None])
@pytest.mark.parametrize(("factor", "n_rows"), [(1000, 1), (1000, 300), (0.001, 300), (1e300, 300)])
def test_a_column_in_other_units_is_named(frame, scale, factor, n_rows):
    schema, new = fit(frame, scale=scale).schema, mixed_frame(seed=1).dropna()[:n_rows]
    assert schema.encode(new).notes.warnings() == []
    rows, notes = schema.encode(new.assign(income=new.income * factor))
    (line,) = drift_warnings(schema, fit(frame, scale=scale).notes.histograms, notes)
    assert line.startswith("columns have drifted since training: 'income'")
    assert np.isfinite(rows.numbers**2).all()


def test_numbers_in_place_of_dates_are_refused(frame, fitted):
    with pytest.raises(InputError, match="'joined' holds numbers, but held dates"):
        fitted.schema.encode(frame.assign(joined=45000))


def test_decoding_gives_the_users_columns_units_and_labels(frame, fitted):
    decoded = fitted.schema.decode(fitted.rows.numbers, fitted.rows.codes)
    expected = frame.drop(columns=["customer_id", "email"])
    assert list(decoded) == list(expected)
    np.testing.assert_allclose(
        decoded[["age", "income", "flag"]], expected[["age", "income", "flag"]], rtol=1e-5
    )
    for name in ("member", "city", "zip"):
        assert decoded[name].dropna().tolist() == expected[name].dropna().tolist()
    assert (decoded.joined - expected.joined).abs().max() < pd.Timedelta(seconds=10)
    assert_same_rows(fitted.schema.encode(decoded).rows, fitted.rows, atol=1e-5)


def test_a_schema_survives_json_and_pickle(frame):
    for table in (frame, as_text(frame)):
        fitted = fit(table, ordinal="age", column_weights={"city": 0.1})
        for schema in (through_json(fitted.schema), pickle.loads(pickle.dumps(fitted.schema))):
            assert schema == fitted.schema
            assert_same_rows(schema.encode(table).rows, fitted.rows, atol=0)


@pytest.mark.parametrize(
    "values",
    [
        [10**18 + 1, 10**18 + 2],
        np.array([0.1, 0.7], np.float32),
        [b"\xff", b"a"],
        [(1, "a"), (2, "b")],
        [Decimal("0.10"), Decimal("7")],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [datetime.date(2024, 1, 1), datetime.date(2024, 2, 1)],
        [datetime.time(9), datetime.time(17, 30)],
        pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo"),
        pd.to_timedelta([1, 2], "h"),
        pd.Categorical(pd.period_range("2024-01", periods=2, freq="M")),
        pd.cut([1, 9], [0, 5, np.inf]),
    ],
)
def test_levels_and_names_of_any_type_survive_json(values):
    frame = pd.DataFrame({"x": values})
    frame.columns = pd.Index([frame["x"][0]], dtype=object, tupleize_cols=False)
    fitted = fit(frame)
    schema = through_json(fitted.schema)
    assert schema == fitted.schema
    assert schema.encode(frame).rows.codes.tolist() == [[0], [1]]
    assert schema.decode(fitted.rows.numbers, fitted.rows.codes).iloc[:, 0].tolist() == list(values)


def test_a_row_without_any_value_is_skipped_but_an_unseen_category_is_a_value():
    frame = pd.DataFrame({"x": [1, 2, 4, None, None], "word": ["a", "b", None, "?", " "]})
    fitted = fit(frame, [1, 1, 1, 1, 3], missing="skip")
    assert fitted.rows.weights.tolist() == [1, 1, 1, 1, 0]
    assert (fitted.notes.blank_rows, fitted.notes.blank_weight) == (1, 3)
    assert fitted.schema.columns[1].levels.labels == ("a", "b", "?")
    assert fitted.schema.encode(frame[4:].assign(word="new")).rows.weights is None
    assert fit(frame).rows.weights is None

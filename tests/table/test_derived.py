import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust
from tests.table.helpers import (
    assert_same_rows,
    column_of,
    fit,
    fit_column,
    kinds,
    read_back,
    through_json,
)

FOODS = ["beer", "chips", "jam", "milk", "oats"]


@pytest.mark.parametrize(
    "form",
    [
        lambda table: pd.DataFrame({"x": list(table)}),
        lambda table: pd.DataFrame({"x": table.tolist()}),
        lambda table: pd.DataFrame({"x": list(map(str, table.tolist()))}),
        lambda table: pa.table({"x": table.tolist()}),
        lambda table: pl.DataFrame({"x": table}).lazy(),
    ],
)
@pytest.mark.parametrize("n_rows", [50, 5000])
def test_lists_of_equal_length_are_numbers(rng, form, n_rows):
    table = rng.normal(size=(n_rows, 3))
    fitted = fit(form(table), scale="zscore")
    assert kinds(fitted) == {"x": "numeric"}
    assert_same_rows(fitted.rows, fit(table, scale="zscore").rows)
    decoded = through_json(fitted.schema).decode(fitted.rows.numbers, fitted.rows.codes)
    np.testing.assert_allclose(decoded.x.tolist(), table, atol=1e-5)


def test_intervals_are_no_vectors():
    assert column_of(["(0, 5]", "(5, 10]", "[10, 20)"] * 3).kind == "categorical"


def test_a_list_of_another_length_is_missing_and_reported(rng):
    column, fitted = fit_column([None, [1.0], *rng.normal(size=(60, 3)).tolist()])
    assert np.isnan(fitted.rows.numbers).sum(axis=1).tolist() == [3, 3] + [0] * 60
    assert (column.missing, column.reason) == (2, "lists of 3 numbers; 1 unreadable cell is missing")


@pytest.mark.parametrize("spelling", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M%p", "%Hh%M", "%H.%M.%S", None])
def test_clock_times_lie_on_a_circle(spelling):
    times = [datetime.time(*each) for each in ((23, 57), (0, 17), (12, 0), (12, 20), (6, 0))]
    column, fitted = fit_column([time.strftime(spelling) for time in times] if spelling else times)
    steps = np.linalg.norm(np.diff(fitted.rows.numbers, axis=0), axis=1)
    assert column.kind == "numeric"
    assert steps[0] == pytest.approx(steps[2], rel=1e-4)
    assert through_json(fitted.schema).decode(fitted.rows.numbers, fitted.rows.codes).x.tolist() == times


def test_lengths_of_time_stay_seconds():
    assert column_of(["0:10", "12:00", "23:50"], name="call_duration").parts is None
    assert column_of(["0:10", "23:50", "41:05"]).parts is None
    assert read_back(["0:03:10", "2:00:00", "0:45:00"]) == pytest.approx([190, 7200, 2700], rel=1e-4)


@pytest.mark.parametrize("busiest", [0, 4, 14, 22])
def test_the_day_is_opened_where_few_rows_are(rng, busiest):
    minutes = rng.normal(60 * busiest, 120, 500).round().astype(int)
    fitted = fit_column([f"{each // 60 % 24}:{each % 60:02}" for each in minutes], scale="zscore")[1]
    assert np.corrcoef(fitted.rows.numbers[:, 0], minutes)[0, 1] > 0.9


def test_every_kind_serves_centres_profiles_files_and_dask(rng, tmp_path):
    groups = np.arange(300) % 2
    minutes = (720 * groups + rng.integers(-30, 30, 300)) % 1440
    frame = pd.DataFrame(
        {
            "at": [f"{each // 60}:{each % 60:02}" for each in minutes],
            "buys": [";".join(rng.permutation(FOODS[2 * group :][:3])[:2]) for group in groups],
            "taste": [str(each) for each in rng.normal(6 * groups[:, None], 1, (300, 3)).round(2).tolist()],
            "weight": [f"{each:.1f} kg" for each in rng.normal(20 + 9 * groups)],
            "vip": np.where(groups, "x", None),
            "co": np.where(rng.random(300) < 0.1, -999, rng.normal(5 * groups)),
            "day": 20230101 + 10_000 * groups + rng.integers(0, 28, 300),
            "email": [f"user{row % 40}@example.com" for row in range(300)],
        }
    )
    model = gpuclust.KPrototypes(2).fit(frame)
    assert adjusted_rand_score(groups, model.labels_) == 1
    centre = model.cluster_centers_.iloc[model.labels_[0]]
    assert list(centre.index) == list(frame)[:-1]
    assert (centre["at"].hour in (23, 0), centre.buys, len(centre.taste)) == (True, "beer;chips;jam", 3)
    np.testing.assert_array_equal(model.predict(model.cluster_centers_), [0, 1])
    assert "example.com" not in str(model.profile(frame))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(gpuclust.load(tmp_path / "model").predict(frame), model.labels_)
    in_batches = gpuclust.KPrototypes(2).fit(dd.from_pandas(frame, npartitions=3))
    pd.testing.assert_frame_equal(in_batches.columns_, model.columns_)
    assert in_batches.inertia_ == model.inertia_

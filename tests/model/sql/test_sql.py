"""`to_sql`, run on DuckDB and PostgreSQL, and parsed for the other dialects."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from gpuclust import AutoKPrototypes, KModes, KPrototypes
from gpuclust.cli import run
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.datasets import make_mixed_blobs
from gpuclust.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")

NAMES = ['say "hi"', "it's; --", "back\\slash`", "select", "100% {é}"]
VALUES = ["O'Brien", 'a "b"', "c:\\", "'); DROP TABLE t; --", "Zürich", "x\\'y\n%s"]


def awkward(n_rows, seed, unseen=False):
    """Overlapping groups with gaps, a skewed column, and signs that SQL cares about in names and values."""
    frame = make_mixed_blobs(2 * n_rows, 4, 2, 3, n_levels=6, separation=2, purity=0.5, random_state=0)[0]
    frame, rng = frame.sample(n_rows, random_state=seed, ignore_index=True), np.random.default_rng(seed)
    frame.columns = NAMES
    frame[NAMES[1]] = np.exp(frame[NAMES[1]] * (1.5 if unseen else 1))
    for name in NAMES[2:]:
        frame[name] = np.array(VALUES, object)[pd.factorize(frame[name], sort=True)[0]]
        if unseen:
            others = rng.choice(["new", " Zürich\t", "ZüRICH", "", "?"], n_rows)
            frame[name] = frame[name].mask(rng.random(n_rows) < 0.15, others)
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame.iloc[:3] = np.nan
    return frame


def labels_in(database, model, frame, table='"my ""rows"""'):
    database.store(
        table, pa.Table.from_pandas(frame.assign(position=range(len(frame))), preserve_index=False)
    )
    names, rows = database.fetch(model.to_sql(table, dialect=database.dialect))
    assert names == [*frame, "position", "cluster"]
    return np.array([row[-1] for row in sorted(rows, key=lambda row: row[-2])])


def assert_agrees(database, model, frame):
    expected = model.predict(frame)
    assert len(set(expected)) > 1
    assert np.mean(labels_in(database, model, frame) == expected) >= 0.999


@pytest.mark.parametrize("missing", ["level", "complete", "skip"])
@pytest.mark.parametrize("name", DISSIMILARITIES)
def test_every_dissimilarity_gives_the_labels_of_predict(database, name, missing):
    arguments = {"dissimilarity": name, "missing": missing, "n_init": 1, "column_weights": {NAMES[2]: 0.3}}
    model = (
        KPrototypes(5, **arguments)
        if DISSIMILARITIES[name].mixed
        else KModes(5, ignore=NAMES[:2], **arguments)
    )
    assert_agrees(database, model.fit(awkward(1000, 0)), awkward(2000, 1, unseen=True))


def test_the_default_gives_the_labels_of_predict(database):
    assert_agrees(database, AutoKPrototypes(k_min=3).fit(awkward(1000, 0)), awkward(2000, 1, unseen=True))


def test_a_wide_table(database):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 40)) + rng.normal(size=(1000, 40)))
    frame = frame.add_prefix("x").mask(rng.random(frame.shape) < rng.random((1000, 1)))
    assert_agrees(database, KPrototypes(4, dissimilarity="likelihood", n_init=1).fit(frame), frame)


def typed_columns():
    rng, n = np.random.default_rng(0), 1000
    start, spans = pd.Timestamp("2020-01-01"), pd.to_timedelta(rng.integers(0, 10**8, n), "s")
    return {
        "time": start + spans,
        "zoned": (start + spans / 2000).tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "day": [
            datetime.date(2020, 1, 1) + datetime.timedelta(int(days)) for days in rng.integers(0, 900, n)
        ],
        "span": spans,
        "count": rng.poisson(40, n),
        "far": 10**15 + rng.integers(0, 100, n),
        "single": rng.normal(size=n).astype(np.float32),
        "infinite": np.where(rng.random(n) < 0.05, np.inf, rng.normal(size=n)),
        "coded": np.where(rng.random(n) < 0.1, -999, rng.normal(size=n)),
        "compact": (start + spans).strftime("%Y%m%d").astype(int),
        "date_dmy": (start + spans).strftime("%d%m%Y").astype(int),
        "date_mdy": (start + spans).strftime("%m%d%Y").astype(int),
        "clock": (start + spans).time,
        "basket": [
            ";".join(rng.choice(["milk", "Oats (fine)", "jam", "c++", "o'tea"], size, replace=False))
            for size in rng.integers(0, 4, n)
        ],
        "vector": [each if each[0] < 1.5 else None for each in rng.normal(size=(n, 3)).tolist()],
        "box": np.where(rng.random(n) < 0.4, "x", None),
        "flag": rng.random(n) < 0.4,
        "code": rng.choice([1, 2, 70], n),
        "zip": rng.choice(["01234", "02139", "94110"], n),
        "size": rng.choice(["S", "M", "L", None], n),
        "rare": np.where(rng.random(n) < 0.8, "usual", rng.integers(0, 10**6, n).astype(str) + "x"),
    }


@pytest.mark.parametrize("name", typed_columns())
def test_each_kind_of_column(database, name):
    frame = pd.DataFrame({name: typed_columns()[name], "other": np.random.default_rng(1).normal(size=1000)})
    say = {
        "code": {"categorical": name},
        "rare": {"categorical": name},
        "size": {"ordinal": {name: list("SML")}},
    }
    frame["other"] = frame["other"].mask(frame.index % 9 == 0)
    model = KPrototypes(6, n_init=1, **say.get(name, {})).fit(frame)
    assert model.columns_.loc[name, "kind"] != "ignored"
    assert_agrees(database, model, frame)


@pytest.mark.parametrize("kind", [bool, int, float])
def test_one_hot_columns(database, kind):
    rng = np.random.default_rng(0)
    frame = pd.get_dummies(pd.DataFrame({"plan": rng.choice(list("abcd"), 1000)}), dtype=kind)
    model = KPrototypes(5, n_init=1).fit(frame.assign(x=rng.normal(size=1000)))
    assert len(model._model.schema.categorical) == 1
    frame = frame.mask(rng.random(frame.shape) < 0.1, kind(1)).mask(rng.random(frame.shape) < 0.1, kind(0))
    frame = frame.astype({bool: "boolean", int: "Int64", float: float}[kind]).mask(
        rng.random(frame.shape) < 0.1
    )
    assert_agrees(database, model, frame.assign(x=rng.normal(size=1000)))


def test_own_names_are_a_second_column(database):
    frame = awkward(200, 0)
    model = KPrototypes(3, n_init=1).fit(frame).rename(dict(enumerate(VALUES[1:4])))
    database.store("t", pa.Table.from_pandas(frame))
    names, rows = database.fetch(model.to_sql("t", database.dialect))
    assert names[-2:] == ["cluster", "cluster_name"]
    assert {row[-2:] for row in rows} == {(-1, None), *enumerate(VALUES[1:4])}


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_each_kind_of_column_parses(dialect):
    frame = pd.DataFrame(typed_columns()).drop(columns="span")
    model = KPrototypes(2, n_init=1).fit(frame)
    parsed = sqlglot.parse_one(model.to_sql("t", dialect), dialect)
    assert {each.name for each in parsed.find_all(exp.Column)} >= set(model.cluster_centers_)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "bigquery", "snowflake"])
@pytest.mark.parametrize("name", ["likelihood", "frequency", "liang"])
def test_names_and_values_stay_text_in_every_dialect(dialect, name):
    frame = awkward(1000, 0).assign(day=typed_columns()["day"])
    query = (
        KPrototypes(3, dissimilarity=name, n_init=1).fit(frame).to_sql("shop.sales.people", dialect=dialect)
    )
    (parsed,) = sqlglot.parse(query, dialect)
    assert [table.name for table in parsed.find_all(exp.Table)] == ["people"]
    assert {each.name for each in parsed.find_all(exp.Column) if "_gpuclust_" not in each.sql()} == set(frame)
    literals = {each.name.lower() for each in parsed.find_all(exp.Literal)}
    assert {value.lower() for value in VALUES} <= literals


@pytest.mark.parametrize("table", ["t; DROP TABLE t", "(SELECT 1)", "a b", "read_csv('x')", "", "t, u", None])
def test_only_a_tables_name_is_taken(table):
    with pytest.raises(InputError, match="not the name of a table"):
        KPrototypes(2, n_init=1).fit(awkward(100, 0)).to_sql(table)


def test_what_sql_cannot_express_is_refused(monkeypatch):
    def fitted(X, k=2, **arguments):
        return KPrototypes(k, n_init=1, max_iter=1, **arguments).fit(X)

    x = np.random.default_rng(0).normal(size=(400, 2))
    with pytest.raises(InputError, match="dialect must be one of"):
        fitted(awkward(100, 0)).to_sql("t", dialect="oracle")
    with pytest.raises(InputError, match="without any"):
        fitted(x[:, :2]).to_sql("t")
    with monkeypatch.context() as patch:
        patch.setattr("gpuclust.model.sql.MOST_TERMS", 50)
        with pytest.raises(InputError, match="60 numbers"):
            fitted({"x": x[:, 0], "y": x[:, 1]}, 30).to_sql("t")
    with pytest.raises(InputError, match="bigquery has no SQL for the durations in 'span'"):
        fitted({"span": typed_columns()["span"]}).to_sql("t", dialect="bigquery")
    with pytest.raises(InputError, match="NUL"):
        fitted({"word": ["a\0b", "c"] * 20}).to_sql("t")
    labelled = fitted({"cluster": x[:, 0]})
    with pytest.raises(InputError, match="has a column 'cluster' already"):
        labelled.to_sql("t")
    assert 'AS "segment"' in labelled.to_sql("t", column="segment")


def test_the_command_prints_the_query(tmp_path, capsysbinary):
    model = KPrototypes(3, n_init=1).fit(awkward(200, 0))
    model.save(tmp_path / "model")
    assert run(["sql", str(tmp_path / "model"), "a.b", "--dialect", "snowflake", "--column", "c"]) == 0
    assert capsysbinary.readouterr().out.decode() == model.to_sql("a.b", "snowflake", "c") + "\n"


@pytest.mark.parametrize("name", ["likelihood", "matching"])
def test_a_query_may_use_a_helper_thousands_of_times(postgres, name):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30)).round(2)).add_prefix("x")
    estimator = KPrototypes if DISSIMILARITIES[name].mixed else KModes
    assert_agrees(postgres, estimator(4, dissimilarity=name, n_init=1).fit(frame), frame)


def test_a_view_can_be_made_of_a_view(database):
    frame = awkward(200, 0)
    model = KPrototypes(3, n_init=1).fit(frame)
    database.store("base", pa.Table.from_pandas(frame))
    query = model.to_sql("plain", database.dialect)
    database.connection.execute(f"CREATE VIEW plain AS SELECT * FROM base; CREATE VIEW labelled AS {query}")
    assert [row[-1] for row in database.fetch("SELECT * FROM labelled")[1]] == model.labels_.tolist()

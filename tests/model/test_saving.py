import dataclasses
import io
import json
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError

from gpuclust import AutoKPrototypes, KModes, KPrototypes, limits, load
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.datasets import make_customers
from gpuclust.errors import InputError
from tests.simulator import replaced_cupy

TRAIN, NEW = (make_customers(200, random_state=seed)[0] for seed in (0, 1))
NUMBERS = ["customer_id", "age", "income", "visits_per_month", "basket_value", "joined"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gpuclust"


@pytest.fixture(scope="module")
def auto():
    return AutoKPrototypes(k_max=6).fit(TRAIN)


def reloaded(model, path):
    model.save(path)
    return load(path)


def assert_same(model, loaded, X):
    assert type(loaded) is type(model)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert np.array_equal(loaded.transform(X), model.transform(X))
    assert_frame_equal(loaded.cluster_centers_, model.cluster_centers_)
    assert_frame_equal(loaded.columns_, model.columns_)
    assert repr(loaded.profile()) == repr(model.profile())
    for name in ("inertia_", "n_iter_", "stop_reason_", "backend_", "n_clusters_", "n_features_in_"):
        assert getattr(loaded, name) == getattr(model, name)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def edit_document(path, change):
    contents = members(path)
    document = json.loads(contents["model.json"])
    change(document)
    rewrite(path, contents | {"model.json": json.dumps(document)})


def column(document, name):
    return next(each for each in document["schema"]["columns"] if each["name"] == name)


@pytest.mark.filterwarnings("ignore:The clusters cycled")
@pytest.mark.parametrize(
    "model",
    [
        *(
            KPrototypes(3, dissimilarity=name, gamma=0.7, n_init=1)
            for name in ("frequency", "liang", "huang")
        ),
        *(
            KModes(3, dissimilarity=name, ignore=NUMBERS, n_init=1)
            for name in ("matching", "grd", "ng", "cao")
        ),
        KPrototypes(2, ordinal={"plan": ["free", "basic", "family", "premium"]}, missing="complete"),
        KPrototypes(2, column_weights={"age": 3, 2: 0.5}, categorical=("visits_per_month",), scale="zscore"),
        AutoKPrototypes.liang2012(k_max=5, ignore="customer_id"),
    ],
    ids=repr,
)
def test_a_model_comes_back_whole(model, path):
    weights = np.linspace(0.5, 2, len(TRAIN))
    loaded = reloaded(
        model.fit(TRAIN, sample_weight=weights) if model.n_init == 1 else model.fit(TRAIN), path
    )
    assert loaded.get_params() == model.get_params()
    assert_same(model, loaded, TRAIN)
    assert np.array_equal(loaded.predict(TRAIN), model.labels_)


def test_a_search_keeps_its_path_its_verdict_and_every_level(auto, path):
    loaded = reloaded(auto, path)
    assert_frame_equal(loaded.path_, auto.path_, check_exact=True)
    assert (loaded.verdict_, loaded.reason_, loaded.runner_up_) == (
        auto.verdict_,
        auto.reason_,
        auto.runner_up_,
    )
    for k in auto.path_.index:
        assert_same(auto.at(k), loaded.at(k), NEW)
    assert_same(auto.at(3), reloaded(auto.at(3), path), NEW)


@pytest.mark.parametrize(
    "X",
    [
        np.arange(40.0).reshape(20, 2) % 7,
        pd.DataFrame({("a", 1): [1.5, 2, 8, 9], 2024: ["x", 1, None, "x"], "é\ud800": [True, False] * 2}),
        pd.DataFrame(
            {"when": pd.date_range("2020", periods=4, tz="Asia/Tokyo"), "far": np.arange(4) + 10**18}
        ),
        pd.DataFrame({"only": ["a", "b", "a", "b"]}),
    ],
)
def test_names_and_levels_of_any_type_survive(X, path):
    model = KPrototypes(2, auto_ignore=False).fit(X)
    assert_same(model, reloaded(model, path), X)


def test_arguments_that_are_arrays_come_back_as_lists_that_fit_alike(path):
    weights = pd.Series({"age": 2.0})
    model = KPrototypes(3, ignore=TRAIN.columns[:1], categorical=np.array([3]), column_weights=weights)
    loaded = reloaded(model.fit(TRAIN), path)
    assert (loaded.ignore, loaded.categorical, loaded.column_weights) == (["customer_id"], [3], {"age": 2.0})
    assert np.array_equal(loaded.fit(TRAIN).labels_, model.labels_)
    assert (
        reloaded(KPrototypes(2, random_state=np.random.default_rng(0)).fit(TRAIN), path).random_state is None
    )


@pytest.mark.parametrize("as_rows", [lambda rows: rows, lambda rows: rows.to_numpy().tolist()])
def test_the_file_holds_no_identifier_and_no_label_even_with_rows_as_init(as_rows, path):
    model = KPrototypes(3, init=as_rows(TRAIN.iloc[[5, 1, 9]])).fit(TRAIN)
    loaded = reloaded(model, path)
    content = b"".join(members(path).values())
    assert not any(identifier.encode() in content for identifier in TRAIN["customer_id"])
    assert not hasattr(loaded, "labels_")
    assert_same(model, loaded, NEW)
    assert np.array_equal(loaded.fit(TRAIN).labels_, model.labels_)


def test_no_field_of_a_fit_is_left_behind(auto, path):
    def plain(value):
        if dataclasses.is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return list(map(plain, value))
        if isinstance(value, Columns):
            return plain(value.layout)
        return value.values if isinstance(value, Statistics) else value

    loaded = reloaded(auto, path)
    np.testing.assert_equal(plain(loaded._model), plain(auto._model))


def test_the_same_model_gives_the_same_bytes(auto, path):
    loaded = reloaded(auto, path)
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


def test_a_model_from_any_backend_predicts_without_a_gpu(backend_name, path):
    model = KPrototypes(3, backend=backend_name, n_init=1).fit(TRAIN)
    model.save(path)
    with replaced_cupy(None):
        loaded = load(path)
        assert loaded.backend_ == backend_name
        assert np.array_equal(loaded.predict(TRAIN), model.labels_)


def test_an_unfitted_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        KPrototypes().save(path)
    assert not path.exists()


def test_a_failed_save_leaves_the_old_file_whole(auto, path, monkeypatch):
    path.write_bytes(b"old")

    def full(*arguments, **keywords):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        auto.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_an_oversized_model_is_neither_written_nor_unpacked(auto, path, monkeypatch):
    auto.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(InputError, match=r"Cannot write .* the limit is 1,000"):
        auto.at(2).save(path)
    assert path.read_bytes() == before
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match=r"Cannot open .* the limit is 1,000"):
        load(path)


def test_other_files_are_called_what_they_are(path):
    with pytest.raises(InputError, match="No such file"):
        load(path)
    with pytest.raises(InputError, match="Cannot open"):
        load(path.parent)
    for write in (
        path.touch,
        lambda: TRAIN.to_csv(path),
        lambda: TRAIN.to_pickle(path),
        lambda: rewrite(path, {"sheet.xml": ""}),
        lambda: rewrite(path, {"model.json": '{"layers": []}'}),
    ):
        write()
        with pytest.raises(InputError, match="is not a gpuclust model"):
            load(path)


def test_a_newer_file_asks_for_an_upgrade(auto, path):
    auto.save(path)
    edit_document(path, lambda document: document.update(version=3, schema="changed"))
    with pytest.raises(InputError, match=r"newer gpuclust: it has format 3.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document.pop("measure"),
        lambda document: document.update(version="1"),
        lambda document: document.update(estimator="Pipeline"),
        lambda document: document["arguments"].update(colour="red"),
        lambda document: document["measure"]["numeric_weights"].pop(),
        lambda document: document["measure"].update(gamma=-1),
        lambda document: document["measure"].update(dissimilarity="cosine"),
        lambda document: document["solutions"][0].update(clusters=10**9),
        lambda document: document["solutions"].pop(),
        lambda document: document["choice"].update(k=99),
        lambda document: document["schema"]["columns"].append(column(document, "age")),
        lambda document: column(document, "plan")["levels"]["labels"].append("extra"),
        lambda document: column(document, "plan")["levels"].update(aliases=[["gift", 400]]),
        lambda document: column(document, "plan")["levels"].update(aliases=[["gift", -7]]),
        lambda document: column(document, "plan")["levels"].update(format=None),
        lambda document: column(document, "age")["scaler"].update(spread=0),
        lambda document: column(document, "age")["scaler"].update(least="none"),
        lambda document: column(document, "age").update(scaler=None),
        lambda document: column(document, "age").update(kind="categorical"),
    ],
)
def test_a_document_that_contradicts_itself_is_damaged(change, auto, path):
    auto.save(path)
    edit_document(path, change)
    with pytest.raises(InputError, match=r"^The model .* is damaged: [^\n]+\.$"):
        load(path)


@pytest.mark.parametrize(
    "change", [lambda a: a[:, 1:], lambda a: a * np.nan, lambda a: -a, lambda a: a.astype(object)]
)
def test_a_wrong_array_is_damaged(change, auto, path):
    auto.save(path)
    contents, array = members(path), io.BytesIO()
    np.save(array, change(np.load(io.BytesIO(contents["counts.npy"]))))
    rewrite(path, contents | {"counts.npy": array.getvalue()})
    with pytest.raises(InputError, match=r"damaged: counts\.npy"):
        load(path)


def test_a_cut_or_corrupted_file_is_refused_or_unharmed(auto, path):
    auto.save(path)
    whole, expected, rng = path.read_bytes(), auto.transform(NEW[:20]), random.Random(0)
    for length in rng.sample(range(2, len(whole)), 20):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            load(path)
    refused = 0
    for position in [*rng.sample(range(len(whole)), 100), *range(len(whole) - 150, len(whole))]:
        corrupted = bytearray(whole)
        corrupted[position] ^= 1 << rng.randrange(8)
        path.write_bytes(corrupted)
        try:
            loaded = load(path)
        except InputError:
            refused += 1
        else:
            assert np.array_equal(loaded.transform(NEW[:20]), expected)
    assert refused > 100

"""The download runs scikit-learn's real client against a stand-in for OpenML. No socket is opened."""

import hashlib
import io
import json
import os
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from gpuclust.datasets import UCI_SETS, fetch_uci
from gpuclust.errors import InputError

DATA = os.environ.get("GPUCLUST_DATA")


def made_up_tae():
    """Random cells in the shape of the Teaching Assistant Evaluation data, one of them missing."""
    codes = np.random.default_rng(0).integers(1, 4, (151, 6))
    table = pd.DataFrame(codes, columns=["native", "teacher", "course", "term", "size", "class"])
    table.loc[0, "size"] = 66
    return table.astype("Int64").mask((table.index == 1)[:, None] & (table.columns == "course"))


class Response(io.BytesIO):
    def info(self):
        return {}


class OpenML:
    """Answers the four requests that `fetch_openml` makes for TAE; with no table, it is offline."""

    def __init__(self):
        self.table = None

    def __call__(self, request):
        if self.table is None:
            raise URLError("no route to host")
        kinds = dict.fromkeys(self.table, "numeric") | {"native": "{1,2,3,unused}", "class": "{1,2,3}"}
        header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        arff = f"@relation tae\n{header}@data\n{self.table.to_csv(header=False, index=False, na_rep='?')}"
        features = [
            {
                "index": str(index),
                "name": name,
                "data_type": "numeric" if kind == "numeric" else "nominal",
                "is_target": str(name == "class").lower(),
                "is_ignore": "false",
                "is_row_identifier": "false",
                "number_of_missing_values": str(self.table[name].isna().sum()),
            }
            for index, (name, kind) in enumerate(kinds.items())
        ]
        description = {
            "status": "active",
            "format": "ARFF",
            "description": "",
            "url": "https://openml.invalid/data/v1/download/48/tae.arff",
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
        }
        size = {"name": "NumberOfInstances", "value": str(len(self.table))}
        answers = {
            "json/data/48": json.dumps({"data_set_description": description}),
            "json/data/features/48": json.dumps({"data_features": {"feature": features}}),
            "json/data/qualities/48": json.dumps({"data_qualities": {"quality": [size]}}),
            "download/48/tae.arff": arff,
            "download/48": arff,
        }
        return Response(answers[request.full_url.split("/v1/")[1]].encode())


@pytest.fixture(autouse=True)
def openml(monkeypatch, tmp_path):
    standin = OpenML()
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", standin)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda seconds: None)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.delenv("GPUCLUST_DATA", raising=False)
    return standin


def assert_is_typed_tae(table, classes):
    assert list(table.dtypes.astype(str)) == ["category"] * 4 + ["float64"]
    assert table["size"].tolist() == made_up_tae()["size"].tolist()
    assert table["course"].isna().tolist() == made_up_tae()["course"].isna().tolist()
    assert len(table["native"].cat.categories) == 3
    assert classes.tolist() == made_up_tae()["class"].astype(str).tolist()
    assert "Wei-Yin Loh" in table.attrs["credit"]


@pytest.mark.parametrize("file", ["tae.csv", "uci/tae.csv", "uci/tae.csv.gz"])
def test_a_folder_or_its_parent_serves_the_documented_types(tmp_path, monkeypatch, file):
    (tmp_path / "uci").mkdir()
    made_up_tae().to_csv(tmp_path / file, index=False)
    assert_is_typed_tae(*fetch_uci("tae", tmp_path))
    monkeypatch.setenv("GPUCLUST_DATA", str(tmp_path))
    assert_is_typed_tae(*fetch_uci("tae"))


def test_a_download_gets_the_documented_types_and_is_cached(openml):
    openml.table = made_up_tae()
    assert_is_typed_tae(*fetch_uci("tae"))
    openml.table = None
    assert_is_typed_tae(*fetch_uci("tae"))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda table: table.iloc[:-1], "150 rows, not 151"),
        (lambda table: table.drop(columns="term"), "4 columns, not 5"),
        (lambda table: table.assign(size=table["size"].rank(method="dense")), "4 as its largest number"),
        (lambda table: table.assign(**{"class": 1}), "1 classes, not 3"),
    ],
)
def test_a_download_that_is_not_the_documented_data_is_refused(openml, damage, complaint):
    openml.table = damage(made_up_tae())
    with pytest.raises(InputError, match=complaint):
        fetch_uci("tae")


def test_credit_comes_from_uci_because_openml_has_rescaled_it(monkeypatch):
    cells = np.random.default_rng(0).integers(2, size=(690, 15))
    cells[0, 13] = 100001
    monkeypatch.setattr("sklearn.datasets._base.urlretrieve", lambda url, path: np.savetxt(path, cells, "%d"))
    table, classes = fetch_uci("credit")
    assert list(table.select_dtypes("float64")) == ["A2", "A3", "A7", "A10", "A13", "A14"]
    assert table["A14"].tolist() == cells[:, 13].tolist()
    assert classes.tolist() == cells[:, 14].astype(str).tolist()


@pytest.mark.filterwarnings("ignore:A network error occurred")
def test_offline_the_error_names_the_option():
    with pytest.raises(InputError, match=r"cannot download tae .*no route to host.*--data-dir"):
        fetch_uci("tae")


def test_a_folder_without_a_readable_file_is_an_error_and_not_a_download(tmp_path, openml):
    openml.table = made_up_tae()
    with pytest.raises(InputError, match=r"tae\.csv is in neither"):
        fetch_uci("tae", tmp_path)
    (tmp_path / "tae.csv").touch()
    with pytest.raises(InputError, match="cannot read"):
        fetch_uci("tae", tmp_path)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'iris'.*wine, breast_cancer"):
        fetch_uci("iris")


@pytest.mark.skipif(not DATA, reason="GPUCLUST_DATA is not set")
@pytest.mark.parametrize("name", UCI_SETS)
def test_the_catalogue_agrees_with_the_manifest_of_the_real_files(name):
    manifest = next(Path(DATA).rglob("manifest.json"), None)
    if manifest is None:
        pytest.skip("GPUCLUST_DATA holds no manifest.json")
    documented = json.loads(manifest.read_text())[name]
    table, classes = fetch_uci(name, DATA)
    assert list(table.select_dtypes("float64")) == documented["numeric"]
    assert list(table.select_dtypes("category")) == documented["categorical"]
    assert table.isna().sum().sum() == documented["missing_cells"]
    assert pd.Series(classes).value_counts().to_dict() == documented["class_counts"]

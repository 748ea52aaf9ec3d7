import numpy as np
import pytest

from gpuclust import AutoKPrototypes, load
from gpuclust.datasets import make_customers
from gpuclust.errors import InputError

TABLE = make_customers(400)[0]


@pytest.fixture
def model():
    return AutoKPrototypes().fit(TABLE)


def test_own_names_add_up_are_saved_and_change_no_label(model, tmp_path):
    described = model.cluster_names_.tolist()
    assert model.rename({0: "Loyal", 2: "Gone"}).rename({np.int64(1): " Növel ", 2: None}) is model
    model.save(tmp_path / "model")
    for each in (model, load(tmp_path / "model")):
        assert each.profile(TABLE).clusters["name"].tolist() == ["Loyal", "Növel", *described[2:]]
        np.testing.assert_array_equal(each.predict(TABLE), model.labels_)


def test_names_belong_to_one_fit_and_one_k(model):
    assert model.rename(list("abcd")).cluster_names_.tolist() == list("abcd")
    assert "a" not in model.at(3).cluster_names_.tolist()
    assert "a" not in model.fit(TABLE).cluster_names_.tolist()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({1: "b", 4: "x"}, "no cluster 4"),
        ({"0": "x"}, "no cluster '0'"),
        ({1: " "}, "must be some text"),
        ({1: 7}, "must be some text"),
        ({1: "Loyal"}, "0 and 1 cannot both be named"),
        (["a", "b"], "one for each of 4"),
        ("abcd", "one for each of 4"),
    ],
)
def test_bad_names_are_refused_and_nothing_changes(model, names, message):
    before = model.rename({0: "Loyal"}).cluster_names_.tolist()
    with pytest.raises(InputError, match=message):
        model.rename(names)
    assert model.cluster_names_.tolist() == before

import numpy as np
import pandas as pd
import pytest

from gpuclust import KModes, KPrototypes


def test_traits_name_what_was_planted(customers):
    model, profile, X = customers
    retired = X.groupby(model.labels_)["age"].mean().idxmax()
    labels = dict(profile.traits_of(retired))
    assert {"high age", "channel: phone", "joined: earlier"} <= set(labels)
    assert labels["high age"].startswith(f"average {X['age'][model.labels_ == retired].mean():.1f} vs")
    assert "region" not in profile.traits["column"].tolist()
    assert profile.drivers.index[-1] == "region"
    assert profile.drivers["share"].sum() == pytest.approx(1)
    assert profile.decisive is None


def test_slices_of_one_column_are_named_by_their_values():
    X = pd.DataFrame({"size": np.repeat([10, 20, 30, 40, 50, 60], 5)})
    model = KPrototypes(6).fit(X)
    sizes = model.cluster_centers_["size"]
    assert model.profile().clusters["name"].tolist() == [f"size near {size:.1f}" for size in sizes]


def test_names_differ_even_if_the_levels_look_alike():
    X = pd.DataFrame({"code": [f"{'x' * 40}{at}{'y' * 40}" for at in range(3)] * 4})
    assert KModes(3).fit(X).profile().clusters["name"].nunique() == 3


def with_two_groups(first, second):
    X = pd.DataFrame({"answer": (first * 120)[:120] + (second * 80)[:80]})
    return X.assign(paid=np.repeat([0.0, 50.0], [120, 80]) + np.arange(200) % 7)


@pytest.mark.parametrize(
    ("had", "lacked", "label"),
    [
        (["Yes"], "No", "answer: Yes"),
        (["Yes", "Partly"], "No", "answer: Yes or Partly"),
        (list("abcdef"), "None of these", "answer: other than None of these"),
    ],
)
def test_a_cluster_is_described_by_what_it_has_and_never_by_a_double_negative(had, lacked, label):
    profile = KPrototypes(2).fit(with_two_groups(had, [lacked])).profile()
    (found,) = (each for each, _ in profile.traits_of(0) if each.startswith("answer"))
    assert sorted(found.split()) == sorted(label.split())
    assert len(had) == 1 or dict(profile.traits_of(0))[found] == f"{lacked} in 0% vs 40% overall"


@pytest.mark.parametrize("missing", ["level", "skip"])
def test_a_blank_names_no_cluster(missing):
    profile = (
        KPrototypes(2, missing=missing).fit(with_two_groups(["north", "south", "east"], [None])).profile()
    )
    assert profile.clusters["name"][1] == "high paid"
    assert "missing" not in repr(profile)

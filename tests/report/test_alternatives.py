import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes


def test_flows_are_the_cross_table_of_neighbouring_answers(customers):
    model, profile, X = customers
    for fewer, more in zip(profile.answers, profile.answers[1:], strict=False):
        crossed = pd.crosstab(model.at(fewer.k).predict(X), model.at(more.k).predict(X), normalize=True)
        np.testing.assert_allclose(more.split.flows, crossed, atol=0.005)
        assert more.gain == pytest.approx(model.at(more.k).profile().explained - fewer.explained)


@pytest.mark.parametrize("with_rows", [True, False])
def test_a_split_names_the_cluster_its_heirs_and_what_tells_them_apart(with_rows):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 200, 100])
    X = pd.DataFrame(20.0 * (groups > 0)[:, None] + rng.normal(size=(600, 3))).add_prefix("x")
    X = X.assign(
        plan=np.array(["free", "free", "pro"])[groups],
        age=np.array([40, 40, 70])[groups] + rng.normal(size=600),
    )
    X["x3"] = -X["x0"] + 4 * rng.normal(size=600)
    model = AutoKPrototypes(k_min=2).fit(X)
    line = model.profile(X if with_rows else None).alternatives.loc[3]
    assert model.n_clusters_ == 3
    assert (line["splits"], line["into"]) == (model.at(2).predict(X[-1:])[0], (1, 2))
    assert "plan: free vs pro" in line["differ in"]
    assert line["reshuffled"] == pytest.approx(0, abs=1e-9)


def test_a_model_that_was_given_k_has_none(marked_up):
    assert marked_up.profile.alternatives.empty

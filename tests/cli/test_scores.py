"""--scores"""

import numpy as np
import pandas as pd
import pytest

from gpuclust import load

SCORES = ["cluster_confidence", "cluster_outlier_score"]


@pytest.mark.parametrize("name", ["likelihood", "frequency"])
@pytest.mark.parametrize("reading", ["", "--batch-rows 70"])
def test_both_commands_write_the_librarys_scores(gpuclust, customers, name, reading):
    fit = f"cluster customers.csv -k 3 --dissimilarity {name} --model m --scores -o fit.csv {reading}"
    assert gpuclust(fit).status == 0
    assert gpuclust(f"predict m customers.csv --scores -o new.csv {reading}").status == 0
    written, model = pd.read_csv("fit.csv"), load("m")
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), written)
    assert list(written)[-3:] == ["cluster", *SCORES]
    np.testing.assert_allclose(written[SCORES[0]], model.predict_proba(customers).max(axis=1), atol=1e-4)
    np.testing.assert_allclose(written[SCORES[1]], -model.score_samples(customers), rtol=1e-6, atol=1e-4)


def test_earlier_scores_are_kept_and_not_clustered_on(gpuclust, customers):
    gpuclust("cluster customers.csv -k 3 --scores -o first.csv")
    kinds = gpuclust("cluster first.csv -k 3 --scores -o second.csv --json").result["columns"]
    assert {kinds[name] for name in SCORES} == {"ignored"}
    second = pd.read_csv("second.csv")
    for name in SCORES:
        assert second[f"previous_{name}"].equals(second[name])


def test_scores_need_an_output(gpuclust, customers):
    ran = gpuclust("cluster customers.csv --scores")
    assert ran.status == 2
    assert "-o" in ran.err

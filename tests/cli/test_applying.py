from pathlib import Path

import numpy as np
import pandas as pd


def test_a_saved_model_labels_the_training_rows_as_the_fit_did(gpuclust, customers):
    assert gpuclust("cluster customers.csv -o out.csv --model m.gpuclust -q").status == 0
    labels = pd.read_csv("out.csv")["cluster"].tolist()
    customers.iloc[:, ::-1].to_excel("reordered.xlsx", index=False)
    assert gpuclust("predict m.gpuclust reordered.xlsx -o scored.parquet").out.startswith("cluster 0: ")
    assert pd.read_parquet("scored.parquet")["cluster"].tolist() == labels
    assert gpuclust("predict m.gpuclust customers.csv").out == Path("out.csv").read_text()
    assert gpuclust("predict m.gpuclust customers.csv --json").result["sizes"] == np.bincount(labels).tolist()


def test_predict_reports_what_is_new_and_names_what_is_absent(gpuclust, customers):
    gpuclust("cluster customers.csv --model m.gpuclust -q")
    customers.assign(plan="gold", income=customers["income"] * 1000).to_csv("new.csv", index=False)
    unseen, drifted, shifted = gpuclust("predict m.gpuclust new.csv --json").err.splitlines()
    assert "300 in 'plan'" in unseen
    assert "'income'" in drifted
    assert "shifted between clusters" in shifted
    customers.drop(columns="age").to_csv("new.csv", index=False)
    ran = gpuclust("predict m.gpuclust new.csv")
    assert (ran.status, ran.out) == (2, "")
    assert "'age'" in ran.err


def test_info_names_the_backend(gpuclust):
    ran = gpuclust("info")
    assert f"numpy {np.__version__}" in ran.out
    assert "Backend: " in ran.out

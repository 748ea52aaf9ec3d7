"""What the manual of 0.1.0 shows keeps working. Add to these lists, and never take from them."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import gpuclust

NAMES = {
    "": "AutoKPrototypes KModes KPrototypes datasets load metrics read_table",
    ".core.dissimilarities": "DISSIMILARITIES Dissimilarity",
    ".datasets": "fetch_uci make_customers make_mixed_blobs make_student make_ten_cluster",
    ".errors": "BackendError GpuclustWarning InputError",
    ".files.reading": "read_batches",
    ".files.writing": "write_table",
    ".metrics": "accuracy between_cluster_entropy category_utility kernel_matrix sbae silhouette "
    "within_cluster_entropy worst_cluster",
    ".report": "plot_evidence plot_map plot_merges plot_profiles print_summary write_report",
}
ARGUMENTS = (
    "numeric categorical ordinal ignore auto_ignore column_weights scale missing decimal date_format "
    "dissimilarity init n_init max_iter backend random_state progress"
)
MEMBERS = (
    "fit predict transform fit_predict fit_transform set_output score notes stability profile save labels_ "
    "n_clusters_ cluster_centers_ columns_ column_weights_ gamma_ inertia_ n_iter_ stop_reason_ backend_"
)


@pytest.mark.parametrize("path", NAMES)
def test_names_are_where_the_manual_had_them(path):
    module = import_module(f"gpuclust{path}")
    assert [name for name in NAMES[path].split() if not hasattr(module, name)] == []


@pytest.mark.parametrize(
    ("kind", "arguments", "members"),
    [
        (
            gpuclust.AutoKPrototypes,
            "k_min k_max removal criterion sigma",
            "liang2012 at verdict_ reason_ runner_up_ path_",
        ),
        (gpuclust.KPrototypes, "n_clusters gamma", ""),
        (gpuclust.KModes, "n_clusters", ""),
    ],
)
def test_estimators_keep_their_arguments_and_members(kind, arguments, members):
    assert set(f"{ARGUMENTS} {arguments}".split()) <= set(inspect.signature(kind).parameters)
    model = kind().fit(gpuclust.datasets.make_mixed_blobs(100, 2, n_numeric=2, n_categorical=4)[0])
    assert [name for name in f"{MEMBERS} {members}".split() if not hasattr(model, name)] == []


def test_subpackages_work_after_a_bare_import():
    code = "import gpuclust; gpuclust.errors.InputError; gpuclust.report.Profile"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(gpuclust.__file__).parents[1])

"""Past a stated limit the refusal is quick and clear, under a cap on memory and on processor time."""

import os
import subprocess
import sys

import pytest

from gpuclust import limits

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the caps are set with Linux's resource limits"
)

PROGRAM = """
import resource, zipfile
import numpy as np, pandas as pd
from gpuclust import AutoKPrototypes, KModes, KPrototypes, limits, load, metrics
from gpuclust.errors import InputError

resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
random = np.random.default_rng(0).random

def oversized_model():
    KModes(1).fit([["a"]]).save("model")
    with zipfile.ZipFile("model", "a") as archive:
        archive.writestr("more", "")
        archive.getinfo("more").file_size = limits.MAX_MODEL_BYTES
    return "model"

try:
    {}
except InputError as error:
    print(error)
"""

CASES = {
    "MAX_COLUMNS": "AutoKPrototypes().fit(random((5, limits.MAX_COLUMNS + 1)))",
    "MAX_LEVELS": "KModes().fit(np.arange(limits.MAX_LEVELS + 1)[:, None])",
    "MAX_CLUSTERS": "KPrototypes(limits.MAX_CLUSTERS + 1).fit(random((50_000, 2)))",
    "MAX_PROTOTYPE_CELLS": "KModes(5000).fit(np.arange(70_000)[:, None])",
    "MAX_ENTROPY_ROWS": "AutoKPrototypes.liang2012().fit(random((limits.MAX_ENTROPY_ROWS + 1, 2)))",
    "MAX_MODEL_BYTES": "load(oversized_model())",
}


def test_every_limit_has_a_case():
    assert set(CASES) == {name for name in vars(limits) if name.isupper()}


@pytest.mark.parametrize("limit", CASES)
def test_the_refusal_names_the_limit(limit, tmp_path):
    environment = os.environ | {"GPUCLUST_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", PROGRAM.format(CASES[limit])]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    (line,) = done.stdout.splitlines()
    assert "limit" in line
    assert f"{getattr(limits, limit):,}" in line

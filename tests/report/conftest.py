from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes, KPrototypes
from gpuclust.datasets import make_customers
from tests.report.helpers import every_kind


class Case(NamedTuple):
    model: Any
    profile: Any
    X: Any


def fitted(model, X):
    return Case(model.fit(X), model.profile(X), X)


@pytest.fixture(scope="session")
def customers():
    """Four segments, and two columns that were left out: one that follows them and one of names."""
    X, segments = make_customers(600, random_state=0)
    X["churned"] = np.where(segments == 1, "left", "stayed")
    X["email"] = [f"person{row}@example.com" for row in range(len(X))]
    return fitted(AutoKPrototypes(ignore=["churned", "email"]), X)


@pytest.fixture(scope="session")
def wide():
    """40 clusters in 200 columns with long names, of which 30 are left out for five reasons."""
    rng = np.random.default_rng(0)
    groups = np.arange(800) % 40
    columns = {
        f"a_measurement_with_a_long_name_{at}": 3 * rng.normal(size=40)[groups] + rng.normal(size=800)
        for at in range(110)
    }
    answers = np.array(["agree", "disagree", "neither agree nor disagree, on the whole"])
    columns |= {
        f"How do you feel about 問題 {at}?": answers[rng.integers(3, size=40)][groups] for at in range(70)
    }
    columns |= {f"copy {at}": 2 * columns[f"a_measurement_with_a_long_name_{at}"] for at in range(17)}
    columns |= {"id": np.arange(800), "constant": 1, "text": [f"note {row}" for row in range(800)]}
    X = pd.DataFrame(columns)
    return fitted(KPrototypes(40, n_init=1, ignore=list(X.columns[170:180])), X)


@pytest.fixture(scope="session")
def single():
    return fitted(AutoKPrototypes(), pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5))))


@pytest.fixture(scope="session")
def marked_up():
    """Three groups whose headers and values mean something to HTML, rich, a terminal or mathtext."""
    groups = np.arange(90) % 3
    values = np.array(["<script>alert(1)</script>", "[bold]=1+1[/x]", "\x1b[2J$\\frac$ :smile:"])
    X = pd.DataFrame(
        {
            "<img src=x.png>": values[groups],
            "$\\oops{$ [/red]": groups + np.random.default_rng(0).normal(0, 0.05, 90),
            "\x1b]0;title\x07\n</td>{{ 6 * 7 }}": 1,
        }
    )
    return fitted(KPrototypes(3), X)


@pytest.fixture(scope="session")
def kinds():
    return fitted(KPrototypes(2, dissimilarity="likelihood"), every_kind())


@pytest.fixture(params=["customers", "kinds", "wide", "single", "marked_up"])
def case(request):
    return request.getfixturevalue(request.param)

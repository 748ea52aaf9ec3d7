import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes
from tests.table.helpers import fit, kinds

HEADINGS = {
    "Qualtrics": {"id": "ResponseId", "start": "StartDate", "end": "EndDate", "city": "LocationLatitude"},
    "SurveyMonkey": {"id": "Respondent ID", "start": "Start Date", "end": "End Date", "city": "Collector ID"},
    "Google Forms": {"start": "Timestamp"},
}


def responses(headings, n_rows=300):
    """Two kinds of people, invited in three waves and four cities."""
    rng, kind = np.random.default_rng(0), np.arange(n_rows) % 2
    start = pd.Timestamp("2024-03-01") + pd.to_timedelta(
        rng.choice([0, 30, 60], n_rows) + rng.random(n_rows), "D"
    )
    recorded = {
        "id": [f"R_{number}" for number in range(n_rows)],
        "start": start,
        "end": start + pd.Timedelta(minutes=5),
        "city": rng.choice([10, 30, 50, 70], n_rows) + rng.normal(0, 0.2, n_rows),
    }
    answers = {"Your age?": rng.normal(30 + 30 * kind, 3), "Your rent?": rng.normal(900 - 500 * kind, 50)}
    return pd.DataFrame({heading: recorded[name] for name, heading in headings.items()} | answers)


@pytest.mark.parametrize("tool", HEADINGS)
def test_what_the_tool_recorded_makes_no_clusters(tool):
    model = AutoKPrototypes().fit(responses(HEADINGS[tool]))
    assert model.n_clusters_ == 2
    assert all(tool in model.columns_["reason"][name] for name in HEADINGS[tool].values())


@pytest.mark.parametrize(
    "options", [{"numeric": "LocationLatitude"}, {"drop_on_guess": False, "ignore": "ResponseId"}]
)
def test_the_user_has_the_last_word(options):
    assert kinds(fit(responses(HEADINGS["Qualtrics"]), **options))["LocationLatitude"] == "numeric"


@pytest.mark.parametrize("name", ["Start Date", "Timestamp"])
def test_such_names_in_another_table_are_used(name):
    table = responses({"start": name, "city": "Progress"}).rename(columns=lambda heading: heading.rstrip("?"))
    assert "ignored" not in kinds(fit(table)).values()

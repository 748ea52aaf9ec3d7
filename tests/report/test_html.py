import html
import re
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes, KModes, KPrototypes, load
from gpuclust.cli import run
from gpuclust.datasets import make_customer_months
from gpuclust.errors import InputError
from gpuclust.report import write_report

QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UCI_FILES = 14


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=QUIET_BROWSER)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True, bypass_csp=True)  # the page must be safe without its policy
    yield context.new_page()
    context.close()


def words_of(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_in_a_browser_it_asks_for_nothing_and_fits_a_phone_a_desk_and_paper(case, page, path):
    write_report(path, *case)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.locator("article").count() == case.model.n_clusters_
    assert page.locator("script, iframe, a").count() == 0
    assert page.evaluate("document.images.length && [...document.images].every(i => i.naturalWidth && i.alt)")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width, medium in [(375, "screen"), (1280, "screen"), (688, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=medium)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_in_a_browser_markup_stays_text(marked_up, page, path):
    write_report(path, *marked_up, title="</title><script>alert(2)</script>")
    page.goto(path.as_uri())
    assert page.title() == "</title><script>alert(2)</script>"
    assert page.locator("script, img:not([src^='data:'])").count() == 0
    shown = page.locator("main").inner_text()
    for literal in ("<script>alert(1)</script>", "<img src=x.png>", "=1+1", "</td>{{ 6 * 7 }}"):
        assert literal in shown


def test_it_states_the_findings_and_names_no_person(customers, path):
    write_report(path, *customers, title="Our customers")
    words = words_of(path)
    for expected in ("Our customers", "4 clusters in 600 rows", customers.model.reason_, "churned: left"):
        assert expected in words
    assert all(name in words for name in customers.profile.clusters["name"])
    assert f"customer_id {customers.model.columns_['reason']['customer_id']}" in words
    assert "example.com" not in words
    assert not any(identifier in words for identifier in customers.X["customer_id"])


def test_no_structure_is_said_plainly_and_gets_no_map(single, path):
    write_report(path, *single)
    assert "No clusters in 300 rows" in words_of(path)
    assert "A map" not in words_of(path)


def test_a_score_is_charted_only_if_it_chose_k(customers, path):
    write_report(path, AutoKPrototypes(criterion="bic", k_max=5).fit(customers.X))
    assert "The score that the choice was made by" in words_of(path)
    write_report(path, AutoKPrototypes(k_min=6).fit(customers.X))
    assert "did not settle the number" in words_of(path)


def test_a_loaded_model_reports_without_the_table(customers, path):
    customers.model.at(2).save(path.with_suffix(".gpuclust"))
    write_report(path, load(path.with_suffix(".gpuclust")))
    words = words_of(path)
    assert "2 clusters in 600 rows The number of clusters was set beforehand" in words
    assert "Its centre" in words


def test_the_page_neither_depends_on_nor_changes_matplotlib_state(customers, path):
    from matplotlib import pyplot

    write_report(path, *customers)
    first, figures = path.read_bytes(), pyplot.get_fignums()
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30}):
        write_report(path, *customers)
        assert matplotlib.rcParams["font.size"] == 30
    assert path.read_bytes() == first
    assert pyplot.get_fignums() == figures


@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize(
    ("model", "X"),
    [
        (AutoKPrototypes(), pd.DataFrame({"a": [1.5], "b": ["x"]})),
        (AutoKPrototypes(), pd.DataFrame({"a": [1] * 9})),
        (
            KPrototypes(2),
            pd.DataFrame({"a": [1e300, 2e300, 9e300, np.inf], "b": 10**18 + np.array([0, 1, 7, 9])}),
        ),
        (
            KPrototypes(2, numeric="b"),
            pd.DataFrame({"a": [1, 2, 8, 9.0], "b": [np.nan] * 4, "c": [1, 2, None, None]}),
        ),
        (
            KPrototypes(2),
            pd.DataFrame({("t", 1): pd.to_timedelta([1, 2, 8, 9], "h"), "": [True, None, False, True]}),
        ),
        (KPrototypes(2), pd.DataFrame({"d": pd.to_datetime([0, 1, 50, 51, None], unit="h", utc=True)})),
        (KModes(2, missing="complete"), [["a", None], ["a", None], ["b", "x"], ["b", "x"]]),
        (
            KPrototypes(2, dissimilarity="liang", column_weights=[1, 0]),
            [[1, "a"], [2, "a"], [8, "b"], [9, "b"]],
        ),
        (KPrototypes(70, n_init=1), np.arange(140.0).reshape(-1, 1) ** 1.1),
    ],
)
def test_awkward_tables_get_a_report_without_raw_nan(model, X, path):
    write_report(path, model.fit(X), X=X)
    words = words_of(path)
    assert re.search(r"clusters? in \d+ rows?", words)
    assert not re.search(r"\b(nan|inf|NaT|None)\b", words)
    profile = model.profile(X)
    assert {*profile.numbers["cluster"], *profile.categories["cluster"]} == set(range(model.n_clusters_))


def test_each_uci_file_gets_a_report(uci_dir, path, capsys):
    files = sorted(uci_dir.glob("*.csv*"))
    assert len(files) == UCI_FILES
    for file in files:
        assert run(["cluster", str(file), "--ignore", "class", "--report", str(path)]) == 0
        assert "class (as asked)" in capsys.readouterr().out
        assert f"Clusters in {file.name}" in words_of(path)


def test_it_shows_outcomes_own_names_stability_and_other_answers(path, page):
    table = make_customer_months(600)[0]
    model = AutoKPrototypes(outcome="churned").fit(table).rename({1: "<b>Students"})
    write_report(path, model, X=table)
    page.goto(path.as_uri())
    line = model.outcomes_.loc[1]
    cells = page.locator(".outcome tbody tr").nth(1).inner_text().split()
    assert " ".join(cells).startswith(
        f"1 <b>Students {line['value']:.1%} {line['low']:.1%} to {line['high']:.1%} {line['lift']:.2f}"
    )
    assert page.locator("article .tag.stable").count() == 4
    assert "4 chosen" in page.locator(".answers").inner_text()
    assert "churned an outcome" in words_of(path)


def test_stability_may_be_given_or_left_out(customers, path):
    write_report(path, *customers, stability=[0.9, 0.7, 0.3, 1])
    assert all(words in words_of(path) for words in ("stable 0.90", "doubtful 0.70", "unstable 0.30"))
    write_report(path, *customers, stability=False)
    assert "Stability" not in words_of(path)
    with pytest.raises(InputError, match="2 scores for 4 clusters"):
        write_report(path, *customers, stability=[1, 1])

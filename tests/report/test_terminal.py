import io
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console

from gpuclust.report import print_summary


def summary(case, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, height=height, color_system=None)
    print_summary(console, case.model, case.profile)
    return console.file.getvalue()


@pytest.mark.parametrize(("width", "height"), [(80, 24), (100, 30), (40, 24)])
def test_it_fits_one_screen(case, width, height):
    lines = summary(case, width, height).splitlines()
    assert len(lines) < height
    assert max(map(cell_len, lines)) <= width


def test_it_gives_k_the_verdict_its_reason_the_clusters_and_what_was_ignored(customers):
    model, profile, _ = customers
    words = " ".join(summary(customers).split())
    assert words.startswith(f"4 clusters in 600 rows: distinct groups {model.reason_}")
    assert (f"Runner-up: {model.runner_up_} cluster" in words) == (model.runner_up_ is not None)
    assert f"customer_id ({model.columns_['reason']['customer_id'][:20]}" in words
    assert "churned, email (as asked)" in words
    assert f"Variation explained: {profile.explained:.0%} on average; {profile.drivers.index[0]}" in words
    for cluster, name, size, share in profile.clusters.itertuples():
        assert f"{cluster} {size} {share:.0%} {name}" in words


def test_what_has_no_room_is_counted(wide):
    lines = summary(wide).splitlines()
    shown = sum(line[:7].strip().isdigit() for line in lines)
    words = " ".join(lines)
    assert shown >= 5
    assert f"and {40 - shown} smaller clusters" in words
    assert "more (a near copy of another column)" in words
    assert "constant (one value)" in words
    assert "text (other reasons)" in words
    assert "set beforehand" in words


def test_names_and_values_are_neither_markup_nor_escapes(marked_up):
    printed = summary(marked_up, 120, 30)
    assert "[bold]=1+1[/x]" in printed
    assert "\\x1b[2J$\\frac$ :smile:" in printed
    assert "\\x1b]0;title\\x07\\n" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_it_does_not_import_the_plotting_libraries():
    code = "import sys, gpuclust.report.terminal; sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)

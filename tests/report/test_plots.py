import copy
import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from gpuclust import KPrototypes
from gpuclust.errors import InputError
from gpuclust.report import plot_evidence, plot_map, plot_merges, plot_profiles, plot_splits


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_evidence_is_the_path_with_the_chosen_k_marked(customers, ax):
    assert plot_evidence(customers.model, "silhouette", ax=ax) is ax
    curve, rule, _ = ax.lines
    np.testing.assert_array_equal(curve.get_xydata(), customers.model.path_["silhouette"].reset_index())
    assert rule.get_xdata()[0] == 4


def test_a_plot_without_its_data_says_what_is_missing(customers, ax):
    with pytest.raises(InputError, match="was given k"):
        plot_evidence(customers.model.at(3), ax=ax)
    with pytest.raises(InputError, match=r"'silhouette'.* not 'gap'"):
        plot_evidence(customers.model, "gap", ax=ax)
    with pytest.raises(InputError, match="needs rows"):
        plot_map(customers.model, customers.model.profile(), ax=ax)


def test_profiles_have_a_cell_for_each_cluster_and_leading_column(customers, ax):
    plot_profiles(customers.profile, 5, ax=ax)
    assert ax.images[0].get_array().shape == (4, 5)
    assert [label.get_text() for label in ax.get_xticklabels()] == customers.profile.drivers.index[
        :5
    ].tolist()


def test_the_map_of_two_columns_keeps_their_standardized_distances(ax):
    X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 5]
    model = KPrototypes(3, scale=None).fit(X)
    plot_map(model, X, ax=ax)
    for cluster, marks in enumerate(ax.collections):
        assert pdist(marks.get_offsets()) == pytest.approx(
            pdist((X / X.std(axis=0))[model.labels_ == cluster]), abs=1e-4
        )
    assert "shows 100%" in ax.get_xlabel()


def test_each_of_40_clusters_has_its_own_look_and_an_unhidden_number(wide, ax):
    plot_map(wide.model, wide.profile, ax=ax)
    looks = {(*marks.get_facecolor()[0], marks.get_paths()[0].vertices.tobytes()) for marks in ax.collections}
    assert len(looks) == len(ax.texts) == 40
    spots = np.array([label.xy for label in ax.texts])
    assert pdist(spots).min() > 0.04 * np.ptp(spots[:, 1])


@pytest.mark.parametrize("case", ["single", "marked_up"], indirect=True)
def test_plots_render_whatever_the_text_and_however_few_the_clusters(case):
    figure = Figure()
    axes = figure.subplots(3)
    assert plot_profiles(case.profile, ax=axes[0]) is axes[0]
    assert plot_map(case.model, case.X, ax=axes[1]) is axes[1]
    assert plot_merges(case.model, ax=axes[2]) is axes[2]
    figure.savefig(io.BytesIO(), format="svg")  # raises on the mathtext in `marked_up`
    assert len(axes[2].get_yticklabels()) == case.model.n_clusters_


def test_without_axes_it_makes_a_figure(customers):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plot_evidence(customers.model).figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def test_the_explained_curve_passes_through_the_profiles_figure(customers, ax):
    curve = dict(plot_evidence(customers.model, "explained", ax=ax).lines[0].get_xydata())
    assert (curve[1], curve[4]) == (0, customers.profile.explained)


def test_splits_have_a_bar_for_each_cluster_of_each_answer(customers, ax):
    plot_splits(customers.model, customers.profile, ax=ax)
    assert [len(bars) for bars in ax.containers] == customers.profile.alternatives.index.tolist()
    assert [bar.get_height() for bar in ax.containers[2]] == pytest.approx(
        customers.profile.clusters["share"].tolist()
    )


def test_own_names_are_drawn_even_with_an_earlier_profile(customers):
    model = copy.copy(customers.model).rename({1: "$5 or $\\oops"})
    merges, rows = Figure().subplots(2)
    plot_merges(model, customers.profile, ax=merges)
    plot_map(model, customers.profile, ax=rows)
    assert "$5 or $\\oops  (1)" in [label.get_text() for label in merges.get_yticklabels()]
    assert rows.get_legend().get_texts()[1].get_text() == "1: $5 or $\\oops"
    rows.figure.savefig(io.BytesIO(), format="svg")

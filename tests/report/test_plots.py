import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from gpuclust import KPrototypes
from gpuclust.errors import InputError
from gpuclust.report import plot_evidence, plot_map, plot_merges, plot_profiles
from gpuclust.report.variation import find_merges


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_evidence_is_the_path_with_the_chosen_k_marked(customers, ax):
    assert plot_evidence(customers.model, "silhouette", ax=ax) is ax
    curve, rule, _ = ax.lines
    np.testing.assert_array_equal(curve.get_xydata(), customers.model.path_["silhouette"].reset_index())
    assert rule.get_xdata()[0] == 4


def test_explained_variation_is_what_the_clusters_take_off_the_inertia(customers, ax):
    inertia = customers.model.path_["inertia"]
    curve = plot_evidence(customers.model, "explained", ax=ax).lines[0]
    assert curve.get_ydata() == pytest.approx((1 - inertia / inertia[1]).to_numpy(), abs=2e-3)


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


def test_the_map_of_two_columns_keeps_their_distances(ax):
    X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 5]
    model = KPrototypes(3, scale=None).fit(X)
    plot_map(model, X, ax=ax)
    for cluster, marks in enumerate(ax.collections):
        assert pdist(marks.get_offsets()) == pytest.approx(pdist(X[model.labels_ == cluster]), abs=1e-4)
    assert "shows 100%" in ax.get_xlabel()


def test_each_of_40_clusters_has_its_own_look_and_an_unhidden_number(wide, ax):
    plot_map(wide.model, wide.profile, ax=ax)
    looks = {(*marks.get_facecolor()[0], marks.get_paths()[0].vertices.tobytes()) for marks in ax.collections}
    assert len(looks) == len(ax.texts) == 40
    spots = np.array([label.xy for label in ax.texts])
    assert pdist(spots).min() > 0.04 * np.ptp(spots[:, 1])


def test_the_most_alike_clusters_merge_first():
    model = KPrototypes(4, scale=None).fit(pd.DataFrame({"x": [0, 1, 10, 13] * 3}))
    places = model.cluster_centers_["x"].round().tolist()
    merges = [(k, sorted(places[at] for at in one + other)) for k, one, other in find_merges(model._model)]
    assert merges == [(3, [0, 1]), (2, [10, 13]), (1, [0, 1, 10, 13])]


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

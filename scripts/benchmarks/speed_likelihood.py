"""Speed cases for clusters with a shape, against scikit-learn's GaussianMixture."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from gpuclust import KPrototypes
from scripts.benchmarks.speed_fits import Setup
from scripts.benchmarks.speed_numbers import points
from scripts.benchmarks.timing import Line, timed

PASSES = 15
SHAPES = [(5000, 6, 8), (100_000, 4, 8), (50_000, 8, 32), (50_000, 16, 8), (20_000, 32, 8), (10_000, 128, 8)]


def against_a_mixture(setup: Setup) -> Iterator[Line]:
    """Both start from the same rows. The peer makes as many passes as we did, and labels the rows too."""
    for n, r, k in SHAPES:
        matrix = points(setup.rows(n), r)
        model = KPrototypes(k, dissimilarity="likelihood", init=matrix[:k], max_iter=PASSES)
        ours = timed(partial(model.fit, matrix))
        start = {"init_params": "random_from_data", "means_init": matrix[:k], "random_state": 0}
        mixture = GaussianMixture(k, tol=0, max_iter=model.n_iter_, reg_covar=1e-3, **start)
        mixture.set_params(precisions_init=np.tile(np.eye(r, dtype=np.float32), (k, 1, 1)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer = timed(partial(mixture.fit_predict, matrix), warm=False)
        work = f'"likelihood", {len(matrix):,} x {r}, k = {k}'
        yield Line(work, ours, "GaussianMixture", peer, 20, note=f"{model.n_iter_} passes")
        if (n, r, k) == SHAPES[1]:
            for name in ("predict_proba", "score_samples"):
                sides = [timed(partial(getattr(side, name), matrix)) for side in (model, mixture)]
                yield Line(f"{name}, {len(matrix):,} x {r}", sides[0], "GaussianMixture", sides[1], 1)

"""Seeded random tables on which gpuclust and the transcription are compared."""

import numpy as np

from gpuclust.datasets import make_mixed_blobs


def random_table(seed, n_numeric=3, n_categorical=4, n_rows=90, missing=0.0):
    """Overlapping clusters, so that rows move for several passes, with numbers on unrelated scales."""
    frame, _ = make_mixed_blobs(
        n_rows, 4, n_numeric, n_categorical, n_levels=4, separation=2, purity=0.5, random_state=seed
    )
    rng = np.random.default_rng([seed, 1])
    for name in frame.select_dtypes("number"):
        frame[name] = (frame[name] + rng.normal(0, 10)) * 10 ** rng.uniform(-1, 3)
    return frame.mask(rng.random(frame.shape) < missing)

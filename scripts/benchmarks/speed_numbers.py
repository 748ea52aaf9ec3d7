"""Speed cases on numbers alone, where faiss and scikit-learn pay for no one-hot columns."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

from gpuclust import KPrototypes
from scripts.benchmarks import speed_peers as peers
from scripts.benchmarks.speed_fits import K_MEANS, Setup
from scripts.benchmarks.timing import PROCESSORS, Line, Timing, run_python, timed

PASSES = 10
GROUPS = 50
# rows, columns, k
NARROW = [
    (500_000, 4, 8),
    (500_000, 4, 256),
    (300_000, 8, 32),
    (500_000, 16, 8),
    (500_000, 16, 64),
    (300_000, 16, 256),
]
WIDE = [(200_000, 128, 16), (200_000, 128, 256), (100_000, 384, 100), (50_000, 768, 64), (50_000, 768, 1000)]


def points(n: int, r: int) -> np.ndarray:
    """Float32 groups of uneven sizes that overlap, so that ten passes do not converge."""
    rng = np.random.default_rng([n, r])
    centres = rng.normal(size=(GROUPS, r)).astype(np.float32) * np.float32(min(1.5, 4 / r**0.5))
    groups = rng.choice(GROUPS, n, p=rng.dirichlet(np.full(GROUPS, 4.0)))
    return centres[groups] + rng.standard_normal((n, r), np.float32)


def faiss_k_means(
    matrix: np.ndarray, k: int, start: np.ndarray | None = None, **arguments: int
) -> np.ndarray:
    """The centres. The rows are labelled too, as the other sides label theirs."""
    import faiss

    model = faiss.Kmeans(matrix.shape[1], k, min_points_per_centroid=1, **arguments)
    model.train(matrix, init_centroids=start)
    model.index.search(matrix, 1)
    return model.centroids


def cost(matrix: np.ndarray, centres: np.ndarray) -> float:
    import faiss

    return float(faiss.knn(matrix, np.ascontiguousarray(centres, np.float32), 1)[0].sum(dtype=np.float64))


def ours_from_first_rows(matrix: np.ndarray, k: int) -> Timing:
    return timed(partial(KPrototypes(k, scale=None, init=matrix[:k], max_iter=PASSES).fit, matrix))


def equal_passes(shapes: list[tuple[int, int, int]], least_ratio: float, setup: Setup) -> Iterator[Line]:
    for n, r, k in shapes:
        matrix = points(setup.rows(n), r)
        ours = ours_from_first_rows(matrix, k)
        passes, start = ours.result.n_iter_, matrix[:k]
        theirs = {
            "faiss": partial(faiss_k_means, matrix, k, start, niter=passes, max_points_per_centroid=n),
            K_MEANS: partial(peers.k_means, matrix, k, init=start, max_iter=passes, tol=0),
        }
        timings = {name: timed(work, warm=False) for name, work in theirs.items()}
        fastest, other = sorted(timings, key=lambda name: timings[name].seconds)
        note = f"{timings[other].seconds / ours.seconds:.1f}x {other}"
        work = f"{len(matrix):,} x {r}, k = {k:,}, {passes} passes"
        yield Line(work, ours, fastest, timings[fastest], least_ratio, note=note)


def own_rules(setup: Setup) -> Iterator[Line]:
    """Each side's own start and stopping rule: faiss makes 25 passes over 256 rows a cluster."""
    for n, r, k in (*NARROW[::2], NARROW[-1], *WIDE):
        matrix = points(setup.rows(n), r)
        ours = timed(partial(KPrototypes(k, scale=None, n_init=1).fit, matrix), warm=k < 256)
        theirs = timed(partial(faiss_k_means, matrix, k), warm=False)
        excess = cost(matrix, ours.result.cluster_centers_.to_numpy()) / cost(matrix, theirs.result) - 1
        work, least_ratio = f"{len(matrix):,} x {r}, k = {k:,}, converged", 2 if k >= 256 else 1
        yield Line(work, ours, "faiss", theirs, least_ratio, None, f"cost {excess:+.2%}", excess <= 0)


FITS = """
import json
from gpuclust import AutoKPrototypes, KPrototypes
from scripts.benchmarks.speed_numbers import ours_from_first_rows, points, timed
from scripts.benchmarks.tables import adult_shaped
table = adult_shaped({n})
mixed = KPrototypes(20, init=table[:20], max_iter=20)
print(json.dumps({{
    "{n:,} x 16, k = 64": ours_from_first_rows(points({n}, 16), 64).seconds,
    "{n:,} mixed rows, k = 20": timed(lambda: mixed.fit(table)).seconds,
    "Finding k in {n:,} mixed rows": timed(lambda: AutoKPrototypes().fit(table)).seconds,
}}))
"""


def without_fma(setup: Setup) -> Iterator[Line]:
    """The same fits with kernels compiled for a processor that has AVX but no FMA."""
    fits = FITS.format(n=setup.rows(200_000))
    here, older = (json.loads(run_python("-c", fits, **target).stdout) for target in ({}, PROCESSORS["avx"]))
    for work, seconds in older.items():
        note = f"{seconds / here[work]:.1f}x slower"
        yield Line(f"{work}, without FMA", Timing(seconds), "with it", Timing(here[work]), 1 / 3, note=note)

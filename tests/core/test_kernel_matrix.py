import numpy as np
import pytest

from gpuclust.metrics import kernel_matrix
from tests.simulator import counts


@pytest.fixture
def xp(backend_name):
    return pytest.importorskip(backend_name)


@pytest.mark.parametrize(("offset", "spread"), [(0, 0.05), (1e9, 1), (0, 200), (0, 1e9), (1e300, 0)])
def test_close_pairs_keep_their_digits_however_far_from_the_others(xp, offset, spread):
    rng = np.random.default_rng(0)
    left = offset + spread * rng.normal(size=(60, 5))
    right = np.vstack([left + 0.02 * rng.normal(size=left.shape), left])
    kernel = np.array(kernel_matrix(xp.asarray(left), right).tolist())
    np.testing.assert_allclose(
        kernel, np.exp(-200 * ((left[:, None] - right) ** 2).sum(axis=2)), 1e-12, 1e-300
    )
    np.testing.assert_allclose(kernel[:, 60:].diagonal(), 1, rtol=1e-13)


def test_a_missing_number_spoils_only_its_own_pairs():
    kernel = kernel_matrix([[0.0], [np.nan], [1.0]], sigma=1)
    assert np.isnan(kernel).sum() == 5
    assert kernel[0, 2] == pytest.approx(np.exp(-0.5))


def test_the_launches_do_not_grow_with_the_columns(device):
    import cupy

    points = cupy.asarray(np.random.default_rng(0).random((500, 100)))
    before = counts()
    kernel_matrix(points, sigma=1)
    assert device.launches.count("cublas gemm") == 2
    assert (counts() - before).launches <= 50

"""Other libraries' arrays and frames, and arrays on another device. Small classes speak their protocols."""

import numpy as np
import pandas as pd
import pytest

from gpuclust import KPrototypes, metrics
from gpuclust.backends.cupy.probe import unavailable_reason
from gpuclust.errors import BackendError
from tests.simulator import simulated_gpu

GROUPS = np.repeat([0, 1, 2], [120, 100, 80])
TABLE = np.random.default_rng(0).normal(np.array([[0, 0], [20, 0], [0, 20]])[GROUPS])


class ByInterface:
    """As Numba's device arrays."""

    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class ByDLPack:
    """As JAX's arrays."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Tracked(ByDLPack):
    """As a PyTorch tensor that requires gradients."""

    __module__ = "torch"

    def __dlpack__(self, **options):
        raise BufferError("Can't export tensors that require gradient, use tensor.detach()")

    def detach(self):
        return ByDLPack(self.array)


class CudfFrame:
    __module__ = "cudf.core.dataframe"

    def __init__(self, frame):
        self.to_pandas = lambda: frame


def model(**arguments):
    return KPrototypes(3, n_init=1, **arguments)


@pytest.mark.parametrize("wrap", [ByInterface, ByDLPack, Tracked])
def test_another_librarys_gpu_array_is_clustered_on_the_gpu(cuda, wrap):
    table, weights, labels = (wrap(cuda.upload(array)) for array in (TABLE, 1.0 + GROUPS / 10, GROUPS))
    fitted = model().fit(table, sample_weight=weights)
    assert fitted.backend_ == "cupy"
    np.testing.assert_array_equal(fitted.labels_.get(), GROUPS)
    np.testing.assert_array_equal(fitted.predict(X=table).get(), GROUPS)
    assert metrics.silhouette(table, labels) == pytest.approx(metrics.silhouette(TABLE, GROUPS))


def test_a_dlpack_array_on_the_host_needs_no_gpu():
    np.testing.assert_array_equal(model().fit(ByDLPack(TABLE)).labels_, GROUPS)


def test_without_a_gpu_a_gpu_array_gets_the_reason(device):
    class Array:
        __cuda_array_interface__ = TABLE.__array_interface__

    with simulated_gpu(n_devices=0), pytest.raises(BackendError, match="no NVIDIA driver"):
        model().fit(Array())


def test_a_cudf_frame_keeps_its_names_and_its_text():
    frame = pd.DataFrame({"x": TABLE[:, 0], "plan": np.array(["a", "b", "c"])[GROUPS]})
    fitted = model().fit(CudfFrame(frame))
    assert fitted.cluster_centers_["plan"].tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(fitted.predict(CudfFrame(frame)), GROUPS)


def test_column_weights_may_be_on_the_gpu(cuda, tmp_path):
    fitted = model(column_weights=cuda.upload(np.array([1.0, 3.0]))).fit(cuda.upload(TABLE))
    assert fitted.columns_["weight"].tolist() == [1, 3]
    fitted.save(tmp_path / "model")


def test_set_output_brings_device_results_into_a_frame(cuda):
    fitted = model().set_output(transform="pandas").fit(TABLE)
    pd.testing.assert_frame_equal(fitted.transform(cuda.upload(TABLE)), fitted.transform(TABLE), rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda array: array, ByInterface, ByDLPack], ids=["cupy", "cai", "dlpack"])
def test_an_array_is_clustered_on_its_own_device(wrap):
    with simulated_gpu(n_devices=2) as device:
        import cupy

        assert unavailable_reason() is None
        probes_bytes = device.used[0]
        with cupy.cuda.Device(1):
            table = wrap(cupy.asarray(TABLE))
        fitted = model().fit(table)
        results = fitted.labels_, fitted.predict(table), fitted.transform(table), metrics.kernel_matrix(table)
        assert {result.device.id for result in results} == {1}
        assert fitted.score(table) == pytest.approx(fitted.score(TABLE))
        assert (cupy.cuda.Device().id, device.used[0]) == (0, probes_bytes)
        np.testing.assert_array_equal(fitted.labels_.get(), GROUPS)

"""The stand-ins are as strict as they claim, and invent no name that CuPy lacks."""

import numpy as np
import pytest

from tests.standins import emulated_cupy, skip_unless_emulation_works

pytestmark = pytest.mark.emulated

HOST = np.arange(4.0)


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda xp, a: a + HOST, TypeError),
        (lambda xp, a: HOST + a, TypeError),
        (lambda xp, a: np.asarray(a), TypeError),
        (lambda xp, a: xp.sum([1, 2]), TypeError),
        (lambda xp, a: a.max(initial=0), TypeError),
        (lambda xp, a: range(a.argmax()), TypeError),
        (lambda xp, a: xp.add.at(a.astype(np.int16), xp.arange(2), 1), TypeError),
        (lambda xp, a: xp.logaddexp.reduce(a), NotImplementedError),
        (lambda xp, a: xp.errstate, AttributeError),
        (lambda xp, a: a[xp.arange(5)], IndexError),
        (lambda xp, a: a.__setitem__(xp.zeros(4, int), a.copy()), ValueError),
        (lambda xp, a: xp.zeros(1000), MemoryError),
    ],
)
def test_a_mistake_that_numpy_forgives_or_cupy_hides_is_an_error(mistake, error):
    with emulated_cupy(free_bytes=1000):
        import cupy

        values = cupy.asarray(HOST)
        with pytest.raises(error):
            mistake(cupy, values)


def test_transfers_and_memory_are_counted():
    with emulated_cupy() as device:
        import cupy

        values = cupy.asarray(HOST)
        view = values[1:]
        assert bool(view.sum() > 0)
        assert view[view > 2].get().tolist() == [3]
        assert (device.uploaded_bytes, device.used_bytes) == (32, 32)
        assert device.readbacks == [("bool", 1), ("boolean mask", 8), ("get", 8)]
        del values, view
        assert device.used_bytes == 0


def test_a_kernel_refuses_a_python_int_for_an_int():
    with emulated_cupy():
        import cupy

        code = "__global__ void store(int* cell, int value) { *cell = value; }"
        kernel, cell = (
            cupy.RawModule(code=code, name_expressions=["store"]).get_function("store"),
            cupy.empty(1, "i4"),
        )
        kernel((1,), (1,), (cell, np.int32(7)))
        assert cell.item() == 7
        with pytest.raises(TypeError, match="takes"):
            kernel((1,), (1,), (cell, 7))


def test_the_device_calls_exist_in_cupy():
    skip_unless_emulation_works()
    from tests.standins.strict_cupy import cuda, get_default_memory_pool, real_cupy

    for standin, real in [
        (cuda.runtime, real_cupy.cuda.runtime),
        (cuda.memory, real_cupy.cuda.memory),
        (get_default_memory_pool(), real_cupy.get_default_memory_pool()),
    ]:
        assert set(vars(standin)) <= set(dir(real))

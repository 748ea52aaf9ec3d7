"""The simulator computes what NumPy does, counts what happens, and fails where a GPU would."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gpuclust.backends.cupy.probe import unavailable_reason
from tests.simulator import Counts, counts, driver, simulated_gpu
from tests.simulator.fibers import on_fibers
from tests.simulator.ptx import translate

VALUES = np.random.default_rng(0).random((50, 4))
CALLS = {
    "functions": lambda xp, a: xp.exp(a.astype("f4")) + xp.log(a) * xp.sin(1e9 * a),
    "reductions": lambda xp, a: a.sum(axis=0) * a.max() + a.cumsum(axis=0),
    "sorts": lambda xp, a: xp.sort(a[:, 1]) + a[:, 0].argsort(),
    "masks": lambda xp, a: xp.bincount((5 * a[a > 0.3]).astype(int)),
    "joins": lambda xp, a: xp.concatenate([a[:length] for length in range(30)]),
    "product": lambda xp, a: a.T @ a[::-1],
    "products": lambda xp, a: a.reshape(5, 10, 4) @ a.reshape(5, 4, 10),
    "broadcast products": lambda xp, a: a.reshape(5, 1, 10, 4) @ a.reshape(1, 5, 4, 10),
    "factorisations": lambda xp, a: xp.linalg.inv(xp.linalg.cholesky(a.T @ a)) * xp.linalg.slogdet(a[:4])[1],
}


@pytest.fixture
def cupy(device):
    import cupy

    return cupy


@pytest.mark.parametrize("name", CALLS)
def test_cupy_gives_numpys_results(cupy, name):
    np.testing.assert_allclose(CALLS[name](cupy, cupy.asarray(VALUES)).get(), CALLS[name](np, VALUES), 1e-5)


def test_launches_and_transfers_are_counted(cupy):
    before = counts()
    assert (cupy.asarray(VALUES) + 1)[0].get()[0] == VALUES[0, 0] + 1
    assert (counts() - before)._replace(compiled=0) == Counts(1, 2, 1, VALUES.nbytes, 32, 0)


def test_memory_runs_out():
    with simulated_gpu(memory=10_000) as device:
        import cupy

        held = cupy.empty(1024)
        with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
            cupy.empty(1024)
        assert device.used_bytes == held.nbytes


def test_an_array_cannot_be_used_on_another_device():
    with simulated_gpu(n_devices=2):
        import cupy

        with cupy.cuda.Device(1):
            far = cupy.asarray(VALUES)
        with pytest.raises(ValueError, match="different from the current device"):
            far + 1


def test_a_pinned_buffer_that_is_reused_too_early_spoils_the_copy(cupy):
    pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(8), float, 1)
    stream, target = cupy.cuda.Stream(non_blocking=True), cupy.zeros(1)
    for wait, expected in ((stream.synchronize, 1), (lambda: None, 2)):
        pinned[0] = 1
        target.set(pinned, stream)
        wait()
        pinned[0] = 2
        stream.synchronize()
        assert target.item() == expected


def test_unless_a_test_asks_for_one_there_is_no_gpu():
    if reason := driver.install():
        pytest.skip(reason)
    with simulated_gpu():
        assert unavailable_reason() is None
    assert "no NVIDIA driver" in unavailable_reason()


@pytest.mark.parametrize("instruction", ["dp4a.u32.u32 %r0, %r1, %r2, %r3", "add.sat.s32 %r1, %r2, %r3"])
def test_an_unknown_instruction_or_modifier_is_an_error(instruction):
    with pytest.raises(NotImplementedError, match=instruction.split()[0]):
        translate(f".entry kernel() {{ .reg .b32 %r<4>; {instruction}; }}")


def test_an_unknown_name_is_an_error():
    with pytest.raises(NotImplementedError, match="%clock"):
        translate(".entry kernel() { .reg .b32 %r<4>; mov.u32 %r1, %clock; }")


def test_a_misaligned_store_is_an_error(cupy):
    code = 'extern "C" __global__ void store(int* cell) { *cell = 1; }'
    with pytest.raises(RuntimeError, match="store: misaligned"):
        cupy.RawKernel(code, "store")((1,), (1,), (cupy.empty(9, "u1")[1:],))


def test_on_fibers_a_kernel_refuses_a_python_int_for_an_int():
    with on_fibers():
        import cupy

        module = cupy.RawModule(code="__global__ void store(int* cell, int value) { *cell = value; }")
        kernel, cell = module.get_function("store"), cupy.empty(1, "i4")
        kernel((1,), (1,), (cell, np.int32(7)))
        assert cell.item() == 7
        with pytest.raises(TypeError, match="takes"):
            kernel((1,), (1,), (cell, 7))


def test_a_script_gets_its_arguments_and_its_children_a_gpu(device, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))")
    child = "import cupy; print(cupy.cuda.runtime.memGetInfo()[1])"
    command = [sys.executable, "-m", "tests.simulator", "--memory", "4096", script, "-c", child]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "4096\n"

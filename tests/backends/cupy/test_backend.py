"""What the CUDA backend promises beyond the contract."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows, map_arrays
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.cupy import uploading
from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.selection import cpu_backend
from tests.backends.cupy.exercises import results_of
from tests.backends.cupy.exercises.pairs import random_groups
from tests.backends.cupy.exercises.rows import CASES
from tests.backends.test_contract import random_case
from tests.simulator.loads import watching_loads

ADULT_LEVELS = (9, 16, 7, 15, 6, 5, 2, 42)


def assert_identical(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a, b)


def test_results_equal_the_cpu_kernels_to_the_bit(cuda):
    assert_identical(results_of(cuda, ["rows"]), results_of(cpu_backend(), ["rows"]))


@pytest.mark.parametrize(
    "shape",
    [
        (50_021, 6, ADULT_LEVELS, 32),  # on the simulator, each thread takes many rows
        (300, 2, (800,), 21),  # room for only the small tile
        (200, 1, (1022,), 9),  # lines that just fill shared memory
        (200, 1, (1023,), 9),
        (300, 1, (3,), 4000),  # a private tally of one cell
        (303, 1, (3,), 7000),  # and of none
    ],
    ids=str,
)
def test_a_pass_is_exact_at_the_limits_of_shared_memory(cuda, shape):
    rows, layout, costs = random_case(shape, shared=False)
    held, memo, cpu = cuda.hold(rows), Memo(), cpu_backend()
    for step in (costs, replace(costs, centres=-costs.centres)):
        totals = cuda.download(cuda.assign(held, cuda.upload(step), layout, memo))
        assert_identical(totals, cpu.assign(cpu.hold(rows), step, layout, Memo()))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "which", [slice(7, 900), slice(None, None, -3), np.array([5, 5, 1200, 0]), slice(0)], ids=str
)
def test_rows_of_any_strides_give_the_same_pass(cuda, order, which):
    rows, layout, costs = random_case(*CASES[1])
    strided = map_arrays(lambda array: cuda.xp.asarray(array, order=order), rows)[cuda.upload(which)]
    transposed = map_arrays(lambda array: cuda.xp.asarray(array, order="F"), costs)
    assert_identical(
        cuda.download(cuda.assign(strided, transposed, layout, Memo())),
        cuda.download(cuda.assign(cuda.hold(rows[which]), cuda.upload(costs), layout, Memo())),
    )


def test_a_memo_outlives_a_change_of_layout_and_an_edited_result(cuda):
    rows, layout, costs = random_case(*CASES[1])
    held, costs, memo = cuda.hold(rows), cuda.upload(costs), Memo()
    for step in (layout, layout, replace(layout, total_weight=1e9)):
        tally = cuda.assign(held, costs, step, memo).tally
        assert_identical(tally.get(), cuda.assign(held, costs, step, Memo()).tally.get())
        tally += 1


def test_totals_at_the_edge_of_the_fixed_point_range_are_exact(cuda):
    numbers = np.tile(np.float32([-1 + 2**-24, 1 - 2**-24]), (4095, 1))
    rows, labels = Rows(numbers, np.zeros((4095, 1), np.uint8)), np.zeros(4095, np.int32)
    layout = Layout.of(rows, [1])
    tally = cuda.accumulate(cuda.hold(rows), cuda.upload(labels), 1, layout).get()
    assert tally.max() > 2**60
    np.testing.assert_array_equal(tally, Backend().accumulate(rows, labels, 1, layout))


@pytest.mark.parametrize(
    ("left_sizes", "right_sizes", "r"),
    [
        ([1100, 3], [1, 2300], 3),  # several pieces each way
        ([1], [4500], 4),  # more pieces in a block than a warp has lanes
        ([1, 2, 0, 3] * 10, [130, 1, 0, 9] * 8, 5),
        ([40], [50], 301),
    ],
    ids=["long", "lopsided", "many", "wide"],
)
def test_kernel_sums_add_up_across_pieces(cuda, left_sizes, right_sizes, r):
    left, right = random_groups(left_sizes, r), random_groups(right_sizes, r)
    wanted = np.ones((len(left), len(right)), bool)
    sums = cuda.kernel_sums(cuda.upload(left), cuda.upload(right), wanted).get()
    np.testing.assert_allclose(sums, Backend().kernel_sums(left, right, wanted), rtol=2e-6, atol=2e-5)


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e15])
def test_kernel_sums_stay_finite_however_far_apart(cuda, distance):
    near = random_groups([20, 5], 2)
    far = replace(near, points=near.points + np.float32(distance))
    sums = cuda.kernel_sums(cuda.upload(near), cuda.upload(far), np.ones((2, 2), bool)).get()
    np.testing.assert_allclose(sums, Backend().kernel_sums(near, far, np.ones((2, 2), bool)), rtol=1e-6)


def test_a_small_segment_keeps_its_digits_after_a_huge_one(cuda):
    values, starts = np.random.default_rng(0).random((200, 12)), np.array([0, 1, 3])
    values[:, 1] = 1e30
    sums = cuda.add_segments(cuda.upload(values)[:, 1:], cuda.upload(starts)).get()
    np.testing.assert_allclose(sums, np.add.reduceat(values[:, 1:], starts, axis=1), rtol=1e-14)


def test_host_rows_go_up_once_and_need_no_second_copy(device, monkeypatch):
    monkeypatch.setattr(uploading, "PIECE_BYTES", 1000)
    rows = random_case(*CASES[1])[0]
    held = CupyBackend().hold(rows)
    size = rows.numbers.nbytes + rows.codes.nbytes + rows.weights.nbytes
    assert sum(device.uploads) == size
    assert device.peak_bytes <= size + 3 * (1024 + 512)  # the pool keeps a piece of each array, and rounds up
    assert_identical((held.numbers.get(), held.codes.get()), (rows.numbers, rows.codes))


def test_a_pass_is_two_launches_and_moves_nothing(device):
    backend, memo = CupyBackend(), Memo()
    rows, layout, costs = random_case((2000, 6, ADULT_LEVELS, 32), shared=False)
    held, costs = backend.hold(rows), backend.upload(costs)
    backend.assign(held, costs, layout, memo)
    device.reset()
    backend.assign(held, costs, layout, memo)
    assert device.launches == ["nearest", "move_rows"]
    assert not device.uploads
    assert not device.read_backs


def test_block_sums_are_three_launches_however_many_blocks(device):
    backend = CupyBackend()
    groups = backend.upload(random_groups([3] * 30, 6))
    backend.kernel_sums(groups, groups, np.ones((30, 30), bool))
    assert device.launches == ["prepare", "sum_pieces", "join_pieces"]
    assert not device.read_backs


@pytest.mark.parametrize("field", ["numbers", "codes"])
def test_warps_fetch_no_byte_of_held_rows_in_vain(fibers, field):
    backend = CupyBackend()
    rows, layout, costs = random_case((1024, 6, ADULT_LEVELS, 16), shared=False)

    def traffic_of_a_pass(rows):
        with watching_loads(getattr(rows, field)) as traffic:
            backend.assign(rows, backend.upload(costs), layout, Memo())
        return traffic

    size = getattr(rows, field).nbytes
    assert traffic_of_a_pass(backend.hold(rows)) == {"nearest": (size, size), "move_rows": (size, size)}
    assert traffic_of_a_pass(backend.upload(rows))["nearest"].fetched >= 6 * size  # row-major


def test_the_tally_reads_only_the_rows_that_moved(fibers):
    backend, memo = CupyBackend(), Memo()
    rows, layout, costs = random_case((1024, 6, ADULT_LEVELS, 16), shared=False)
    held, steps = backend.hold(rows), backend.upload([costs, replace(costs, centres=costs.centres * 0.9)])
    moved = int((backend.nearest(held, steps[0])[0] != backend.nearest(held, steps[1])[0]).sum())
    backend.assign(held, steps[0], layout, memo)
    with watching_loads(held.numbers) as traffic:
        backend.assign(held, steps[1], layout, memo)
    assert 0 < moved < 200
    assert traffic["move_rows"].asked == 2 * moved * rows.numbers[0].nbytes  # out, then in

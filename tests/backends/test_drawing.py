"""Every backend tells rows apart, and chooses among them, as the definitions do."""

import numpy as np
import pytest

from gpuclust.backends.arrays import Rows
from gpuclust.backends.cupy.drawing import LIKELY_POSITIONS
from gpuclust.backends.drawing import Drawing
from tests.backends.test_contract import random_case
from tests.backends.test_fused import SHAPES

DEFINED = Drawing(np)


@pytest.mark.parametrize("shape", [*SHAPES, (131, 2, (5, 300), 3), (67, 1, (70_000, 3), 3)])
def test_hashes_are_their_definitions(backend, shape):
    rows = random_case(shape, False)[0]
    for name, *arguments in (["fingerprints"], ["buckets", 18], ["bucket_weights", 7, 2.0**30]):
        found = backend.download(getattr(backend.drawing, name)(backend.hold(rows), *arguments))
        np.testing.assert_array_equal(found, getattr(DEFINED, name)(rows, *arguments), strict=True)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_run_of_any_length_has_its_weight_at_its_start(backend, weighted):
    lengths = np.array([1, 2, 1, 31, 32, 33, 700, 1, 64])
    keys, weights = np.repeat(np.arange(9, dtype=np.uint64) << 60, lengths), np.full(lengths.sum(), 0.25)
    found = backend.download(
        backend.drawing.run_weights(*backend.upload((keys, weights if weighted else None)))
    )
    assert np.flatnonzero(found).tolist() == (lengths.cumsum() - lengths).tolist()
    assert found[found > 0].tolist() == (lengths * (0.25 if weighted else 1)).tolist()


def test_priorities_are_their_definition_to_the_bit(backend):
    weights, arguments = np.arange(300) / 7, (2**33, 2**64 - 5)
    found = backend.download(backend.drawing.priorities(backend.upload(weights), *arguments))
    np.testing.assert_array_equal(found, DEFINED.priorities(weights, *arguments))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_are_chosen_by_size_and_stay_as_they_were(backend, dtype):
    values, drawing = backend.upload(np.array([0.1, -np.inf, 3, 0.1, 2], dtype)), backend.drawing
    limit = float(drawing.highest(values, 3)[0])
    assert limit == dtype(0.1)
    assert drawing.highest(values, 9).tolist() == [-np.inf, limit, limit, 2, 3]
    assert drawing.above(values, limit).tolist() == [2, 4]
    assert drawing.up_to(values, limit).tolist() == [0, 1, 3]
    assert drawing.above(values, 3).tolist() == []


def test_more_positions_than_seemed_likely_are_all_found(backend):
    found = backend.drawing.above(backend.upload(np.arange(LIKELY_POSITIONS + 9.0)), 2)
    np.testing.assert_array_equal(backend.download(found), np.arange(3, LIKELY_POSITIONS + 9))


@pytest.mark.parametrize("shape", SHAPES)
def test_parts_are_joined_in_order(backend, shape):
    rows = random_case(shape, False)[0]
    joined = backend.download(backend.join([rows[:5], backend.hold(rows[5:5]), backend.hold(rows[5:])]))
    for name in Rows.__dataclass_fields__:
        np.testing.assert_array_equal(getattr(joined, name), getattr(rows, name), strict=True)

"""NumPy in the place of the prebuilt libraries that CuPy calls: CUB, Thrust, cuBLAS and cuSOLVER.

A call counts as one launch, though the real library may make several.
"""

import ctypes
import sys
from functools import cache, partial
from types import ModuleType

import cupy
import numpy as np
from cupy.cuda import cub, thrust
from cupy_backends.cuda import libs

from tests.simulator import driver

FACTORISATIONS = ("cholesky", "det", "eigh", "eigvalsh", "inv", "qr", "slogdet", "solve", "svd")
CUDA_TYPES = {0: np.float32, 1: np.float64, 2: np.float16}
OPERATIONS = {
    cub.CUPY_CUB_SUM: np.sum,
    cub.CUPY_CUB_PROD: np.prod,
    cub.CUPY_CUB_MIN: np.min,
    cub.CUPY_CUB_MAX: np.max,
    cub.CUPY_CUB_ARGMIN: np.argmin,
    cub.CUPY_CUB_ARGMAX: np.argmax,
    cub.CUPY_CUB_CUMSUM: np.cumsum,
    cub.CUPY_CUB_CUMPROD: np.cumprod,
}


@cache
def install():
    cub.device_reduce = cub.device_segmented_reduce = reduce
    cub.device_scan, cub.device_histogram = scan, histogram
    thrust.sort, thrust.argsort, thrust.lexsort = sort, argsort, lexsort
    for name in FACTORISATIONS:
        setattr(cupy.linalg, name, partial(factorise, name))

    cublas = ModuleType("cupy_backends.cuda.libs.cublas")
    cublas.create, cublas.destroy, cublas.setStream = lambda: 1, lambda _: None, lambda *_: None
    cublas.gemmEx, cublas.gemmStridedBatchedEx = gemm, gemm_strided
    cublas.sgemmBatched, cublas.dgemmBatched = partial(gemm_scattered, 0), partial(gemm_scattered, 1)
    cublas.sgeam, cublas.dgeam = partial(transpose, np.float32), partial(transpose, np.float64)
    cublas.CUBLAS_OP_N, cublas.CUBLAS_OP_T = 0, 1
    for name in ("COMPUTE_32F", "COMPUTE_64F", "GEMM_DEFAULT", "GEMM_DEFAULT_TENSOR_OP"):
        setattr(cublas, f"CUBLAS_{name}", 0)
    sys.modules[cublas.__name__] = libs.cublas = cublas


def _launch(name):
    driver.runtime.streamSynchronize(cupy.cuda.get_current_stream().ptr)
    driver.device.launches.append(name)


def _at(pointer, shape, dtype, strides=None):
    """Device memory as a NumPy array."""
    memory = np.frombuffer(ctypes.c_char.from_address(pointer or ctypes.addressof(ctypes.c_char())), np.uint8)
    first = np.ndarray((0,), dtype, memory)
    if strides is None:
        strides = np.cumprod([first.itemsize, *shape[:0:-1]])[::-1][: len(shape)]
    return np.lib.stride_tricks.as_strided(first, shape, strides)


def _view(array):
    if not isinstance(array, cupy.ndarray):
        raise TypeError(f"a device array is needed, not {type(array).__name__}")
    return _at(array.data.ptr, array.shape, array.dtype, array.strides)


def _on_device(values, out=None):
    values = np.asarray(values)
    out = cupy.empty(values.shape, values.dtype) if out is None else out
    _view(out)[...] = values
    return out


@np.errstate(all="ignore")
def reduce(array, operation, axes, other_axes, out=None, keepdims=False, size=0):
    _launch("cub reduce")
    values = OPERATIONS[operation](_view(array), axis=axes if other_axes else None, keepdims=bool(keepdims))
    return _on_device(values, out)


@np.errstate(all="ignore")
def scan(array, operation):
    _launch("cub scan")
    return _on_device(OPERATIONS[operation](_view(array)), array)


def histogram(array, out, bins):
    _launch("cub histogram")
    if isinstance(bins, cupy.ndarray):
        return _on_device(np.histogram(_view(array), _view(bins))[0], out)
    return _on_device(np.bincount(_view(array).ravel(), minlength=len(out)), out)


def sort(dtype, values, keys, shape, descending=False):
    _launch("thrust sort")
    values = _at(values, shape, dtype)
    (values[..., ::-1] if descending else values).sort()


def argsort(dtype, order, values, keys, shape, descending=False):
    if descending:
        raise NotImplementedError("a descending argsort")
    _launch("thrust argsort")
    _at(order, shape, np.int64)[...] = np.argsort(_at(values, shape, dtype), kind="stable")


def lexsort(dtype, order, keys, n_keys, length):
    _launch("thrust lexsort")
    _at(order, (length,), np.int64)[...] = np.lexsort(_at(keys, (n_keys, length), dtype))


@np.errstate(all="ignore")
def factorise(name, *arrays, **options):
    """Like CuPy's, these raise nothing for a singular matrix."""
    _launch(f"cusolver {name}")
    function, matrices = getattr(np.linalg, name), [_view(array) for array in arrays]
    try:
        result = function(*matrices, **options)
    except np.linalg.LinAlgError:
        identity = np.broadcast_to(np.eye(matrices[0].shape[-1], dtype=matrices[0].dtype), matrices[0].shape)
        result = np.multiply(function(identity, *matrices[1:], **options), np.nan)
    return tuple(map(_on_device, result)) if isinstance(result, tuple) else _on_device(result)


def transpose(dtype, handle, turn_a, turn_b, m, n, alpha, a, lda, beta, b, ldb, c, ldc):
    """cuBLAS's geam, as `asfortranarray` calls it."""
    _launch("cublas geam")
    _matrix(dtype, c, (m, n), ldc)[...] = _matrix(dtype, a, (m, n), lda, turn_a)


def gemm(handle, turn_a, turn_b, m, n, k, alpha, a, kind, lda, b, _b, ldb, beta, c, _c, ldc, *_):
    _launch("cublas gemm")
    _multiply(CUDA_TYPES[kind], turn_a, turn_b, m, n, k, [a], lda, [b], ldb, [c], ldc)


def gemm_strided(handle, turn_a, turn_b, m, n, k, alpha, *operands):
    a, kind, lda, a_step, b, _, ldb, b_step, _, c, _, ldc, c_step, count, *_ = operands
    _launch("cublas gemm")
    steps = np.dtype(CUDA_TYPES[kind]).itemsize * np.arange(count)
    a, b, c = a + a_step * steps, b + b_step * steps, c + c_step * steps
    _multiply(CUDA_TYPES[kind], turn_a, turn_b, m, n, k, a, lda, b, ldb, c, ldc)


def gemm_scattered(kind, handle, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count):
    _launch("cublas gemm")
    a, b, c = (_at(pointers, (count,), np.int64) for pointers in (a, b, c))
    _multiply(CUDA_TYPES[kind], turn_a, turn_b, m, n, k, a, lda, b, ldb, c, ldc)


@np.errstate(all="ignore")
def _multiply(dtype, turn_a, turn_b, m, n, k, a, lda, b, ldb, c, ldc):
    """c = a b for each three addresses of column-major matrices. CuPy's alpha is 1 and its beta 0."""
    for left, right, product in zip(a, b, c, strict=True):
        result = _matrix(dtype, left, (m, k), lda, turn_a) @ _matrix(dtype, right, (k, n), ldb, turn_b)
        _matrix(dtype, product, (m, n), ldc)[...] = result


def _matrix(dtype, pointer, shape, leading, turned=False):
    strides = np.dtype(dtype).itemsize * np.array([1, leading])
    return _at(int(pointer), shape, dtype, strides[::-1] if turned else strides)

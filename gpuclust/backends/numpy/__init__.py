"""The CPU backend: Numba kernels with explicit SIMD, run from a thread pool."""

"""Which backend runs, and why."""

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partitions
from gpuclust.errors import BackendError, InputError
from gpuclust.threads import thread_count

BACKENDS = ("auto", "numpy", "cupy")

# Below this a pass on the CPU takes a few milliseconds, and starting CUDA costs more than it can save.
LEAST_GPU_CELLS = 10_000_000


def cpu_backend() -> Backend:
    from gpuclust.backends.numpy.backend import NumpyBackend

    return NumpyBackend()


def select_backend(name: str, cells: int, on_device: bool = False) -> Backend:
    """The backend for a table of so many cells. Only "auto" may settle for the CPU."""
    if name not in BACKENDS:
        raise InputError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {name!r}")
    if name == "numpy" or (name == "auto" and cells < LEAST_GPU_CELLS and not on_device):
        return cpu_backend()
    from gpuclust.backends.cupy.probe import unavailable_reason

    if (reason := unavailable_reason()) is None:
        from gpuclust.backends.cupy.backend import CupyBackend

        return CupyBackend()
    if name == "cupy":
        raise BackendError(f"The cupy backend cannot run: {reason}")
    return cpu_backend()


def select_for_prediction(name: str, cells: int, on_device: bool = False) -> Backend:
    """As `select_backend`, but a model that was fitted on a GPU also predicts where there is none."""
    return select_backend("auto" if name == "cupy" else name, cells, on_device or name == "cupy")


def place_rows(backend: Backend, layout: Layout, rows: Rows, result_bytes: int = 0) -> Partitions:
    """Host or device rows as a table on `backend`, streamed if they do not fit on its device."""
    if backend.name == "cupy":
        from gpuclust.backends.cupy.streaming import place

        return place(backend, layout, rows, result_bytes)
    return Partitions.of(backend, layout, rows)


def explain_backend() -> list[str]:
    """What ``backend="auto"`` would do on this machine."""
    from gpuclust.backends.cupy.probe import describe_device, unavailable_reason

    cpu = f"numpy, on {thread_count()} CPU threads"
    if (reason := unavailable_reason()) is not None:
        return [f"Backend: {cpu}", f"No GPU: {reason}"]
    return [
        f"Backend: cupy, on {describe_device()}",
        f"Tables of fewer than {LEAST_GPU_CELLS:,} cells are quicker with {cpu}",
    ]

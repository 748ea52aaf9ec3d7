"""Which backend runs, and why."""

from typing import NamedTuple, Self

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partitions
from gpuclust.errors import BackendError, InputError
from gpuclust.threads import thread_count

BACKENDS = ("auto", "numpy", "cupy")

LEVEL_PASSES = 25  # that Lloyd's loop typically takes to settle


class Speeds(NamedTuple):
    """Seconds for each thing that a fit is made of."""

    start: float
    a_pass: float
    upload: float  # of a cell
    comparison: float  # of a cell with a prototype's
    pair: float  # of a cell with another row's, for the entropy


# Round figures: one core's from the benchmarks, and a GPU's from its targets. Nobody has timed one.
CORE = Speeds(start=0, a_pass=0, upload=0, comparison=2e-11, pair=5e-11)
GPU = Speeds(start=1, a_pass=1e-4, upload=2e-10, comparison=2e-13, pair=1e-13)
READING = 8  # a pass takes as long to read a cell as for this many comparisons


class Work(NamedTuple):
    """What lies ahead for each row: its passes, their mean k, and the rows that it is paired with."""

    passes: float
    k: float
    partners: float = 0

    @classmethod
    def of_one_k(cls, k: int, max_iter: int) -> Self:
        return cls(min(max_iter + 1, LEVEL_PASSES), k)

    @classmethod
    def of_search(cls, k_max: int) -> Self:
        """All rows are read to draw the sample and to refine the answer, whose fewer clusters have shapes."""
        return cls(5 + LEVEL_PASSES, k_max)

    @classmethod
    def of_exact_sweep(cls, k_max: int, n_rows: int) -> Self:
        return cls(k_max * LEVEL_PASSES, k_max / 2, n_rows)

    def seconds(self, cells: int, speeds: Speeds) -> float:
        a_cell = self.passes * (self.k + READING) * speeds.comparison + self.partners * speeds.pair
        return speeds.start + self.passes * speeds.a_pass + cells * (speeds.upload + a_cell)

    def suits_a_gpu(self, cells: int) -> bool:
        """Whether, by estimate, a GPU is done with a host table before this machine's cores are."""
        return self.seconds(cells, GPU) < self.seconds(cells, CORE) / thread_count()


ONE_PASS = Work(1, 1)


def cpu_backend() -> Backend:
    from gpuclust.backends.numpy.backend import NumpyBackend

    return NumpyBackend()


def select_backend(name: str, cells: int, on_device: bool = False, work: Work = ONE_PASS) -> Backend:
    """The backend for a table of so many cells. Only "auto" may settle for the CPU."""
    if name not in BACKENDS:
        raise InputError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {name!r}")
    if name == "numpy" or (name == "auto" and not on_device and not work.suits_a_gpu(cells)):
        return cpu_backend()
    from gpuclust.backends.cupy.probe import unavailable_reason

    if (reason := unavailable_reason()) is None:
        from gpuclust.backends.cupy.backend import CupyBackend

        return CupyBackend()
    if name == "cupy":
        raise BackendError(f"The cupy backend cannot run: {reason}")
    return cpu_backend()


def select_for_prediction(name: str, cells: int, on_device: bool = False, work: Work = ONE_PASS) -> Backend:
    """As `select_backend`, but a model that was fitted on a GPU also predicts where there is none."""
    return select_backend("auto" if name == "cupy" else name, cells, on_device or name == "cupy", work)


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
        f"A fit that the CPU would finish first, by estimate, runs with {cpu}",
    ]

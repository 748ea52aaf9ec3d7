"""Opening FILE: whole if it is small, else in batches, here or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from gpuclust.backends.spilling import memory_budget
from gpuclust.cli.batches import BatchedInput, telling_notes
from gpuclust.cli.choices import ReadingChoices, Spread
from gpuclust.cli.inputs import Input
from gpuclust.errors import BackendError, InputError
from gpuclust.estimators.sources.pieces import InPieces
from gpuclust.files.atomic import is_stream
from gpuclust.files.folders import find_files
from gpuclust.files.joining import join_frames
from gpuclust.files.stack import Stack, Stretch

LOADED_SHARE = 0.5  # of the memory budget, that a table may take to be loaded whole
WAIT_SECONDS = 30  # for a scheduler, and then for its first worker


@contextmanager
def opened(path: str, reading: ReadingChoices, spread: Spread, quiet: bool = False) -> Iterator[Input]:
    """The table that a file, a folder or a pattern holds."""
    files, asked = find_files(path), spread != Spread()
    if any(file == "-" or is_stream(Path(file)) for file in files):
        if asked or path not in files:
            raise InputError(
                "A pipe can be read only once, so give it alone, without --scheduler or --batch-rows."
            )
        yield Input.read(path, reading, quiet)
        return
    if spread.scheduler:  # the workers have their own working folders
        files = {str(Path(file).expanduser().absolute()): keys for file, keys in files.items()}
    stack = Stack(files, asdict(reading))
    if not asked and (stack.format == "excel" or stack.loaded_bytes <= LOADED_SHARE * memory_budget()):
        yield Input.read(path, reading, quiet) if path in files else _loaded(path, stack, quiet)
        return
    stretches = stack.stretches(spread.batch_rows or stack.batch_rows)
    with _connected(spread.scheduler) if spread.scheduler else nullcontext():
        yield BatchedInput(path, _source(stretches, bool(spread.scheduler)), stretches, quiet)


def _loaded(name: str, stack: Stack, quiet: bool) -> Input:
    table = join_frames(list(telling_notes(stack.stretches(None), quiet)))
    return Input(name, table if table.index.names[0] else table.reset_index(drop=True))


def _source(stretches: list[Stretch], on_cluster: bool) -> InPieces:
    lengths = [stretch.n_rows for stretch in stretches if stretch.n_rows is not None] or None
    n_columns = len(stretches[0].columns)
    if not on_cluster:
        return InPieces(stretches, n_columns, lengths)
    from gpuclust.estimators.sources.dask import OnDask

    return OnDask(stretches, n_columns, lengths)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Within the block, Dask works on that cluster. A client only connects: it does not listen."""
    if find_spec("distributed") is None:
        raise BackendError("--scheduler needs Dask: pip install 'gpuclust[dask]'")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        found = client.run(find_spec, "gpuclust") | {address: client.run_on_scheduler(find_spec, "gpuclust")}
        if lacking := [place for place, spec in found.items() if spec is None]:
            raise BackendError(f"gpuclust is not installed at {lacking[0]}; the whole cluster needs it.")
        try:
            yield
        except KilledWorker:
            raise BackendError(
                "One part of the table ended several workers in turn; if memory ran out, lower --batch-rows."
            ) from None

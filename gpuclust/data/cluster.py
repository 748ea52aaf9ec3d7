"""Partitions on the workers of a Dask cluster.

Each is a future whose recipe the scheduler keeps, and no task depends on what an earlier one left
behind. So when a worker dies, Dask encodes its rows again elsewhere, and no result changes.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial, reduce
from itertools import cycle, pairwise
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Groups, Totals
from gpuclust.backends.partitions import add_totals
from gpuclust.backends.shapes import AnyCosts
from gpuclust.data.partitions import Placement, PortablePartition, PortablePartitions
from gpuclust.threads import alone

TEAM_BYTES = 2**28  # that one task needs in memory at once, so that Dask may spill the rest
FAN_IN = 16  # tallies that one task, or the client, adds up
PAIRS_A_TASK = 100_000_000  # fewer are summed before a round trip is over
MOST_KERNEL_TASKS = 256


class Call:
    """``function(*inputs, *arguments)`` on one thread, since Dask runs as many tasks as it has cores.

    It also hides the arguments from Dask, which would search them for keys and take them apart.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        self.__name__ = f"gpuclust-{function.__name__.strip('_')}"  # names its tasks

    def __call__(self, *inputs: Any) -> Any:
        with alone():
            return self.function(*inputs, *self.arguments)


class ClusterPartitions(PortablePartitions):
    """Futures of partitions in row order, and the bytes of each. An operation is one round of tasks."""

    def __init__(
        self, client: Any, placement: Placement, futures: Sequence[Any], sizes: Sequence[int]
    ) -> None:
        super().__init__(placement, ())
        self.client, self.futures, self.sizes = client, futures, sizes

    @cached_property
    def backend_name(self) -> str:
        return "+".join(sorted(set(self.client.gather(self._start(_backend_name, self._teams())))))

    def map[Result](self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        arguments = self.backend.download(arguments)
        by_team = self.client.gather(self._start(_map, self._teams(), task, arguments))
        by_first_row = {first_row: results for team in by_team for first_row, results in team}
        return [result for first_row in sorted(by_first_row) for result in by_first_row[first_row]]

    def assign(self, costs: AnyCosts) -> Totals:
        totals = self._start(_assign, self._teams(), self.backend.download(costs))
        while len(totals) > FAN_IN:
            totals = self._start(_total, [totals[at : at + FAN_IN] for at in range(0, len(totals), FAN_IN)])
        return self.backend.upload(_total(self.client.gather(totals)))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        spans = _even_spans(left, right, wanted)
        if len(spans) < 2:
            return self.backend.kernel_sums(left, right, wanted)
        # The points are a task, and not scattered, so that they too outlive a worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            points = self.client.submit(
                Call(_pack, *self.backend.download((left, right)), wanted), pure=False
            )
        # Left to itself, Dask may keep every span on the one worker that has the points.
        seats = [worker for worker, threads in self.client.nthreads().items() for _ in range(threads)]
        start = partial(self.client.submit, Call(_sum_span, self.placement), pure=False)
        sums = [
            start(points, span, workers=seat, allow_other_workers=seat is not None)
            for span, seat in zip(spans, cycle(seats or [None]))
        ]
        return self.backend.upload(reduce(np.logaddexp, self.client.gather(sums)))

    def _start(self, function: Callable[..., Any], inputs: Sequence[Any], *arguments: Any) -> list[Any]:
        return list(self.client.map(Call(function, *arguments), inputs, pure=False))

    def _teams(self) -> list[list[Any]]:
        """The partitions, grouped into a task for each thread of the worker that holds them.

        Then the scheduler's work does not grow with their number, and no task waits in a queue, from which
        an idle worker would steal it along with its rows.
        """
        holders, threads, by_worker = (
            self.client.who_has(self.futures),
            self.client.nthreads(),
            defaultdict(list),
        )
        for size, future in sorted(zip(self.sizes, self.futures, strict=True), key=lambda pair: -pair[0]):
            by_worker[min(holders.get(future.key) or [None])].append((size, future))
        teams = [[future] for _, future in by_worker.pop(None, [])]  # lost, and being made again
        for worker, held in by_worker.items():
            count = max(threads.get(worker, 1), math.ceil(sum(size for size, _ in held) / TEAM_BYTES))
            loads, own = np.zeros(count), defaultdict(list)
            for size, future in held:
                own[lightest := loads.argmin()].append(future)
                loads[lightest] += size
            teams += own.values()
        return teams


def _backend_name(team: Sequence[PortablePartition]) -> str:
    return team[0].placement.select().name


def _map(
    team: Sequence[PortablePartition], task: Callable[..., Any], arguments: Sequence[Any]
) -> list[tuple[int, Any]]:
    return [(partition.first_row, partition.map(task, *arguments)) for partition in team]


def _assign(team: Sequence[PortablePartition], costs: AnyCosts) -> Totals:
    return _total(partition.assign(costs) for partition in team)


def _total(totals: Iterable[Totals]) -> Totals:
    return reduce(add_totals, totals)


def _even_spans(left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> list[range]:
    """Spans of `left` with equal work. They do not depend on the cluster, so neither does rounding."""
    partners = wanted @ np.diff(right.starts)
    pairs = np.cumsum(np.repeat(partners, np.diff(left.starts)))
    if not len(pairs):
        return []
    count = min(math.ceil(pairs[-1] / PAIRS_A_TASK), MOST_KERNEL_TASKS)
    cuts = np.searchsorted(pairs, np.arange(1, count) * pairs[-1] // max(count, 1))
    return [range(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(pairs)}))]


def _pack(*values: Any) -> Any:
    return values


def _sum_span(points: tuple[Groups, Groups, NDArray[np.bool_]], span: range, placement: Placement) -> Array:
    (left, right, wanted), rows = points, slice(span.start, span.stop)
    starts = tuple((np.clip(left.starts, span.start, span.stop) - span.start).tolist())
    backend, left = placement.select(), Groups(left.points[rows], left.log_weights[rows], starts)
    return backend.download(backend.kernel_sums(*backend.upload((left, right)), wanted))

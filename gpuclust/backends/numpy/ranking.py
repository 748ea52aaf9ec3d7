"""Which way a CPU finds each row's cheapest cluster. All give the same labels."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from gpuclust.backends.arrays import Costs, Rows
from gpuclust.backends.numpy import pricing, screening, turned, turned_screen
from gpuclust.backends.numpy.compiling import INLINED
from gpuclust.backends.numpy.pricing import Prices, Scratch, Table
from gpuclust.backends.numpy.screening import Screen
from gpuclust.backends.numpy.turned import Turned
from gpuclust.backends.numpy.turned_screen import TurnedScreen

type Way = Screen | Turned | TurnedScreen | None  # None has clusters in the lanes, and suits any table

_RANKS: dict[type | None, Any] = {
    None: pricing.rank,
    Screen: screening.rank,
    Turned: turned.rank,
    TurnedScreen: turned_screen.rank,
}


def quickest(rows: Rows, costs: Costs, exact: bool = False) -> Callable[[], Way]:
    """What gives each thread its own `Way`. A screen only bounds the costs, so it gives no `exact` ones."""
    kinds = (Turned,) if exact else (TurnedScreen, Turned, Screen)
    way: Way = next(filter(None, (kind.of(rows, costs) for kind in kinds)), None)
    return lambda: way and way.with_scratch()


def rank(table: Table, prices: Prices, way: Way, scratch: Scratch, count: int, with_second: bool) -> None:
    """As `pricing.rank`, for kernels. Each is compiled for one way, and waits for no other's code."""
    raise NotImplementedError


@overload(rank, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _rank(table: Any, prices: Any, way: Any, scratch: Any, count: Any, with_second: Any) -> Any:
    return _RANKS[getattr(way, "instance_class", None)].py_func

"""costs.cu and tally.cu"""

from dataclasses import replace

from gpuclust.backends.contract import Memo
from tests.backends.test_contract import random_case
from tests.backends.test_screen import troubled_case

# (rows, numeric columns, levels, k), with shares. 4i + 3 rows get weights and missing cells.
CASES = [
    ((1301, 3, (5, 300), 70), False),  # three stages, and a tally that shared memory holds in part
    ((1303, 9, (4, 6), 5), True),  # all in shared memory
    ((1030, 0, (3,) * 9, 17), False),
    ((263, 2, (1500, 3), 19), True),  # lines in global memory
]


def exercise(backend):
    for shape, shared in CASES:
        rows, layout, costs = random_case(shape, shared)
        held, memo = backend.hold(rows), Memo()
        for step in (costs, replace(costs, table=costs.table**2)):
            yield from backend.assign(held, backend.upload(step), layout, memo)
        yield backend.costs(held, backend.upload(costs))
        yield from backend.nearest(held, backend.upload(costs))
    rows, costs = troubled_case("near ties", 65, 17, n=270)
    yield backend.label(backend.hold(rows), backend.upload(costs), Memo())

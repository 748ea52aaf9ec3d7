"""shapes.cu and shape_update.cu"""

import numpy as np

from gpuclust.backends.contract import Memo
from tests.backends.test_shapes import shaped_case

# Narrow, in the most registers, wide, without numbers, and with more clusters than shared memory holds.
CASES = [
    (300, 3, (3, 40), 18, True),
    (70, 32, (), 2, False),
    (70, 45, (3,), 3, True),
    (40, 0, (4,), 2, False),
    (420, 8, (), 210, False),
]


def exercise(backend):
    for case in CASES:
        rows, _, measure, values = shaped_case(*case)
        held, memo, prior = backend.hold(rows), Memo(), backend.upload(measure.prior)
        for prototypes in backend.upload((values, np.roll(values, 1, axis=0))):
            costs = backend.fit_shapes(prototypes, prototypes, measure.layout, prior)
            yield from (
                costs.lines,
                costs.entropies,
                backend.assign(held, costs, measure.layout.plain, memo).tally,
            )
        yield backend.costs(held, costs)

import numpy as np
import pytest

from gpuclust.backends.contract import Memo
from gpuclust.backends.numpy import margins
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from tests.backends.test_contract import random_case


@pytest.mark.skipif(margins.LACKS_FMA, reason="margins need a fused multiply-add")
@pytest.mark.parametrize("n_rows", [12_000, 12_003], ids=["plain", "weights-and-gaps"])
@pytest.mark.parametrize("levels", [(), (2, 3, 2)])
def test_skipping_rows_under_eq_26_changes_no_bit(monkeypatch, n_rows, levels):
    monkeypatch.setattr(margins, "LEAST_STEPS", 0)
    monkeypatch.setattr(margins, "MOST_EPOCHS", 16)
    rows, layout, _ = random_case((n_rows, 3, levels, 1), False)
    backend, memo, skipped = cpu_backend(), Memo(), []
    measure = Measure("liang", Columns(layout, backend), np.array([1, 0.3, 2]), np.ones(len(levels)))
    update = measure.start(Statistics.of_rows(rows[:40], measure.columns))
    for _ in range(40):
        totals = backend.assign(rows, update.costs, layout, memo)
        labels, lowest = backend.nearest(rows, update.costs)
        np.testing.assert_array_equal(totals.tally, backend.accumulate(rows, labels, 40, layout))
        weighted = lowest.astype(float) * (1 if rows.weights is None else rows.weights)
        assert totals.shared_cost == np.rint(weighted * layout.units[0]).astype(np.int64).sum()
        if kept := memo.state.margins:
            skipped.append(np.mean(kept.epochs < len(kept.history) - 1))
        update = measure.update(totals, update)[0]
    assert max(skipped) > 0.4

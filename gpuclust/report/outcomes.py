"""An outcome in words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuclust.model.outcomes import Estimates, Outcome
from gpuclust.report import text
from gpuclust.report.traits import LONG, NO_VALUES, SHORT, show_level


@dataclass(frozen=True)
class OutcomeView:
    outcome: Outcome
    found: Estimates

    @property
    def title(self) -> str:
        name, level = text.column_name(self.outcome.column, LONG), self.outcome.level
        return f"average {name}" if level is None else f"{name}: {show_level(level, SHORT)}"

    def show(self, value: float) -> str:
        if np.isnan(value):
            return NO_VALUES
        if self.outcome.level is not None:
            return f"{value:.1%}" if value >= 0.001 or not value else f"{100 * value:.1g}%"
        return text.with_unit(text.number(value, self.spread), *self.outcome.unit)

    @cached_property
    def spread(self) -> float:
        """Makes numbers show the digits in which the ends of an interval differ."""
        widths = self.found.high - self.found.low
        return 2 * float(widths[widths > 0].min()) if (widths > 0).any() else 0.0

    def interval(self, cluster: int) -> str:
        low, high = self.found.low[cluster], self.found.high[cluster]
        return "" if np.isnan(low) else f"{self.show(low)} to {self.show(high)}"

    def lift(self, cluster: int) -> str:
        lift = self.found.lift[cluster]
        return "" if np.isnan(lift) else f"{lift:.2f}\N{MULTIPLICATION SIGN}"

    def trait(self, cluster: int) -> tuple[str, str]:
        interval, lift = self.interval(cluster), self.lift(cluster)
        overall = f"{lift} the overall" if lift else "overall"
        evidence = [f"likely {interval}"] * bool(interval) + [f"{overall} {self.show(self.found.overall)}"]
        return f"{self.title} {self.show(self.found.value[cluster])}", "; ".join(evidence)

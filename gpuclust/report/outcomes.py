"""An outcome in words."""

from dataclasses import dataclass

import numpy as np

from gpuclust.model.outcomes import Estimates, Outcome
from gpuclust.report import text
from gpuclust.report.contrasts import LONG, NO_VALUES, SHORT, show_level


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
        spread = float(np.sqrt(np.nanmax(self.outcome.variances, initial=0)))
        return text.with_unit(text.number(value, spread), *self.outcome.unit)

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

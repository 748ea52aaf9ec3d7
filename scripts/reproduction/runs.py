"""Run the studies, and keep each method's runs on each data set in a file of their own."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from scripts.reproduction.studies import STUDIES


@dataclass(frozen=True)
class Batch:
    """All the runs of one method on one data set."""

    paper: str
    data: str
    method: str

    def path(self, folder: Path, kind: str = "runs") -> Path:
        return folder / kind / f"{self.paper}.{self.data}.{self.method}.csv"

    def is_stored(self, folder, seeds, backend):
        if not self.path(folder).exists():
            return False
        stored = pd.read_csv(self.path(folder))
        return set(stored["seed"]) == set(seeds) and set(stored["backend"]) == {backend}

    def run(self, data, seeds, backend, folder):
        """Run every seed at every k, and replace what was stored."""
        study = STUDIES[self.paper]
        runs, curves = [], []
        for k in (data.n_classes, *study.more_ks):
            for seed in seeds:
                measures = study.methods[self.method](data, k, seed, backend)
                run = vars(self) | {"backend": backend, "seed": seed, "classes": data.n_classes}
                curves += [run | {"k": level, "cum": cum} for level, cum in measures.pop("curve", {}).items()]
                runs.append(run | {"k": k} | measures)
        for kind, records in (("curves", curves), ("runs", runs)):
            if records:
                self.path(folder, kind).parent.mkdir(parents=True, exist_ok=True)
                pd.DataFrame(records).to_csv(self.path(folder, kind), index=False)


def batches(papers=None, data=None, methods=None):
    """The batches that match every filter given, in the order of the papers' tables."""
    return [
        Batch(paper, name, method)
        for paper, study in STUDIES.items()
        if not papers or paper in papers
        for name in study.data
        if not data or name in data
        for method in study.methods
        if not methods or method in methods
    ]


def stored(folder, kind):
    """Every stored run, or every point of their CUM curves, as one tidy table."""
    paths = [batch.path(folder, kind) for batch in batches()]
    parts = [pd.read_csv(path) for path in paths if path.exists()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["paper", "method"])

"""`gpuclust demo`."""

from sklearn.metrics import adjusted_rand_score

from gpuclust.cli import messages
from gpuclust.cli.choices import ColumnChoices, MethodChoices, Outputs
from gpuclust.cli.clustering import cluster_table
from gpuclust.cli.inputs import Input
from gpuclust.datasets import make_customers


def run_demo(n_rows: int, method: MethodChoices, outputs: Outputs) -> None:
    customers, segments = make_customers(n_rows, method.seed)
    messages.note(
        f"Generated {n_rows:,} customers in segments that the method is not told of.", outputs.quiet
    )
    model = cluster_table(Input("generated customers", customers), ColumnChoices(), method, outputs)
    agreement = adjusted_rand_score(segments, model.labels_)
    messages.note(
        f"Agreement with the {len(set(segments))} generated segments: {agreement:.2f} "
        "(adjusted Rand index; 1 is perfect).",
        outputs.quiet,
    )
    messages.note("Now try your own file: gpuclust cluster FILE -o OUT.csv --report OUT.html", outputs.quiet)

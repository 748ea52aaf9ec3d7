"""`gpuclust predict`."""

import json

from gpuclust.cli.choices import Outputs
from gpuclust.cli.inputs import Input, check_fits, write_labelled
from gpuclust.estimators.base import Clusterer


def label_table(model: Clusterer, table: Input, outputs: Outputs) -> None:
    check_fits(table, outputs)
    labels = model.predict(table.X)
    write_labelled(table, labels, outputs)
    sizes = table.sizes(labels, model.n_clusters_)
    if outputs.json:
        print(json.dumps({"n_clusters": len(sizes), "rows": table.n_rows, "sizes": sizes}))
    elif not (outputs.quiet or outputs.take_stdout):
        for cluster, size in enumerate(sizes):
            print(f"cluster {cluster}: {size:,} rows ({size / max(table.n_rows, 1):.1%})")

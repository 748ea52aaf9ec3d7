"""Tables to try gpuclust on. Each function returns ``(DataFrame, classes)``."""

from gpuclust.datasets.blobs import make_mixed_blobs
from gpuclust.datasets.catalogue import UCI_SETS
from gpuclust.datasets.customers import make_customers
from gpuclust.datasets.published import make_student, make_ten_cluster
from gpuclust.datasets.uci import fetch_uci

__all__ = ["UCI_SETS", "fetch_uci", "make_customers", "make_mixed_blobs", "make_student", "make_ten_cluster"]

"""Tables to try gpuclust on. Each function returns ``(DataFrame, classes)``."""

from gpuclust.datasets.generators import make_customers, make_mixed_blobs, make_student, make_ten_cluster
from gpuclust.datasets.uci import UCI_SETS, fetch_uci

__all__ = ["UCI_SETS", "fetch_uci", "make_customers", "make_mixed_blobs", "make_student", "make_ten_cluster"]

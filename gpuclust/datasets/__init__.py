"""Tables to try gpuclust on, with the classes that their rows are known to have."""

from gpuclust.datasets.generators import (
    make_customer_months,
    make_customers,
    make_mixed_blobs,
    make_student,
    make_ten_cluster,
)
from gpuclust.datasets.uci import UCI_SETS, fetch_uci

__all__ = [
    "UCI_SETS",
    "fetch_uci",
    "make_customer_months",
    "make_customers",
    "make_mixed_blobs",
    "make_student",
    "make_ten_cluster",
]

"""Both papers, transcribed formula by formula in float64. It shares no code with gpuclust, which it checks.

"Eq." numbers are those of Liang et al. (2012). "KBGRD" is Zhou, Zhang and Liu (2017).
"""

from tests.reference.dissimilarities import Prototypes, dissimilarities
from tests.reference.entropy import between_cluster_entropy, category_utility, sbae, worst_cluster
from tests.reference.methods import cao_start, descend, fit, random_start
from tests.reference.tables import Table

__all__ = [
    "Prototypes",
    "Table",
    "between_cluster_entropy",
    "cao_start",
    "category_utility",
    "descend",
    "dissimilarities",
    "fit",
    "random_start",
    "sbae",
    "worst_cluster",
]

"""The two generated data sets of Liang et al. (2012), reconstructed from the paper's description."""

import numpy as np
import pandas as pd

from gpuclust.datasets.drawing import Planted, even_classes

# Table 5: mean and variance of x, then of y.
_GAUSSIANS = np.array(
    [
        [0.0, 0.8, 0.0, 0.8],
        [5.0, 0.5, 4.5, 0.5],
        [5.0, 0.5, 0.0, 0.5],
        [1.5, 0.8, 3.0, 0.5],
        [-2.0, 1.0, 4.5, 1.0],
        [-5.5, 1.0, 1.5, 0.5],
        [-5.0, 0.5, -2.0, 1.0],
        [-2.0, 0.5, -4.5, 1.0],
        [2.0, 0.5, -3.5, 1.0],
        [7.0, 1.0, -3.5, 0.5],
    ]
)
# Table 7: two values for each college.
_PRODUCTS = ["Orange", "Apple", "Coke", "Pepsi", "Rice", "Bread"]
_DEPARTMENTS = ["I.D.", "V.C.", "E.E.", "M.E.", "I.S.", "B.A."]


def make_ten_cluster(n_rows: int = 1000, *, random_state: int | None = 0) -> Planted:
    """Ten Gaussians of equal size in the plane: a reconstruction of Table 5 of Liang et al. (2012).

    The signs of the means are inferred from the axes of the paper's scatter plot and from its
    published category utility.

    Returns
    -------
    table : DataFrame with the columns "x" and "y"
    classes : ndarray of shape (n_rows,), from 0 to 9
    """
    rng = np.random.default_rng(random_state)
    classes = even_classes(n_rows, len(_GAUSSIANS), rng)
    points = rng.normal(_GAUSSIANS[classes, 0::2], np.sqrt(_GAUSSIANS[classes, 1::2]))
    return pd.DataFrame(points, columns=["x", "y"]), classes


def make_student(n_rows: int = 600, *, random_state: int | None = 0) -> Planted:
    """Students of three colleges: a reconstruction of Table 7 of Liang et al. (2012).

    Each college has two products and two departments, which we draw independently of each other.
    Sex, age and amount say nothing of the college.

    Returns
    -------
    table : DataFrame with the columns "sex", "age", "amount", "product" and "department"
    classes : ndarray of shape (n_rows,)
        0 for Design, 1 for Engineering, 2 for Management.
    """
    rng = np.random.default_rng(random_state)
    colleges = even_classes(n_rows, 3, rng)
    sex, product, department = rng.integers(2, size=(3, n_rows))
    table = {
        "sex": pd.Categorical.from_codes(sex, ["M", "F"]),
        "age": rng.normal(20, 2, n_rows),
        "amount": rng.uniform(70, 90, n_rows),
        "product": pd.Categorical.from_codes(2 * colleges + product, _PRODUCTS),
        "department": pd.Categorical.from_codes(2 * colleges + department, _DEPARTMENTS),
    }
    return pd.DataFrame(table), colleges

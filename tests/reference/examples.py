"""The papers' worked examples, with their printed results."""

import numpy as np
import pandas as pd

LIANG_CLUSTERS = np.repeat([0, 1, 2], 3)
LIANG_STARTS = [0, 3, 6]
LIANG_TABLE_2 = [
    [0, 0.2494, 0.2441, 0.5456, 0.3811, 0.3807, 0.2214, 0.4546, 0.4050],
    [0.8227, 0.4330, 0.4771, 0, 0.1946, 0.1659, 0.7786, 0.3605, 0.4138],
    [0.1773, 0.3176, 0.2788, 0.4544, 0.4244, 0.4534, 0, 0.1850, 0.1812],
]
# SBAE_N, SBAE_C and SBAE_M for each value of x3's a4. The paper's figures are those of 0.52.
LIANG_EXAMPLE_1 = {
    0.52: [[4.3017, 3.5520, 1.8141], [16 / 9, 13 / 9, 11 / 9], [0.4225, 0.3462, 0.2313]],
    0.49: [[4.3017, 3.2705, 1.8138], [16 / 9, 13 / 9, 11 / 9], [0.4292, 0.3367, 0.2341]],
}

KBGRD_ROWS = ["ABAE", "AABD", "CAAE", "ABBE", "BACE", "ABCE", "AAAE", "DCBE", "CCAE"]
KBGRD_MODES = ["AAAE", "ABCE", "ACAE"]
KBGRD_X1 = [8 / 12, 7 / 12, 8 / 12]


def liang_table_1(x3_a4=0.49):
    return pd.DataFrame(
        {
            "a1": list("abcbbcaac"),
            "a2": list("ffeefefdd"),
            "a3": [0.50, 0.45, 0.55, 0.30, 0.27, 0.35, 0.52, 0.43, 0.55],
            "a4": [0.60, 0.48, x3_a4, 0.35, 0.47, 0.48, 0.32, 0.20, 0.24],
        }
    )


def kbgrd_table(words):
    return pd.DataFrame(map(list, words), columns=["A1", "A2", "A3", "A4"])

"""The figures that the papers print, keyed by data set and method."""

LIANG_METHODS = ("modified-k-prototypes", "k-centers", "proposed")
KBGRD_METHODS = ("k-modes", "cao", "kbgrd")
KBGRD_KS = (10, 15, 20, 25, 30, 35)


def _by_method(methods, rows):
    return {(data, m): figure for data, row in rows.items() for m, figure in zip(methods, row, strict=True)}


# Liang et al. (2012), Figures 3-8 and Tables 6, 8 and 10-13. Our copy ends before the other six data sets.
CHOSEN_K = {"ten_cluster": 10, "student": 3, "wine": 3, "breast_cancer": 2, "voting": 2, "car": 4}
CUM = _by_method(
    LIANG_METHODS,
    {
        "ten_cluster": (0.1857, 0.1837, 0.1868),
        "student": (0.1168, 0.1254, 0.1256),
        "wine": (1.8714, 1.8834, 1.9166),
        "breast_cancer": (2.1490, 2.1210, 2.1840),
        "voting": (1.4478, 0.9923, 1.4482),
        "car": (0.1140, 0.1047, 0.1210),
    },
)
ARI = _by_method(
    LIANG_METHODS,
    {
        "ten_cluster": (0.7252, 0.7679, 0.8270),
        "student": (0.5063, 0.8120, 0.5362),
        "wine": (0.8025, 0.8076, 0.8471),
        "breast_cancer": (0.8040, 0.7967, 0.8216),
        "voting": (0.5208, 0.3555, 0.5340),
        "car": (0.0263, 0.0215, 0.0323),
    },
)

# Zhou, Zhang and Liu (2017), Tables 3 and 4.
RAND = _by_method(
    KBGRD_METHODS,
    {
        "qsar": (0.5130, 0.5106, 0.5153),
        "chess": (0.5102, 0.5136, 0.5229),
        "mushroom": (0.5101, 0.5251, 0.5543),
        "nursery": (0.6908, 0.7895, 0.7933),
    },
)
ACCURACY = _by_method(
    KBGRD_METHODS,
    {
        "qsar": (0.5820, 0.5944, 0.6042),
        "chess": (0.5720, 0.5432, 0.6073),
        "mushroom": (0.5701, 0.5895, 0.6634),
        "nursery": (0.4786, 0.5897, 0.5938),
    },
)
# Tables 5-8: the Rand index at each of KBGRD_KS.
RAND_BY_K = _by_method(
    KBGRD_METHODS,
    {
        "qsar": (
            (0.4613, 0.4608, 0.4611, 0.4596, 0.4603, 0.4584),
            (0.4650, 0.4610, 0.4625, 0.4608, 0.4611, 0.4593),
            (0.4658, 0.4634, 0.4628, 0.4612, 0.4620, 0.4605),
        ),
        "chess": (
            (0.5016, 0.5011, 0.5008, 0.5024, 0.5032, 0.5027),
            (0.5041, 0.5023, 0.5014, 0.5064, 0.5045, 0.5044),
            (0.5060, 0.5090, 0.5073, 0.5072, 0.5070, 0.5075),
        ),
        "mushroom": (
            (0.5771, 0.5641, 0.5611, 0.5622, 0.5443, 0.5404),
            (0.5925, 0.5644, 0.5679, 0.5790, 0.5558, 0.5638),
            (0.5932, 0.5648, 0.5731, 0.5834, 0.5678, 0.5730),
        ),
        "nursery": (
            (0.6839, 0.7061, 0.6963, 0.6875, 0.6815, 0.6942),
            (0.7188, 0.7071, 0.6956, 0.6989, 0.6847, 0.6982),
            (0.7195, 0.7073, 0.6967, 0.7022, 0.6957, 0.6988),
        ),
    },
)

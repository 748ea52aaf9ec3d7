import numpy as np
import pandas as pd


def by_cluster(profile, column, field):
    return profile.numbers.query("column == @column")[field].tolist()


def two_groups(n=400):
    rng = np.random.default_rng(0)
    group = np.arange(n) % 4 == 0
    return pd.DataFrame(
        {"income": 50_000 + 40_000 * group + rng.normal(0, 4_000, n), "noise": rng.normal(size=n)}
    )

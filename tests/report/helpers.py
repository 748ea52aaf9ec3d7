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


def every_kind(n=600, seed=0):
    """Two groups, of two thirds and a third, that differ in a column of each kind."""
    rng, group = np.random.default_rng(seed), (np.arange(n) % 3 == 0).astype(int)
    minutes = (1410 + 780 * group + rng.integers(-50, 50, n)) % 1440
    foods = [["beer", "chips", "jam"], ["jam", "milk", "oats"]]
    colours = np.where(rng.random(n) < 0.9, 2 * group, 1)
    return pd.DataFrame(
        {
            "opened": [f"{each // 60}:{each % 60:02}" for each in minutes],
            "buys": [";".join(rng.permutation(foods[each])[: rng.integers(2, 4)]) for each in group],
            "taste": [str(each) for each in rng.normal(6 * group[:, None], 1, (n, 5)).round(2).tolist()],
            "weight": [f"{each:.1f} kg" for each in rng.normal(20 + 9 * group)],
            "price": [f"${each:,.2f}" for each in rng.lognormal(5 + 2 * group, 0.4)],
            "vip": np.where(group, "x", None),
            **{
                f"colour_{name}": (colours == at).astype(int)
                for at, name in enumerate(["red", "green", "blue"])
            },
        }
    )

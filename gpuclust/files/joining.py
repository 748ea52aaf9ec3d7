"""Batches of one table as a single DataFrame."""

from collections.abc import Sequence

import pandas as pd


def join_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows in order, with the first batch's `attrs`. Categories stay categories, even if they differ."""
    shared = {}
    for name in frames[0]:
        kinds = [frame[name].dtype for frame in frames]
        if all(isinstance(kind, pd.CategoricalDtype) for kind in kinds):
            shared[name] = _union(kinds)
    joined = pd.concat([frame.astype(shared) for frame in frames])
    joined.attrs = frames[0].attrs
    return joined


def _union(kinds: Sequence[pd.CategoricalDtype]) -> pd.CategoricalDtype:
    """Ordered only if one batch has all the categories: nothing else says how they compare."""
    fullest = max(kinds, key=lambda kind: len(kind.categories))
    others = [kind.categories for kind in kinds if len(kind.categories)]
    categories = fullest.categories.append(others).unique()
    return fullest if len(categories) == len(fullest.categories) else pd.CategoricalDtype(categories)

"""The traits that set each cluster apart, and a short name made of them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np

from gpuclust.report.contrasts import SHORT, Contrast, Floats, Trait

LEAST_EFFECT = 0.3
LEAST_Z = 3.5  # standard errors; a column that made no cluster must also be told from chance
MOST_TRAITS = {True: 5, False: 3}  # of used and of ignored columns
LONGEST_NAME = 52  # characters, beyond which a name does without its second trait
MINOR = 0.4  # a trait below this share of the strongest stays out of the name

Traits: TypeAlias = list[tuple[Contrast, Trait]]


def find_traits(contrasts: list[Contrast], k: int) -> list[Traits]:
    """For each cluster, its strongest traits in the used columns, then those in the ignored ones."""
    traits: list[Traits] = [[] for _ in range(k)]
    for used, most in MOST_TRAITS.items():
        if group := [each for each in contrasts if each.used == used]:
            strengths = np.array([_strengths(each) for each in group]).T
            for cluster, line in enumerate(strengths):
                strongest = np.argsort(-line, kind="stable")[:most]
                traits[cluster] += [(group[at], group[at].trait(cluster)) for at in strongest if line[at]]
    return traits


def _strengths(contrast: Contrast) -> Floats:
    strengths = np.abs(contrast.effects)
    clear = strengths >= LEAST_EFFECT
    if not contrast.used:
        own, whole = contrast.present[:-1], contrast.present[-1]
        clear &= strengths**2 * own * (whole - own) >= LEAST_Z**2 * whole
    return np.asarray(strengths * clear)


def name_clusters(traits: list[Traits], contrasts: list[Contrast]) -> list[str]:
    """A different name for each cluster, from the columns that made them."""
    if len(traits) == 1:
        return ["all rows"]
    parts = [_first_parts(cluster, own) for cluster, own in enumerate(traits)]
    used = [each for each in contrasts if each.used]
    for _ in range(2):
        for namesakes in _clashes(map(_spelled, parts)):
            # Say what each has in the column in which they differ most.
            telling = max(used, key=lambda each: each.distance(namesakes))
            if len({telling.plainly(at) for at in namesakes}) > 1:
                for at in namesakes:
                    parts[at][telling.column.name] = telling.plainly(at)
    names = [_spelled(own) for own in parts]
    repeats = Counter(names)
    return [f"{name} (cluster {at})" if repeats[name] > 1 else name for at, name in enumerate(names)]


def _first_parts(cluster: int, traits: Traits) -> dict[Hashable, str]:
    used = [(contrast, contrast.trait(cluster, SHORT)) for contrast, _ in traits if contrast.used]
    defining = [pair for pair in used if pair[1].defining] or used[:1]
    if len(defining) > 1:
        (_, first), (_, second) = defining[:2]
        both = (
            abs(second.effect) >= MINOR * abs(first.effect) and len(first.label + second.label) < LONGEST_NAME
        )
        defining = defining[: 2 if both else 1]
    return {contrast.column.name: trait.label for contrast, trait in defining}


def _spelled(parts: dict[Hashable, str]) -> str:
    return ", ".join(parts.values()) or "near the average"


def _clashes(names: Iterable[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for cluster, name in enumerate(names):
        groups[name].append(cluster)
    return [group for group in groups.values() if len(group) > 1]

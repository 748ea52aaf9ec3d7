"""The traits that set each cluster apart, and a short description made of them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from gpuclust.report.traits import SHORT, Contrast, Trait
from gpuclust.table.values import Floats

LEAST_EFFECT = 0.3
LEAST_Z = 3.5  # standard errors; an ignored column, or one with few values, must also be told from chance
MOST_TRAITS = {True: 5, False: 3}  # of used and of ignored columns
LONGEST_NAME = 52  # characters, beyond which a name does without its second trait
MINOR = 0.4  # a trait below this share of the strongest stays out of the name
MOST_PARTS = 3
MOST_ADDITIONS = 3  # to the names of clusters that would share one

type Traits = list[tuple[Contrast, Trait]]


def find_traits(contrasts: list[Contrast], k: int) -> list[Traits]:
    """For each cluster, its strongest traits in the used columns, then those in the ignored ones."""
    traits: list[Traits] = [[] for _ in range(k)]
    for used, most in MOST_TRAITS.items():
        if group := [each for each in contrasts if each.used == used]:
            for cluster, line in enumerate(np.array([_strengths(each) for each in group]).T):
                order = np.argsort(-line, kind="stable")[: np.count_nonzero(line)]
                strongest = varied((group[at] for at in order), most)
                traits[cluster] += [(each, each.trait(cluster)) for each in strongest]
    return traits


def varied(contrasts: Iterable[Contrast], most: int) -> list[Contrast]:
    """The first few, but not so many parts of one vector or set that they crowd out all other columns."""
    chosen, parts = [], Counter[Hashable]()
    for each in contrasts:
        parts[each.source.name] += 1
        if parts[each.source.name] <= MOST_PARTS:
            chosen.append(each)
        if len(chosen) >= most:
            break
    return chosen


def _strengths(contrast: Contrast) -> Floats:
    strengths, own, whole = np.abs(contrast.effects), contrast.present[:-1], contrast.present[-1]
    beyond_chance = strengths**2 * own * (whole - own) >= LEAST_Z**2 * whole
    trusted = beyond_chance | (contrast.used & ~contrast.sparse[:-1])
    return np.asarray(strengths * (strengths >= LEAST_EFFECT) * trusted)


def describe_clusters(traits: list[Traits], contrasts: list[Contrast]) -> list[str]:
    """A few words on each cluster, no two alike, from the columns that made them."""
    if len(traits) == 1:
        return ["all rows"]
    parts = [_first_parts(cluster, own) for cluster, own in enumerate(traits)]
    used = [each for each in contrasts if each.used]
    for _ in range(MOST_ADDITIONS):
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

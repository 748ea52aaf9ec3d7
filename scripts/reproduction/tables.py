"""Markdown tables of the stored runs, with each published figure beside ours."""

import re
from functools import partial

import numpy as np

from gpuclust.datasets import UCI_SETS
from scripts.reproduction import published

_ABBREVIATIONS = ("dna", "tae", "cmc", "qsar")
_METHOD_TITLES = {
    "modified-k-prototypes": "Modified k-prototypes",
    "k-centers": "k-centers",
    "k-modes": "k-modes",
    "kbgrd": "KBGRD",
}


def data_title(name):
    special = {"ten_cluster": "Ten-cluster"} | {short: short.upper() for short in _ABBREVIATIONS}
    return special.get(name, name.replace("_", " ").capitalize())


def _method_title(name):
    return _METHOD_TITLES.get(name, name.replace("-", " ").capitalize())


def _groups(runs, *keys):
    return runs.groupby(list(keys), sort=False)


def _at_classes(runs):
    return runs[runs["k"] == runs["classes"]]


def _mean(values, printed=None, spread=True):
    """Such as "*0.8471* / 0.8445 ± 0.0120", where the paper's figure is the one in italics."""
    ours = f"{values.mean():.4f}" + (f" ± {values.std():.4f}" if spread and len(values) > 1 else "")
    return ours if printed is None else f"*{printed:.4f}* / {ours}"


def _choices(chosen):
    """The two commonest choices of k, each with its share of the runs."""
    shares = chosen.value_counts(normalize=True).head(2)
    return ", ".join(f"{k:.0f} ({share:.0%})" for k, share in shares.items())


def _by_method(runs, measure, printed):
    for (data,), of_data in _groups(_at_classes(runs), "data"):
        yield {"Data": data_title(data)} | {
            _method_title(method): _mean(group[measure], printed.get((data, method)))
            for (method,), group in _groups(of_data, "method")
        }


def _chosen_k(runs):
    for (data, classes), of_data in _groups(runs, "data", "classes"):
        row = {"Data": data_title(data), "Classes": classes, "Paper's k": published.CHOSEN_K.get(data, "")}
        for (method,), group in _groups(of_data[of_data["method"].isin(["proposed", "default"])], "method"):
            title = _method_title(method)
            row[f"{title}: runs"] = len(group)
            row[f"{title}: k"] = _choices(group["chosen_k"])
            row[f"{title}: ARI at its k"] = _mean(group["ari_at_chosen_k"])
        yield row


def _rand_by_k(runs):
    for (data, method), group in _groups(runs[runs["k"].isin(published.KBGRD_KS)], "data", "method"):
        printed = dict(zip(published.KBGRD_KS, published.RAND_BY_K.get((data, method), ()), strict=False))
        yield (
            {"Data": data_title(data), "Method": _method_title(method)}
            | {f"k = {k}": _mean(at_k["rand"], printed.get(k)) for (k,), at_k in _groups(group, "k")}
            | {"Average": _mean(group["rand"], np.mean([*printed.values()]) if printed else None, False)}
        )


def _liang_updates(runs):
    for (data, method), group in _groups(runs, "data", "method"):
        yield {
            "Data": data_title(data),
            "Prototypes move": _method_title(method).lower(),
            "Runs": len(group),
            "k": _choices(group["chosen_k"]),
            "CUM": _mean(group["cum"], published.CUM.get((data, "proposed"))),
            "ARI": _mean(group["ari"], published.ARI.get((data, "proposed"))),
        }


def _kbgrd_updates(runs):
    for (data, method), group in _groups(runs, "data", "method"):
        at_classes, key = _at_classes(group), (data, "kbgrd")
        more_ks = group.drop(at_classes.index)
        yield {
            "Data": data_title(data),
            "Mode": method,
            "Rand, k = classes": _mean(at_classes["rand"], published.RAND[key]),
            "One-to-one AC": _mean(at_classes["accuracy_one_to_one"], published.ACCURACY[key]),
            "Rand, k = 10 to 35": _mean(more_ks["rand"], np.mean(published.RAND_BY_K[key]), spread=False),
            "Runs that cycle": f"{(group['ending'] == 'cycled').sum()} of {len(group)}",
        }


def _credits(runs):
    for name, entry in UCI_SETS.items():
        yield {
            "Data": data_title(name),
            "Name": f"`{name}`",
            "UCI record": f"[{entry.title}]({entry.url})",
            "Creators": entry.creators,
            "Licence": entry.licence or "not confirmed",
        }


# Name: the study that it draws on (None for any), and its rows.
_TABLES = {
    "liang-chosen-k": ("liang", _chosen_k),
    "liang-cum": ("liang", partial(_by_method, measure="cum", printed=published.CUM)),
    "liang-ari": ("liang", partial(_by_method, measure="ari", printed=published.ARI)),
    "liang-updates": ("liang-updates", _liang_updates),
    "kbgrd-rand": ("kbgrd", partial(_by_method, measure="rand", printed=published.RAND)),
    "kbgrd-accuracy": ("kbgrd", partial(_by_method, measure="accuracy", printed=published.ACCURACY)),
    "kbgrd-accuracy-one-to-one": (
        "kbgrd",
        partial(_by_method, measure="accuracy_one_to_one", printed=published.ACCURACY),
    ),
    "kbgrd-rand-by-k": ("kbgrd", _rand_by_k),
    "kbgrd-updates": ("kbgrd-updates", _kbgrd_updates),
    "credits": (None, _credits),
}


def _markdown(rows):
    header = list(dict.fromkeys(column for row in rows for column in row))
    lines = [header, ["---"] * len(header), *([row.get(column, "") for column in header] for row in rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def markdown_tables(runs):
    """Each table that the runs can fill, by name."""
    return {
        name: _markdown(list(rows(runs[runs["paper"] == paper])))
        for name, (paper, rows) in _TABLES.items()
        if paper is None or (runs["paper"] == paper).any()
    }


def with_tables(page, tables):
    """`page`, with what lies between each ``<!-- table: NAME -->`` and ``<!-- end -->`` replaced."""
    return re.sub(
        r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{tables[found[2]]}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )

"""Paradata: what a survey tool records about each response, beside the answers.

Mailing dates, links and cities fall into clear groups, which would otherwise become the clusters.
"""

import re
from collections.abc import Sequence

from gpuclust.table.kinds import Guess

# For each tool, the columns by which its export is known, and its others. In lower case, letters only.
_TOOLS = {
    "Qualtrics": (
        "responseid startdate enddate",
        "status ipaddress progress durationinseconds finished recordeddate responseset distributionchannel "
        "recipientlastname recipientfirstname recipientemail externalreference externaldatareference "
        "locationlatitude locationlongitude locationaccuracy userlanguage qrecaptchascore",
    ),
    "SurveyMonkey": (
        "respondentid collectorid",
        "startdate enddate datecreated datemodified ipaddress emailaddress firstname lastname customdata",
    ),
}


def ignore_paradata(guesses: Sequence[Guess]) -> None:
    """Before their cells are read. A column that the user named stays."""
    names = [
        re.sub("[^a-z]", "", guess.name.lower()) if isinstance(guess.name, str) else "" for guess in guesses
    ]
    tool, own = _tool(names, [str(guess.name) for guess in guesses])
    for guess, name in zip(guesses, names, strict=True):
        if name in own and guess.droppable:
            guess.declared = guess.declared._replace(kind="ignored")
            guess.settle("ignored", f"recorded by {tool}, not an answer")


def _tool(names: list[str], headings: list[str]) -> tuple[str, set[str]]:
    for tool, (marks, others) in _TOOLS.items():
        if set(marks.split()).issubset(names):
            return tool, {*marks.split(), *others.split()}
    # Google Forms adds only a time, and heads each column with its question, or "question [row]".
    if names[:1] == ["timestamp"] and sum("?" in heading for heading in headings) > len(headings) / 3:
        return "Google Forms", {"timestamp"}
    return "", set()

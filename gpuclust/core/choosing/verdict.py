"""What the search concludes, in a sentence for someone who has not read the manual."""

from typing import Literal

Verdict = Literal["distinct", "continuum", "none"]

FEW_ROWS = 60

# What settled k: the default rule's two parts, a limit, or a criterion that the user named.
_GROUNDS = {
    "auto": "more would add much less",
    "groups": "no further split finds a gap",
    "k": "that many were asked for",
    "k_min": "k_min allows no fewer",
    "k_max": "k_max allows no more",
    "cum": "that number has the highest category utility",
    "silhouette": "that number has the highest silhouette",
    "calinski_harabasz": "that number has the highest Calinski-Harabasz index",
    "bic": "that number has the lowest BIC",
}


def explain(verdict: Verdict, k: int, grounds: str, n_rows: int, all_equal: bool) -> str:
    if all_equal:
        return (
            "There is only one row, so one cluster."
            if n_rows == 1
            else "All rows are the same, so one cluster."
        )
    if verdict == "none":
        finding = "There are no clusters: the columns are unrelated, and none of them splits into groups"
        if n_rows < FEW_ROWS:
            finding = f"No clusters can be told from chance in only {n_rows} rows"
        return f"{finding}." if k == 1 else f"{finding}, so these {k} are arbitrary slices."
    if k == 1:
        finding = "The table has some structure but is left as one cluster"
    elif verdict == "distinct":
        finding = f"The rows fall into {k} distinct groups with clear gaps between them"
    elif n_rows < FEW_ROWS:
        finding = f"The rows form {k} clusters, but {n_rows} rows are too few to prove gaps between them"
    else:
        finding = (
            f"The rows shade into one another, so the {k} clusters are useful slices, not separate groups"
        )
    return f"{finding}; {_GROUNDS[grounds]}."

"""The fourteen UCI data sets of the two papers, from a folder or from OpenML."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.errors import InputError


@dataclass(frozen=True)
class UciSet:
    """One data set of the UCI Machine Learning Repository."""

    title: str
    creators: str
    uci_id: int
    openml_id: int
    shape: tuple[int, int]  # without the class and any ID column
    n_classes: int
    numeric: Sequence[int] = ()  # positions; every other column is categorical
    largest_number: float | None = None  # tells the original from a copy with rescaled or recoded numbers
    licence: str | None = None  # None where we could not confirm it
    original: str | None = None  # UCI's own file, without a header, where OpenML's numbers are not UCI's

    @property
    def url(self) -> str:
        return f"https://archive.ics.uci.edu/dataset/{self.uci_id}"

    @property
    def credit(self) -> str:
        return f"{self.title}. {self.creators}. UCI Machine Learning Repository, {self.url}"


UCI_SETS = {
    "wine": UciSet(
        "Wine",
        "M. Forina et al. (PARVUS); donor Stefan Aeberhard",
        uci_id=109,
        openml_id=187,
        shape=(178, 13),
        n_classes=3,
        numeric=range(13),
        largest_number=1680,
    ),
    "breast_cancer": UciSet(
        "Breast Cancer Wisconsin (Original)",
        "William H. Wolberg (University of Wisconsin Hospitals); donor Olvi Mangasarian",
        uci_id=15,
        openml_id=15,
        shape=(699, 9),
        n_classes=2,
        numeric=range(9),
        largest_number=10,
    ),
    "voting": UciSet(
        "Congressional Voting Records",
        "Congressional Quarterly Almanac, 98th Congress, 2nd session 1984; donor Jeff Schlimmer",
        uci_id=105,
        openml_id=56,
        shape=(435, 16),
        n_classes=2,
        licence="CC BY 4.0",
    ),
    "car": UciSet(
        "Car Evaluation",
        "Marko Bohanec; donors Marko Bohanec and Blaz Zupan",
        uci_id=19,
        openml_id=40975,
        shape=(1728, 6),
        n_classes=4,
    ),
    "dna": UciSet(
        "Molecular Biology (Splice-junction Gene Sequences)",
        "Genbank 64.1; donors G. Towell, M. Noordewier and J. Shavlik",
        uci_id=69,
        openml_id=46,
        shape=(3190, 60),
        n_classes=3,
    ),
    "tae": UciSet(
        "Teaching Assistant Evaluation",
        "Wei-Yin Loh; donor Tjen-Sien Lim",
        uci_id=100,
        openml_id=48,
        shape=(151, 5),
        n_classes=3,
        numeric=(4,),
        largest_number=66,
        licence="CC BY 4.0",
    ),
    "heart": UciSet(
        "Heart Disease",
        "Andras Janosi, William Steinbrunn, Matthias Pfisterer, Robert Detrano; donor David W. Aha",
        uci_id=45,
        openml_id=49,
        shape=(303, 13),
        n_classes=2,
        numeric=(0, 3, 4, 7, 9),
        largest_number=564,
        licence="CC BY 4.0",
    ),
    "credit": UciSet(
        "Statlog (Australian Credit Approval)",
        "Ross Quinlan (source confidential)",
        uci_id=143,
        openml_id=40981,
        shape=(690, 14),
        n_classes=2,
        numeric=(1, 2, 6, 9, 12, 13),
        largest_number=100001,
        original="https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/australian/australian.dat",
    ),
    "cmc": UciSet(
        "Contraceptive Method Choice",
        "Tjen-Sien Lim (subset of the 1987 National Indonesia Contraceptive Prevalence Survey)",
        uci_id=30,
        openml_id=23,
        shape=(1473, 9),
        n_classes=3,
        numeric=(0, 3),
        largest_number=49,
    ),
    "adult": UciSet(
        "Adult",
        "Barry Becker and Ronny Kohavi",
        uci_id=2,
        openml_id=1590,
        shape=(48842, 14),
        n_classes=2,
        numeric=(0, 2, 4, 10, 11, 12),
        largest_number=1490400,
    ),
    "qsar": UciSet(
        "QSAR biodegradation",
        "Kamel Mansouri, Tine Ringsted, Davide Ballabio, Roberto Todeschini, Viviana Consonni",
        uci_id=254,
        openml_id=1494,
        shape=(1055, 41),
        n_classes=2,
        numeric=range(41),
        largest_number=147,
        licence="CC BY 4.0",
    ),
    "chess": UciSet(
        "Chess (King-Rook vs. King-Pawn)",
        "Alen Shapiro; donor Rob Holte",
        uci_id=22,
        openml_id=3,
        shape=(3196, 36),
        n_classes=2,
        licence="CC BY 4.0",
    ),
    "mushroom": UciSet(
        "Mushroom",
        (
            "The Audubon Society Field Guide to North American Mushrooms (1981), G. H. Lincoff; "
            "donor Jeff Schlimmer"
        ),
        uci_id=73,
        openml_id=24,
        shape=(8124, 22),
        n_classes=2,
        licence="CC BY 4.0",
    ),
    "nursery": UciSet(
        "Nursery",
        "Vladislav Rajkovic et al.; donors Marko Bohanec and Blaz Zupan",
        uci_id=76,
        openml_id=26,
        shape=(12960, 8),
        n_classes=5,
        licence="CC BY 4.0",
    ),
}


_FOLDER_HINT = "give a folder that holds it with --data-dir, data_dir= or GPUCLUST_DATA"


def fetch_uci(
    name: str, data_dir: str | os.PathLike[str] | None = None
) -> tuple[pd.DataFrame, NDArray[np.str_]]:
    """One of the UCI data sets that the two papers use, with its documented column types.

    Parameters
    ----------
    name : str
        A key of `UCI_SETS`: "wine", "breast_cancer", "voting", "car", "dna", "tae", "heart", "credit",
        "cmc", "adult", "qsar", "chess", "mushroom" or "nursery".
    data_dir : path, default: the environment variable GPUCLUST_DATA
        A folder that holds NAME.csv or NAME.csv.gz, itself or in its subfolder "uci": a header, the
        class last, missing cells empty, no ID column. With no folder, scikit-learn downloads
        OpenML's copy and caches it; that copy may name columns and levels differently. "credit" comes
        from UCI itself, because OpenML describes its copy as rescaled.

    Returns
    -------
    table : DataFrame
        Numbers are float64. Categories are Categorical, also where they are coded as integers.
        ``table.attrs["credit"]`` names the data's creators.
    classes : ndarray of shape (n_rows,)

    Examples
    --------
    >>> from gpuclust.datasets import UCI_SETS
    >>> UCI_SETS["wine"].shape
    (178, 13)
    >>> table, classes = fetch_uci("wine")  # doctest: +SKIP
    """
    if name not in UCI_SETS:
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(UCI_SETS)}")
    entry = UCI_SETS[name]
    if folder := data_dir or os.environ.get("GPUCLUST_DATA"):
        path = _find_file(name, Path(folder).expanduser())
        source, (cells, classes) = str(path), _read_file(path)
    elif entry.original:
        source, (cells, classes) = entry.original, _download_original(name, entry.original)
    else:
        source, (cells, classes) = f"OpenML's copy of {name}", _download(name, entry)

    try:
        table = _documented_table(cells, entry)
        _expect("classes", classes.nunique(dropna=False), entry.n_classes)
    except ValueError as error:
        raise InputError(f"{source} is not UCI's {entry.title} ({error}); {_FOLDER_HINT}") from error
    table.attrs["credit"] = entry.credit
    return table, np.array(classes.tolist(), dtype=str)


def _find_file(name: str, folder: Path) -> Path:
    for place in (folder, folder / "uci"):
        for path in (place / f"{name}.csv", place / f"{name}.csv.gz"):
            if path.is_file():
                return path
    raise InputError(f"{name}.csv is in neither {folder} nor {folder / 'uci'}; {_FOLDER_HINT}")


def _read_file(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"cannot read {path}: {str(error).strip()}") from error
    return cells.iloc[:, :-1], cells.iloc[:, -1]


def _download(name: str, entry: UciSet) -> tuple[pd.DataFrame, pd.Series]:
    from sklearn.datasets import fetch_openml

    try:
        # The default parser fails on categories coded as integers under pandas 3.1.
        found = fetch_openml(data_id=entry.openml_id, as_frame=True, parser="liac-arff")
    except (OSError, ValueError) as error:  # no network; an unknown ID or a wrong checksum
        raise InputError(f"cannot download {name} from OpenML ({error}); {_FOLDER_HINT}") from error
    return found.data, found.target


def _download_original(name: str, url: str) -> tuple[pd.DataFrame, pd.Series]:
    from sklearn.datasets import fetch_file

    try:
        cells = pd.read_csv(fetch_file(url), sep=r"\s+", header=None, dtype=str)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download {name} from UCI ({error}); {_FOLDER_HINT}") from error
    cells = cells.rename(columns=lambda position: f"A{position + 1}")
    return cells.iloc[:, :-1], cells.iloc[:, -1]


def _documented_table(cells: pd.DataFrame, entry: UciSet) -> pd.DataFrame:
    _expect("rows", cells.shape[0], entry.shape[0])
    _expect("columns", cells.shape[1], entry.shape[1])
    numeric = cells.columns[list(entry.numeric)]
    # Through object, which forgets levels that a source declares and never uses.
    table = cells.astype(object).astype({name: float if name in numeric else "category" for name in cells})
    if entry.largest_number is not None:
        _expect("as its largest number", table[numeric].max(axis=None), entry.largest_number)
    return table


def _expect(what: str, found: float, documented: float) -> None:
    if not np.isclose(found, documented, rtol=1e-9):
        raise ValueError(f"it has {found:.10g} {what}, not {documented:.10g}")

"""Load a UCI data set from a folder, or else from OpenML."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.datasets.catalogue import UCI_SETS, UciSet
from gpuclust.errors import InputError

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
        OpenML's copy and caches it; that copy may name columns and levels differently.

    Returns
    -------
    table : DataFrame
        Numbers are float64. Categories are Categorical, also where they are coded as integers.
        ``table.attrs["credit"]`` names the data's creators.
    classes : ndarray of shape (n_rows,)
    """
    if name not in UCI_SETS:
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(UCI_SETS)}")
    entry = UCI_SETS[name]
    if folder := data_dir or os.environ.get("GPUCLUST_DATA"):
        path = _find_file(name, Path(folder).expanduser())
        source, (cells, classes) = str(path), _read_file(path)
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

"""The fourteen UCI data sets of the two papers: their shapes, documented column types and credits."""

from collections.abc import Sequence
from dataclasses import dataclass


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

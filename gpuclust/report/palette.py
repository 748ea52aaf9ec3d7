"""Colours that stay apart under colour blindness. None is the only sign of anything."""

# Okabe and Ito's set, with Tol's wine and indigo for its yellow and black.
_CLUSTERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#882255")
_MARKERS = "o^sDvP*X"

INK, MUTED, RULE = "#1c2430", "#5b6675", "#d9dee5"
ACCENT = _CLUSTERS[0]
LOW, HIGH = "#e08214", "#3a8cc4"

STANDS_OUT, FULL_SHADE = 0.5, 2.0  # the effects that get the lightest shade, and the deepest


def colour_of(cluster: int) -> str:
    return _CLUSTERS[cluster % len(_CLUSTERS)]


def marker_of(cluster: int) -> str:
    """With the colour, different for each of the first 64 clusters."""
    return _MARKERS[(cluster + cluster // len(_CLUSTERS)) % len(_MARKERS)]


def shade_of(effect: float) -> str | None:
    """The background of a cell: white, mixed with more of `LOW` or `HIGH` the more it stands out."""
    if not abs(effect) >= STANDS_OUT:
        return None
    strength, colour = 0.6 * min(abs(effect) / FULL_SHADE, 1), HIGH if effect > 0 else LOW
    return "#" + bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()

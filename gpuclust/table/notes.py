"""Stop-gap."""

from gpuclust.table.encoding import Notes

__all__ = ["Notes"]

"""Stop-gap."""

from gpuclust.table.formats import Format as Reading

__all__ = ["Reading"]

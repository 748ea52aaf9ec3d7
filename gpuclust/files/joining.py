"""Until its last caller moves."""

from gpuclust.files.batches import join_frames

__all__ = ["join_frames"]

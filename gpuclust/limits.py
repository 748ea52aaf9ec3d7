"""Stated limits. Past one, gpuclust refuses before it starts the work."""

MAX_COLUMNS = 20_000
MAX_LEVELS = 2_000_000  # over all categorical columns
MAX_CLUSTERS = 10_000
MAX_PROTOTYPE_CELLS = 100_000_000  # clusters x (numeric columns + levels)
MAX_ENTROPY_ROWS = 500_000  # exact entropy visits every pair of rows
MAX_MODEL_BYTES = 4 * 2**30  # unpacked

"""A regular package, so that a stray top-level `tests` among the installed ones cannot hide it."""

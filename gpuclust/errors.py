"""What gpuclust raises and warns of."""


class InputError(ValueError):
    """The table, a file or an argument cannot be used. The message is one line that names the cause."""


class BackendError(RuntimeError):
    """The backend that was asked for cannot run here. The message says why and what to install."""


class GpuclustWarning(UserWarning):
    """The work was done, but something about the data or the result needs a look."""

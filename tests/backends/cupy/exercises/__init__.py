"""Small cases that take every kernel down every path, for the compiler's and the sanitizers' checks.

To add a kernel, launch it from the ``exercise(backend)`` of a module here, new or old. That returns the
arrays that came out, which must not depend on the order of the threads.
"""

import importlib
import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "__main__"]


def results_of(backend, names=NAMES):
    """What these exercises give, as host arrays."""
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [backend.download(array) for module in modules for array in module.exercise(backend)]

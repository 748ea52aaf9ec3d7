"""segments.cu and probe.cu"""

import numpy as np

from gpuclust.backends.cupy.probe import unavailable_reason


def exercise(backend):
    assert unavailable_reason() is None
    yield backend.add_segments(*backend.upload((np.eye(300, 9), np.array([0, 1, 5]))))

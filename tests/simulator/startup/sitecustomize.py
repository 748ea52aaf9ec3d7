"""Gives a simulated GPU to each process that `python -m tests.simulator` starts."""

import json
import os

from tests.simulator import switch_on

switch_on(**json.loads(os.environ["GPUCLUST_SIMULATED_GPU"]))

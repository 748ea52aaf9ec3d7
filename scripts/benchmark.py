"""Measure gpuclust beside its peers: python scripts/benchmark.py {speed,quality,scaling} [--help]

Needs the extra: pip install ".[benchmark,dask]"
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["speed", "quality", "scaling"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sys.exit(import_module(f"scripts.benchmarks.{options.benchmark}").main(options.arguments))

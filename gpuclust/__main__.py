"""``python -m gpuclust``."""

from gpuclust.cli import main

if __name__ == "__main__":
    main()

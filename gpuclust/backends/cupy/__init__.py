"""The backend for NVIDIA GPUs. Nothing here imports CuPy until it is used."""

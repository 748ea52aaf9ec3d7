# conda env create -f environment.yml, from the root of the repository.
# conda-forge has neither Numba nor CuPy for Python 3.15, so the libraries come from PyPI.
name: gpuclust
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - c-compiler # for CleverCSV
  - pip
  - pip:
      - .[cuda13,dask]

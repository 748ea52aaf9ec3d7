# conda env create -f environment.yml, from the root of the repository.
name: gpuclust
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - cupy>=14.0
  - dask>=2025.1
  - jinja2>=3.1.6
  - matplotlib-base>=3.10.7
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2.3
  - pyarrow>=18
  - rich>=13.9
  - scikit-learn>=1.7
  - scipy>=1.14
  - typer>=0.26
  - pip
  - pip:
      - .

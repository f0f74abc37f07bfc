# From the checkout: conda env create -f environment.yml && conda activate revcomp
# Then `revcomp reproduce` runs the quick profile and `pytest` the tests.
# The extras: pip install -e ".[pesq,onnx,dnsmos,whisper]"
name: revcomp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - av>=17
  - cyclopts>=4
  - distributed
  - filelock
  - h5netcdf
  - h5py
  - ipykernel
  - ipywidgets>=8
  - joblib>=1.4
  - jupyterlab>=4
  - lazy-loader>=0.4
  - matplotlib-base>=3.8
  - numba>=0.60,<0.69
  - numpy>=2
  - pandas
  - papermill>=2.6,<3
  - pooch
  - pydantic>=2
  - pyroomacoustics>=0.10
  - pysoundfile>=0.13
  - rich
  - scipy>=1.13
  - threadpoolctl
  - xarray
  - pip
  - pip:
      - -e .[test] # with the few packages that conda-forge lacks

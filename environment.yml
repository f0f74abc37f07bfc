# From the checkout: conda env create -f environment.yml && conda activate revcomp
# Then `revcomp reproduce` runs the quick profile and `pytest` the tests.
# The extras: pip install -e ".[pesq,onnx,dnsmos,whisper]"
name: revcomp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - av>=18.1.1,<19.2
  - cloudpickle>=3
  - cyclopts>=4,<6
  - dask-core>=2025.1
  - distributed>=2025.1
  - filelock>=3.15
  - h5netcdf>=1.4,<2
  - h5py>=3.15
  - ipykernel>=6.29
  - ipython>=8.26
  - ipywidgets>=8.1,<9
  - jinja2>=3.1.5
  - joblib>=1.4,<2
  - jupyter_client>=8.6,<9
  - jupyterlab>=4.2,<5
  - lazy-loader>=0.4
  - markdown-it-py>=3
  - matplotlib-base>=3.9,<4
  - mdit-py-plugins>=0.4
  - nbclient>=0.10
  - nbformat>=5.10,<6
  - numba>=0.60,<0.69
  - numpy>=2,<3
  - pandas>=2.2.2
  - papermill>=2.6,<3
  - pillow>=10.3
  - pooch>=1.8
  - pydantic>=2.5,<3
  - pygments>=2.17
  - pyroomacoustics>=0.10.1,<1
  - pysoundfile>=0.13
  - rich>=13.7
  - scipy>=1.13,<2
  - threadpoolctl>=3.5
  - traitlets>=5.14
  - xarray>=2024.10
  - pip
  - pip:
      - -e .[test] # with the few packages that conda-forge lacks

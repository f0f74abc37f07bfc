"""The dataset format: netCDF with units on every number and the provenance in the attributes (docs/datasets.md)."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..lab.files import atomic_path
from .batch.records import to_json
from .batch.versions import package_digest, versions

FORMAT_VERSION = 1


def provenance(notebook: str, parameters: Mapping[str, Any], inputs: Mapping[str, str]) -> dict[str, Any]:
    """The attributes of a dataset. They hold no time and no path, so a rerun anywhere gives the same ones."""
    return {
        "format_version": FORMAT_VERSION,
        "notebook": notebook,
        "profile": parameters["profile"],
        "seed": parameters["seed"],
        "parameters": to_json(parameters),
        "inputs": to_json(dict(sorted(inputs.items()))),
        **software(),
    }


def software() -> dict[str, str]:
    """The attributes that identify the running code. The hash also distinguishes edited copies of one version."""
    return {"versions": to_json(versions()), "source_sha256": package_digest()}


def save(dataset: xr.Dataset, path: str | Path) -> None:
    """Write a compressed dataset, whole or not at all."""
    numeric = {name: variable for name, variable in dataset.variables.items() if variable.dtype.kind in "iufc"}
    if bare := [str(name) for name, variable in numeric.items() if "units" not in variable.attrs]:
        raise ValueError(f'{Path(path).name}: no attrs["units"] on {", ".join(bare)} (use "1" for counts and ratios)')
    dataset = dataset.drop_encoding()
    holders: list[Any] = [dataset, *dataset.variables.values()]
    for holder in holders:
        holder.attrs = {key: _attribute(value) for key, value in holder.attrs.items()}
    # Each compressed variable carries an index of some kilobytes, which is more than compression saves on a small one.
    encoding = {name: {"zlib": True, "shuffle": True} for name, variable in numeric.items() if variable.nbytes > 4096}
    with atomic_path(path) as temporary:
        dataset.to_netcdf(temporary, engine="h5netcdf", encoding=encoding)


def load(path: str | Path) -> xr.Dataset:
    """Read a dataset or a sweep into memory, and check that this version of revcomp knows its format."""
    if not Path(path).is_file():
        raise ValueError(f"{path}: there is no such file")
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    except OSError as error:
        raise ValueError(f"{path}: not a netCDF-4 file ({error})") from None
    version = dataset.attrs.get("format_version")
    if version is None:
        raise ValueError(f"{path}: not a revcomp dataset, since it has no attribute format_version")
    if version != FORMAT_VERSION:
        raise ValueError(f"{path}: has format version {version}, but this revcomp reads version {FORMAT_VERSION}")
    return dataset.drop_encoding()


def parameters_of(dataset: xr.Dataset) -> dict[str, Any]:
    """The parameters that made a dataset."""
    return json.loads(dataset.attrs["parameters"])


def _attribute(value: Any) -> Any:
    """netCDF has no attributes of these types, so they are stored as JSON."""
    return to_json(value) if value is None or isinstance(value, bool | np.bool_ | dict) else value

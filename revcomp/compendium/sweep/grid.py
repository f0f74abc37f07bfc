"""A sweep's grid, and the merging of its points' datasets into one."""

import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..batch.named_files import PATH_PARAMETERS
from ..batch.parameters import Parameter, split
from ..batch.records import to_json
from ..labelled import with_units
from ..results import FORMAT_VERSION

MAX_POINTS = 1000

Grid = dict[str, list[Any]]


def parse(texts: Mapping[str, str], parameters: Mapping[str, Parameter]) -> Grid:
    """The values of each parameter, from `V1,V2,...`. A value that is itself a list stands in brackets."""
    words = {
        name: [text] if name in PATH_PARAMETERS and os.path.exists(text) else split(text)
        for name, text in texts.items()
    }
    size = math.prod(map(len, words.values()))
    if size > MAX_POINTS:
        raise ValueError(f"the grid has {size} points, and a sweep takes at most {MAX_POINTS}")
    grid = {name: [parameters[name].parse(word) for word in words[name]] for name in words}
    for name, values in grid.items():
        for index, value in enumerate(values):
            if value in values[:index]:
                raise ValueError(f"parameter {name} has the value {words[name][index]} twice")
    return grid


def points(grid: Grid) -> list[dict[str, Any]]:
    """Every combination of values, the last parameter changing fastest."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def labels(name: str, values: Sequence[Any]) -> list[Any]:
    """Coordinates for a parameter's values: numbers if all are numbers, otherwise text, and never a whole path."""
    values = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if all(isinstance(value, int | float) for value in values):
        return values
    if name in PATH_PARAMETERS:
        paths = [value and Path(value).resolve().parts for value in values]
        depths = range(1, max(len(parts or ()) for parts in paths) + 1)
        depth = next((d for d in depths if len({parts and parts[-d:] for parts in paths}) == len(set(paths))), 1)
        values = [parts and "/".join(parts[-depth:]) for parts in paths]
    return [value if isinstance(value, str) else str(value) for value in values]


def merge(notebook: str, grid: Grid, outcomes: Sequence[xr.Dataset | str]) -> xr.Dataset:
    """One dataset from a dataset or an error message for each of `points(grid)`.

    Each parameter becomes a dimension of every variable. Failed points hold NaN, and their message in `sweep_error`.
    """
    found = [(point, each) for point, each in zip(points(grid), outcomes, strict=True) if not isinstance(each, str)]
    own = {name for name in grid if found and all(_is_dimension(data, name, point[name]) for point, data in found)}
    # For each parameter, the coordinates that each of its values covers.
    spans = {
        name: [_items(value) for value in values] if name in own else [[label] for label in labels(name, values)]
        for name, values in grid.items()
    }
    places = [dict(zip(grid, place, strict=True)) for place in itertools.product(*spans.values())]
    pieces = [None if isinstance(o, str) else _placed(o, place, own) for o, place in zip(outcomes, places, strict=True)]
    order = _order_of_text([piece for piece in pieces if piece is not None])
    for name in reversed(grid):
        size = len(grid[name])
        pieces = [_concatenated(pieces[start : start + size], name) for start in range(0, len(pieces), size)]
    merged = xr.Dataset() if pieces[0] is None else pieces[0].reindex({k: v for k, v in order.items() if k not in grid})

    for name in grid:
        present = merged[name].values.tolist() if name in merged.dims else []
        index = list(dict.fromkeys([*itertools.chain(*spans[name]), *present]))
        merged = merged.reindex({name: index}) if present else merged.assign_coords({name: index})
    errors = xr.DataArray(
        np.full([merged.sizes[name] for name in grid], "", object), {n: merged[n] for n in grid}, list(grid)
    )
    for place, outcome in zip(places, outcomes, strict=True):
        if isinstance(outcome, str):
            errors.loc[place] = outcome
    merged = with_units(_storable(merged.assign(sweep_error=errors)))
    return merged.assign_attrs(_provenance(notebook, grid, [data for _, data in found]))


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_dimension(dataset: xr.Dataset, name: str, value: Any) -> bool:
    return name in dataset.indexes and all(item in dataset[name].values.tolist() for item in _items(value))


def _placed(dataset: xr.Dataset, place: Mapping[str, list[Any]], own: set[str]) -> xr.Dataset:
    """A point's dataset with every variable spread over the swept dimensions."""
    taken = [name for name in place if name not in own and (name in dataset.variables or name in dataset.dims)]
    dataset = dataset.rename({name: f"{name}_in_notebook" for name in taken})
    # A dimension needs coordinates to be joined with one of another length.
    bare = [name for name in dataset.dims if name not in dataset.coords]
    dataset = dataset.assign_coords({name: (name, range(dataset.sizes[name]), {"units": "1"}) for name in bare})
    dataset = dataset.expand_dims({name: index for name, index in place.items() if name not in own})
    for name in own:
        lacking = {key: data for key, data in dataset.data_vars.items() if name not in data.dims}
        dataset = dataset.assign({k: data.expand_dims({name: dataset.sizes[name]}) for k, data in lacking.items()})
    return dataset.transpose(*place, ...)


def _concatenated(pieces: Sequence[xr.Dataset | None], name: str) -> xr.Dataset | None:
    present = [piece for piece in pieces if piece is not None]
    if not present:
        return None
    # A label such as a room's name becomes a plain variable where only some points have it.
    common = set.intersection(*(set(piece.coords) for piece in present))
    present = [piece.reset_coords(list(set(piece.coords) - common - set(piece.dims))) for piece in present]
    joined = xr.concat(
        present,
        name,
        data_vars="all",
        coords="different",
        compat="equals",
        join="outer",
        combine_attrs="drop_conflicts",
    )
    return joined.drop_duplicates(name)


def _order_of_text(pieces: Sequence[xr.Dataset]) -> dict[str, list[str]]:
    """Text coordinates in the order of their first appearance, which joining would make alphabetical."""
    order: dict[str, dict[str, None]] = {}
    for piece in pieces:
        for name in piece.indexes:
            if piece[name].dtype.kind in "OUT":
                order.setdefault(str(name), {}).update(dict.fromkeys(piece[name].values.tolist()))
    return {name: list(values) for name, values in order.items()}


def _storable(dataset: xr.Dataset) -> xr.Dataset:
    """Gaps turn text and truth values into objects. Text gets "" there; truth values become 0, 1 and NaN."""
    for name, variable in dict(dataset.variables).items():
        if name in dataset.indexes:
            continue
        if variable.dtype.kind == "O" and any(isinstance(item, str) for item in variable.values.flat):
            dataset[name] = variable.copy(data=np.where(variable.isnull(), "", variable).astype(str))
        elif variable.dtype.kind in "Of":
            dataset[name] = (variable.dims, variable.values.astype(float), variable.attrs)
    return dataset


def _provenance(notebook: str, grid: Grid, datasets: Sequence[xr.Dataset]) -> dict[str, Any]:
    """What the points have in common; `sweep` holds the rest."""
    each = [json.loads(dataset.attrs["parameters"]) for dataset in datasets] or [{}]
    common = {key: value for key, value in each[0].items() if key not in grid and all(p[key] == value for p in each)}
    hashes: dict[str, dict[str, None]] = {}
    for dataset in datasets:
        for name, digest in json.loads(dataset.attrs["inputs"]).items():
            hashes.setdefault(name, {})[digest] = None
    return {
        "format_version": FORMAT_VERSION,
        "notebook": notebook,
        "profile": ", ".join(dict.fromkeys(dataset.attrs["profile"] for dataset in datasets)),
        "parameters": to_json(common),
        "inputs": to_json({name: " ".join(digests) for name, digests in hashes.items()}),
        "sweep": to_json({name: labels(name, values) for name, values in grid.items()}),
    }

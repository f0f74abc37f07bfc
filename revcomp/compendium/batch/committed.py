"""The parameters with which our notebooks are published, so that a run can tell what has been changed.

A notebook cannot be its own reference, since its parameters cell is there to be edited. A test keeps the two equal.
"""

from typing import Any

from ..setup import Setup
from . import named_files

# Only the defaults that differ from those of `Setup`.
DEFAULTS: dict[str, dict[str, Any]] = {
    "00_start_here": {
        "estimator": "psd_ls",
        "t60": 0.7,
        "distance_m": 1.5,
        "azimuth_deg": 45,
        "n_mics": 8,
        "rsnr_db": 20,
    },
    "01_stationary_diffuse": {"fixed_ddr_db": 10, "fixed_rsnr_db": 15, "doa_offset_deg": 0, "n_mics": 8},
    "02_doa_offset": {"ddr_db": [25, 0, -10], "rsnr_db": 15, "azimuth_deg": 45, "n_mics": 8},
    "03_measured_rirs": {"rsnr_db": 15},
    "04_wiener_filter": {"rsnr_db": 15},
    "05_bias_compensation": {"rsnr_db": 15},
    "06_ml_bench": {"n_mics": 10, "transition": 0.9997, "snr_db": 30, "room_size_m": [7, 5, 4]},
    "07_speed": {"t60": 0.7, "azimuth_deg": 45},
    "08_combined_estimator": {"rsnr_db": 15},
    "09_blind_shootout": {"rsnr_db": 20, "max_suppression_db": 40, "trials": 1},
    "10_your_own": {"rsnr_db": 15, "robustness": True, "tune_own": True},
    "13_streaming": {"rsnr_db": 20},
}

# Lowest and highest values, where a notebook can take less than `Setup` allows.
LIMITS: dict[str, dict[str, tuple[float, float]]] = {
    "06_ml_bench": {"n_mics": (2, 10)},
    "07_speed": {"duration_s": (0.5, 120), "trials": (1, 100)},
    "08_combined_estimator": {"duration_s": (1, 60)},
    "10_your_own": {"duration_s": (1, 600)},
    "09_blind_shootout": {"duration_s": (2, 60), "n_mics": (2, 8)},
    "13_streaming": {"duration_s": (2, 120), "n_mics": (2, 16)},
}


def changed(notebook: str, setup: Setup) -> dict[str, Any]:
    """The parameters, apart from the profile, whose values are not the committed ones."""
    defaults = {name: field.default for name, field in Setup.model_fields.items()} | DEFAULTS.get(notebook, {})
    given = named_files.portable(setup.given)
    return {name: value for name, value in given.items() if name != "profile" and value != defaults.get(name)}


def check_limits(notebook: str, setup: Setup) -> None:
    for name, (low, high) in LIMITS.get(notebook, {}).items():
        if isinstance(value := setup.used.get(name), int | float) and not low <= value <= high:
            raise ValueError(f"parameter {name} must be from {low:g} to {high:g}, got {value:g}")

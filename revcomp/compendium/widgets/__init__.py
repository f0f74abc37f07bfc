"""Live panels for Jupyter. Make one as a cell's last line to show it; notebook 11 has all four."""

from .bench import BenchPanel
from .browser import SweepBrowser
from .panel import show
from .room import RoomPanel
from .stationary import StationaryPanel

__all__ = ["BenchPanel", "RoomPanel", "StationaryPanel", "SweepBrowser", "show"]

"""Live panels for Jupyter: the stationary field, a room, ML-BENCH, and a browser for datasets.

Make one as a cell's last line to show it.
"""

from .bench import BenchPanel
from .browser import SweepBrowser
from .panel import show
from .room import RoomPanel
from .stationary import StationaryPanel

__all__ = ["BenchPanel", "RoomPanel", "StationaryPanel", "SweepBrowser", "show"]

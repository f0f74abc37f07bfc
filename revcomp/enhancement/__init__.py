"""Blind enhancement: everything that the filters need is estimated from the recording itself."""

from .enhancer import MAX_SUPPRESSION_DB, Enhancer, check_settings, enhance, later_stages
from .findings import Findings
from .offline.settings import Settings

__all__ = ["MAX_SUPPRESSION_DB", "Enhancer", "Findings", "Settings", "check_settings", "enhance", "later_stages"]

"""Test signals together with their hidden parts: the scenes of Braun et al. (2018), and random ones for training."""

from .paper import MAX_SPECTRUM_GB, NoiseKind, Scene, SpeechScene, StationaryScene, speech_scene, stationary_scene
from .training import RandomScene, random_scene

__all__ = [
    "MAX_SPECTRUM_GB",
    "NoiseKind",
    "RandomScene",
    "Scene",
    "SpeechScene",
    "StationaryScene",
    "random_scene",
    "speech_scene",
    "stationary_scene",
]

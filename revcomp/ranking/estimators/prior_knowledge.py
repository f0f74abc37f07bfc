"""Which parts of the model an estimator uses, found by changing each in turn."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...lab.methods import Method
from ...lab.scenes import Scene

# For each field of a Model, its letter in tables and its name.
KNOWLEDGE = {
    "steering": ("S", "steering vector"),
    "coherence": ("C", "coherence"),
    "noise": ("N", "noise PSD matrix"),
    "t60": ("T", "T60"),
    "drr_db": ("D", "DRR"),
}
EXCERPT_S = 1.0


def prior_knowledge(scene: Scene, method: Method) -> list[bool]:
    """For each field in KNOWLEDGE, whether another value changes the estimate of a short excerpt of the scene."""
    model, mics = scene.model, np.arange(scene.model.n_mics)
    known: Any = model  # a scene's model has a T60 and a DRR
    others = {
        "steering": model.steering * (1 + mics / len(mics)) * np.exp(1j * mics),
        "coherence": (model.coherence + np.eye(len(mics))) / 2,
        "noise": 4 * model.noise,
        "t60": 2 * known.t60,
        "drr_db": known.drr_db + 20,  # a small step could vanish in the limit on κ of Eq. (55)
    }
    frames = round(EXCERPT_S / scene.stft.hop_s)
    start = max((scene.spectrum.shape[2] - frames) // 2, 0)
    spectrum = scene.spectrum[..., start : start + frames]
    psd = method(spectrum, model)
    changed = (method(spectrum, replace(model, **{name: others[name]})) for name in KNOWLEDGE)
    return [not np.allclose(psd, other, rtol=1e-5, atol=1e-9 * psd.mean()) for other in changed]

"""Fit the constants of the combined estimator on the tuning rooms, and print them beside its defaults.

The optimum is flat, so the defaults are round values near it; the last row shows what that costs. It takes about a
minute and needs no download.
"""

from dataclasses import replace

import numpy as np
import scipy.optimize

from revcomp import estimate
from revcomp.algorithms.estimators import INFO
from revcomp.compendium.study import QUICK_SPEAKERS
from revcomp.lab.corpus import embedded_speech
from revcomp.lab.experiments.tuning import tuning_room
from revcomp.lab.scenes import speech_scene

DOUBTS = ["steering_doubt", "gain_doubt", "noise_doubt"]
NAMES = ["leak", "reflections", "unseen", "inertia", "stretch", *DOUBTS]
# Each room is used three times: as it is, with a wrong T60, DRR and noise PSD, and with other microphones and noise.
VARIATIONS = [  # factor on T60, DRR error (dB), noise PSD error (dB); every how-manieth microphone, RSNR (dB), noise
    (0.8, 4, -3, 2, 25, "diffuse"),
    (0.8, -4, 3, 4, 15, "pink"),
    (1.25, -4, -3, 4, 25, "pink"),
    (1.25, 4, 3, 1, 5, "diffuse"),
    (0.8, 4, 3, 1, 30, "pink"),
    (1.25, -4, -3, 2, 10, "pink"),
]


def tuning_cases():
    """Pairs of a scene and the model that the estimator is given, with speakers that no notebook reports on."""
    speakers, rng = embedded_speech()[QUICK_SPEAKERS:], np.random.default_rng(0)
    for index, (factor, error_db, noise_db, stride, rsnr_db, noise) in enumerate(VARIATIONS):
        room, first, second = tuning_room(index), *(speakers[(index + i) % len(speakers)].signal for i in (0, 1))
        scene = speech_scene(room, first, rng=rng)
        other = speech_scene(room.select(range(0, 8, stride)), second, rsnr_db=rsnr_db, noise=noise, rng=rng)
        yield scene, scene.model
        wrong = replace(scene.model, t60=factor * room.t60, drr_db=scene.model.drr_db + error_db)
        yield scene, replace(wrong, noise=wrong.noise * 10 ** (noise_db / 10))
        yield other, other.model


def errors(logarithms, cases):
    """Log errors in dB with both sides raised to the floor, so that an estimate of what is not there counts too."""
    options, parts = dict(zip(NAMES, np.exp(logarithms), strict=True)), []
    for scene, model in cases:
        psd = estimate("combined", scene.spectrum, model, **options)
        ratio = np.maximum(psd, scene.floor) / np.maximum(scene.oracle, scene.floor)
        ratio, kept = ratio[1:-1:4], (scene.oracle > scene.floor)[1:-1:4]  # neighbouring bins say much the same
        parts.append(10 * np.log10(ratio).ravel() / np.sqrt(kept.sum() * len(cases)))
    return np.concatenate(parts)


def main():
    cases = list(tuning_cases())
    start = np.log([INFO["combined"].options[name] for name in NAMES])
    bounds = start - 3, np.where(np.array(NAMES) == "inertia", 0, start + 2)
    fit = scipy.optimize.least_squares(errors, start, bounds=bounds, args=(cases,), ftol=1e-3, max_nfev=8)
    print(f"{'':16}{'default':>8}{'fitted':>8}")
    for name, default, fitted in zip(NAMES, np.exp(start), np.exp(fit.x), strict=True):
        print(f"{name:16}{default:8.3g}{fitted:8.3g}")
    print(f"{'error (dB)':16}{np.linalg.norm(errors(start, cases)):8.3f}{np.linalg.norm(fit.fun):8.3f}")


if __name__ == "__main__":
    main()

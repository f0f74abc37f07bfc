"""Tune the constants of the cepstral speech PSD for wide-band PESQ, and print them beside the defaults.

The rooms are simulated, and no notebook reports on them, on these speakers or on these noises. The decision-directed
filter is tuned in the same way, as a control. Both are then scored on scenes that the search has not seen. It takes
about two minutes, needs the extra `pesq`, and downloads the collections `training` and `noise`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.fft

from revcomp import estimate, istft
from revcomp.algorithms._fast.cepstral import cepstral
from revcomp.algorithms._fast.wiener import beamform, decision_directed
from revcomp.algorithms.arrays import Complex, Real
from revcomp.algorithms.cepstral_constants import Constants
from revcomp.algorithms.transform import BRAUN_STFT
from revcomp.algorithms.wiener import GAIN_FLOOR, LOADING, PRIOR_WEIGHT
from revcomp.lab import corpus, measures
from revcomp.lab.audio import read_audio
from revcomp.lab.experiments.limits import bass_db
from revcomp.lab.experiments.tuning import TUNING_ROOMS, tuning_room
from revcomp.lab.noise import impose_coherence
from revcomp.lab.responses import Room
from revcomp.lab.scenes import speech_scene

RATE = BRAUN_STFT.rate
SAMPLES = 3 * RATE
LINE = np.outer(0.04 * np.arange(6), [1, 0, 0])  # metres
ESTIMATORS = ["combined", "psd_ls", "combined", "blocking_ml_root", "combined", "cdr", "combined", "lrsv"]
TUNING_SCENES, CHECKING_SCENES = 60, 24
BATCH = 12  # scenes in each step of the search
LEARNING_RATE = 16.0
BASS_PRICE = 0.1  # PESQ for each dB; it rises while the filter has less bass than the paper's

# For each constant: its start, the size of a trial step, and its limits.
CEPSTRAL = {
    "oversubtraction": (1.9, 0.3, 0, 4),
    "floor_db": (-8, 1.5, -30, 0),
    "envelope_weight": (0.2, 0.06, 0, 0.99),
    "detail_weight": (0.7, 0.08, 0, 0.99),
    "fine_weight": (0.97, 0.012, 0, 0.99),
    "pitch_weight": (0.15, 0.08, 0, 0.99),
    "release_weight": (0.9, 0.04, 0, 0.99),
    "pitch_band_hz": (2000, 250, 500, 4000),
    "voiced_peak": (0.45, 0.1, 0.05, 2),
    "pitch_width_ms": (0.3, 0.06, 0.05, 1),
    "pitch_emphasis": (1, 0.2, 0, 2),
    "exponent": (0.76, 0.05, 0.3, 1.5),
    "frame_exponent": (0.35, 0.06, 0, 1),
    "low_bias_db": (-4.6, 0.6, -15, 5),
    "middle_bias_db": (-5.5, 0.6, -15, 5),
    "high_bias_db": (-5.5, 0.7, -15, 5),
    "gain_floor_db": (-24, 1.5, -30, -10),
}
DECISION_DIRECTED = {
    "prior_weight": (0.8, 0.03, 0, 0.99),
    "interference_db": (2, 0.5, -6, 10),  # by which φd and Φv are raised
    "gain_floor_db": (-24, 1.5, -30, -10),
}


class Case(NamedTuple):
    """A scene behind the beamformer, so that a trial costs only the post-filter and the metrics."""

    beam: Complex  # (freq, frame)
    residual: Real  # (freq, frame) interference PSD
    desired: Real  # (sample,)


PostFilter = Callable[..., Real]  # from a case and constants to the gain (freq, frame)


def tuning_rooms() -> list[Room]:
    """Each room with the paper's circle, and with a line whose model is measured from the response."""
    indices = range(len(TUNING_ROOMS))
    lines = [replace(tuning_room(index, LINE).as_recorded(), free_field=False) for index in indices]
    return [tuning_room(index) for index in indices] + lines


def random_noise(sound: Real, room: Room, rng: np.random.Generator) -> Real:
    """(mic, sample) noise with the long-term spectrum of a sound over a white floor, diffuse or uncorrelated."""
    shape = np.convolve(np.abs(scipy.fft.rfft(sound, 2 * SAMPLES)[::2]) ** 2, np.hanning(301), "same")
    white = scipy.fft.rfft(rng.standard_normal((len(room.response), SAMPLES)))
    noise = scipy.fft.irfft(white * np.sqrt(shape / shape.mean() + 0.1))
    return impose_coherence(noise, room.coherence(BRAUN_STFT)) if rng.random() < 0.4 else noise


def cleanest_speech(count: int, rng: np.random.Generator) -> Real:
    """(speaker, sample) the excerpts with the quietest pauses. Hiss in the reference would reward leaving noise in."""
    speech = np.array([np.resize(read_audio(path, RATE)[0][0], SAMPLES) for path in corpus.fetch("training")])
    power = speech.reshape(len(speech), -1, RATE // 50).var(axis=2)
    return rng.permutation(speech[np.argsort(np.quantile(power, 0.1, axis=1) / power.mean(axis=1))[:count]])


def make_cases(count: int, rng: np.random.Generator) -> Iterator[Case]:
    """Each has another speaker, and microphone gains that are slightly wrong. Some use half of the microphones."""
    rooms, sounds = tuning_rooms(), corpus.fetch("noise", "*_[1-4]-*")
    for index, speech in enumerate(cleanest_speech(count, rng)):
        room = rooms[index % len(rooms)]
        if rng.random() < 0.25:
            room = room.select(range(0, len(room.response), 2))
        room = room.with_gains(10 ** (rng.normal(0, 0.5, (len(room.response), 1)) / 20))
        noise = random_noise(read_audio(sounds[index % len(sounds)], RATE)[0][0], room, rng)
        scene = speech_scene(room, speech, rsnr_db=rng.uniform(10, 30), noise=noise, rng=rng)
        psd = estimate(ESTIMATORS[(index + index // len(rooms)) % len(ESTIMATORS)], scene.spectrum, scene.model)
        outputs, residual, _ = beamform([scene.spectrum], psd, scene.model, LOADING, keep_weights=False)
        yield Case(outputs[0], residual, scene.direct[0].copy())


def cepstral_gain(case: Case, **values: float) -> Real:
    constants = Constants(**values)
    return cepstral(case.beam, case.residual.copy(), {}, BRAUN_STFT, 10 ** (constants.gain_floor_db / 20), constants)


def decision_directed_gain(
    case: Case, prior_weight: float = PRIOR_WEIGHT, interference_db: float = 0, gain_floor_db: float | None = None
) -> Real:
    floor = GAIN_FLOOR if gain_floor_db is None else 10 ** (gain_floor_db / 20)
    return decision_directed(case.beam, case.residual * 10 ** (interference_db / 10), {}, prior_weight, floor)


def scores(case: Case, gain: Real, *metrics: Callable[[Real, Real, int], float]) -> Real:
    output = istft(gain * case.beam, length=SAMPLES)
    return np.array([metric(case.desired, output, RATE) for metric in metrics])


def search(
    post_filter: PostFilter, space: Mapping[str, tuple], cases: list[Case], steps: int, rng: np.random.Generator
) -> dict[str, float]:
    """Simultaneous perturbation (Spall, 1992): each scene scores one random step in all constants, and its opposite.

    The result is the mean over the second half of the steps.
    """
    values, size, low, high = np.array(list(space.values()), float).T
    papers_bass = [scores(case, decision_directed_gain(case), bass_db)[0] for case in cases]
    path, bass_change = [], 0.0
    for step in range(steps):
        slope, price = np.zeros(len(values)), max(BASS_PRICE * (1 - 5 * bass_change), 0)
        for index in rng.choice(len(cases), BATCH, replace=False):
            case, signs = cases[index], rng.choice([-1, 1], len(values))
            trials = (np.clip(values + side * signs * size, low, high) for side in (1, -1))
            gains = (post_filter(case, **dict(zip(space, trial, strict=True))) for trial in trials)
            up, down = (scores(case, gain, measures.pesq, bass_db) for gain in gains)
            slope += signs * np.clip((up - down) @ [1, price], -0.12, 0.12) / BATCH  # PESQ's alignment makes outliers
            bass_change += 0.02 * ((up[1] + down[1]) / 2 - papers_bass[index] - bass_change)
        values = np.clip(values + LEARNING_RATE * (1 - 0.6 * step / steps) * size * slope, low, high)
        path.append(values)
    return {name: float(f"{value:.3g}") for name, value in zip(space, np.mean(path[steps // 2 :], axis=0), strict=True)}


def main() -> None:
    rng = np.random.default_rng(0)
    cases = list(make_cases(TUNING_SCENES + CHECKING_SCENES, rng))
    found = search(cepstral_gain, CEPSTRAL, cases[:TUNING_SCENES], 70, rng)
    print(pd.DataFrame({"default": Constants()._asdict(), "found": found}), flush=True)
    control = search(decision_directed_gain, DECISION_DIRECTED, cases[:TUNING_SCENES], 14, rng)
    print("decision-directed:", control, flush=True)

    filters: dict[str, tuple[PostFilter, dict[str, float]]] = {
        "paper's filter": (decision_directed_gain, {}),
        "decision-directed, as found": (decision_directed_gain, control),
        "cepstral, as found": (cepstral_gain, found),
    }
    metrics, rows = {"PESQ": measures.pesq, "STOI": measures.stoi, "bass (dB)": bass_db}, {}
    for name, (post_filter, values) in filters.items():
        table = [scores(case, post_filter(case, **values), *metrics.values()) for case in cases[TUNING_SCENES:]]
        rows[name] = np.mean(table, axis=0)
    print(pd.DataFrame(rows, index=list(metrics)).T.round(3))


if __name__ == "__main__":
    main()

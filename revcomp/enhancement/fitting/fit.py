"""`fit_model`."""

from dataclasses import replace

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real
from ...algorithms.field import diffuse_coherence, plane_wave, require_matrices
from ...algorithms.model import Model
from ...algorithms.notation import diag
from ...algorithms.transform import Stft, require_stft
from ..enhancer import check_size, positions_of
from ..methods import blind_models
from ..offline.observation import Observation
from ..offline.settings import DEFAULTS
from ..offset import remove_offset
from .conversion import converted, through_window
from .direction import FittedModel, delays_of, direction
from .excerpts import as_channels, excerpt
from .microphones import Microphones

MAX_APERTURE_M = 4.0  # twice the longest delay that is searched; larger positions are most likely in another unit
CLEARLY_M = 0.002  # a difference in the misfit of a plane wave that is more than the error of the delays


def fit_model(
    signal: ArrayLike, rate: float, positions: ArrayLike | None = None, *, stft: Stft | None = None
) -> FittedModel:
    """Estimate the steering vector, coherence, noise, T60 and DRR from a recording of speech.

    Braun et al. (2018) take these as known. The methods are ours, and are those that `enhance` uses.

    Parameters
    ----------
    signal : (mic, sample) or (sample,)
        1 to 32 microphones and at least 0.25 s, at any level. A good fit needs a few seconds of speech with a pause.
        Of a recording longer than 30 s, up to six pieces of 5 s that hold speech are analysed.
    rate : float
        The sampling rate, 8000 to 192000 Hz.
    positions : (mic, 3), optional
        In metres. Without them the model has no direction, and the microphones' spacings are estimated too.
    stft : Stft, optional
        The transform for which the model is made; by default the paper's, `Stft.from_seconds(rate)`.

    Returns
    -------
    model : Model
        For the spectrum `revcomp.stft(signal, model.stft)`, in whose units the noise is. It has three more attributes:

        azimuth_deg, elevation_deg : float or None
            The direction of `steering`, as `plane_wave` takes it. They follow a `steering` that is replaced.
            None without `positions`, with one working microphone, and for digital silence.
        positions : (mic, 3) or None
            Where each channel was recorded. A duplicated channel has the position of its original.

    Raises
    ------
    ValueError
        If the signal is too short, not finite or in another layout, or if the other arguments do not fit it.

    See Also
    --------
    OnlineMwf, estimate, mwf : They take the model.
    enhance : Blind dereverberation in one call.

    Notes
    -----
    A model holds one talker in one position, and stationary noise. Of several positions, the one with the most speech
    is taken. The steering vector is relative to the first microphone that works. A dead, duplicated or inverted
    channel is ordinary input, and the model has an entry for every channel. Delays between the microphones are found
    up to 6 ms, which is 2 m.

    A planar array cannot tell its two sides apart: a horizontal one reports an elevation of 0° or more, which is
    imprecise under about 20°. A line array measures only the angle to its axis. A horizontal one reports the elevation
    0°, and the azimuth on the side of +y, or of +x if it lies along y. None of this affects the filter.

    References
    ----------
    Braun et al. (2018), Eqs. (1) to (4), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab import corpus, rooms, scenes
    >>> positions = revcomp.circular_array(4)
    >>> room = rooms.simulated_room(t60=0.3, distance=1.5, positions=positions, azimuth_deg=120)
    >>> signal = scenes.speech_scene(room, corpus.embedded_speech()[0].signal, rng=np.random.default_rng(0)).signal
    >>> model = revcomp.fit_model(signal, 16000, positions)
    >>> round(model.azimuth_deg, -1)
    120.0
    >>> spectrum = revcomp.stft(signal, model.stft)
    >>> output = revcomp.mwf(spectrum, revcomp.estimate("psd_ls", spectrum, model), model)
    >>> revcomp.istft(output, model.stft, length=signal.shape[1]).shape == signal[0].shape
    True
    """
    channels = as_channels(signal)
    check_size(len(channels), channels.shape[1], rate)
    config = _transform(stft, round(rate), len(channels))
    points = None if positions is None else _array(len(channels), positions)
    recorded = excerpt(channels, config.rate)
    centred = remove_offset(recorded, config.rate, DEFAULTS)
    if not centred.any():
        return _of_silence(len(channels), points, config)
    mics = Microphones.of(centred, config.rate)
    working = mics.signal(centred, config.rate)
    if points is not None and np.count_nonzero(mics.wiring) > len(mics.used):
        points = _with_copies_placed(points, mics, _main_talker(working, None, config))
    model = _main_talker(working, None if points is None else points[mics.used], config)
    return _for_all_channels(model, mics, points, _other_noise(recorded, centred, mics, config))


def _transform(config: Stft | None, rate: int, mics: int) -> Stft:
    config = Stft.from_seconds(rate) if config is None else config
    require_stft("stft", config)
    if config.rate != rate:
        raise ValueError(f"stft is for {config.rate} Hz, but the signal's rate is {rate} Hz")
    require_matrices("a model", mics, len(config.freqs))
    return config


def _array(mics: int, positions: ArrayLike) -> Real:
    points = positions_of(mics, positions)
    if (aperture := np.ptp(points, axis=0).max()) > MAX_APERTURE_M:
        raise ValueError(f"positions must be in metres and span at most {MAX_APERTURE_M:g} m, but span {aperture:g}")
    return points


def _of_silence(mics: int, positions: Real | None, config: Stft) -> FittedModel:
    """No noise, no direction, and a usual room."""
    identity = np.tile(np.eye(mics), (len(config.freqs), 1, 1))
    coherence = identity if positions is None else diffuse_coherence(positions, config.freqs)
    return FittedModel(diag(identity), coherence, 0 * identity, t60=DEFAULTS.usual_t60_s, drr_db=0.0, stft=config)


def _main_talker(signal: Real, positions: Real | None, config: Stft) -> FittedModel:
    """The model of working microphones (mic, sample) for the talker's position with the most onsets of speech."""
    observation = Observation(signal, config.rate, DEFAULTS, positions)
    models, active = blind_models(observation)
    model = converted(models[np.bincount(active, observation.onsets.sum(axis=0)).argmax()], config)
    return FittedModel(**vars(model) | {"noise": observation.peak**2 * model.noise}, positions=positions)


def _with_copies_placed(positions: Real, mics: Microphones, model: Model) -> Real:
    """(mic, 3) positions in which equal channels share one: the first, unless the delays clearly favour another."""
    delays, placed = delays_of(model.steering, model.stft.freqs), positions.copy()
    for first, wires in zip(mics.used, mics.wiring.T, strict=True):
        group, misfits = np.flatnonzero(wires), []
        for mic in group:
            placed[group] = positions[mic]
            misfits.append(direction(placed[mics.used], delays)[1] + (mic != first) * CLEARLY_M)
        placed[group] = positions[group[np.argmin(misfits)]]
    return placed


def _other_noise(recorded: Real, centred: Real, mics: Microphones, config: Stft) -> Real:
    """(freq, mic, mic) noise that the analysis has not seen: the DC offsets, and the channels that hold only noise."""
    offsets = recorded.mean(axis=1) - centred.mean(axis=1)
    leakage = np.abs(scipy.fft.rfft(config.analysis_window, config.fft_size)) ** 2
    noise = np.multiply.outer(leakage, np.outer(offsets, offsets))
    for mic in np.flatnonzero(mics.noise_only):
        alone = Observation(centred[[mic]], config.rate, DEFAULTS)
        noise[:, mic, mic] += alone.peak**2 * through_window(alone.power.mean(axis=1), alone.config, config).real
    return noise


def _for_all_channels(model: FittedModel, mics: Microphones, positions: Real | None, other_noise: Real) -> FittedModel:
    """The model of the used channels, extended. A dead channel is described as an average one that is uncorrelated."""
    wiring, dead = mics.wiring, np.diag(mics.dead)
    steering = model.steering @ wiring.T + mics.dead
    azimuth_deg, elevation_deg = model.azimuth_deg, model.elevation_deg
    if positions is None or azimuth_deg is None or elevation_deg is None:
        positions = None
    else:
        wave = plane_wave(positions, model.stft.freqs, azimuth_deg, elevation_deg)
        steering = np.where(mics.dead, wave / wave[:, mics.used[:1]], steering)
    coherence, noise = (
        wiring @ matrices @ wiring.T + np.multiply.outer(diag(matrices).mean(axis=1), dead)
        for matrices in (model.coherence, model.noise)
    )
    return replace(model, steering=steering, coherence=coherence, noise=noise + other_noise, positions=positions)

"""The measures, one frame and one filter at a time, as their definitions state them."""

from math import ceil, floor

import numpy as np
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.signal import freqz, hilbert, lfilter


def error_statistics(estimate, oracle):
    """Braun et al., Eqs. (65) and (66)."""
    errors = [10 * np.log10(a / b) for a, b in zip(estimate.ravel(), oracle.ravel(), strict=True)]
    mean = np.mean(errors)
    lower = np.mean([(e - mean) ** 2 for e in errors if e <= mean])
    upper = np.mean([(e - mean) ** 2 for e in errors if e > mean])
    return mean, np.sqrt(lower), np.sqrt(upper)


def active_segments(direct, rate, range_db):
    size = round(0.02 * rate)
    segments = [slice(t, t + size) for t in range(0, len(direct) - size + 1, size)]
    loudest = max(np.sum(direct[s] ** 2) for s in segments)
    return [s for s in segments if np.sum(direct[s] ** 2) > loudest / 10 ** (range_db / 10)]


def interference_reduction(before, after, direct, rate, range_db):
    """Eq. (67)."""
    segments = active_segments(direct, rate, range_db)
    return np.mean([10 * np.log10(np.sum(before[s] ** 2) / np.sum(after[s] ** 2)) for s in segments])


def speech_distortion(direct, filtered, rate, range_db):
    """Eq. (68)."""
    segments = active_segments(direct, rate, range_db)
    return np.mean([np.sum((filtered[s] - direct[s]) ** 2) / np.sum(direct[s] ** 2) for s in segments])


def windowed_frames(x, size, hop):
    window = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(size) + 1) / (size + 1))
    return [x[t : t + size] * window for t in range(0, len(x) - size + 1, hop)]


def reverb_frames(x, rate):
    return windowed_frames(x, floor(0.025 * rate), floor(0.01 * rate))


def magnitudes(x, rate):
    return np.array([abs(np.fft.fft(f, 2 ** ceil(np.log2(len(f))))) for f in reverb_frames(x, rate)])


def lpc(frame, order):
    rho = np.array([frame[: len(frame) - k] @ frame[k:] for k in range(order + 1)])
    return np.r_[1, -solve_toeplitz(rho[:-1], rho[1:])], toeplitz(rho)


def cd(x, y, rate):
    def cepstra(signal):
        magnitude = magnitudes(signal, rate)
        c = np.fft.ifft(np.log(np.maximum(magnitude, 1e-5 * magnitude.max()))).real[:, :25]
        return c - c.mean(axis=0)

    deltas = cepstra(x) - cepstra(y)
    return np.mean([min(10, 10 / np.log(10) * np.sqrt(d[0] ** 2 + 2 * np.sum(d[1:] ** 2))) for d in deltas])


def llr(x, y, rate):
    ratios = []
    for frame_x, frame_y in zip(reverb_frames(x, rate), reverb_frames(y, rate), strict=True):
        (a_x, r_x), (a_y, _) = lpc(frame_x, 12), lpc(frame_y, 12)
        ratios.append(np.log((a_y @ r_x @ a_y) / (a_x @ r_x @ a_x)))
    return np.mean(np.clip(sorted(ratios)[: ceil(0.95 * len(ratios))], 0, 2))


def fwsegsnr(x, y, rate):
    spectra_x, spectra_y = (magnitudes(s / np.sqrt(np.sum(s**2)), rate) for s in (x, y))
    f = np.arange(spectra_x.shape[1]) * rate / spectra_x.shape[1]
    p = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + rate / 2 / 700), 25) / 2595) - 1)
    rising_and_falling = [((f - p[b]) / (p[b + 1] - p[b]), (p[b + 2] - f) / (p[b + 2] - p[b + 1])) for b in range(23)]
    triangles = np.maximum(np.min(rising_and_falling, axis=1), 0)
    values = []
    for spectrum_x, spectrum_y in zip(spectra_x, spectra_y, strict=True):
        band_x, band_y = triangles @ spectrum_x, triangles @ spectrum_y
        snr = 10 * np.log10(band_x**2 / (band_x - band_y) ** 2)
        values.append(np.clip(np.sum(band_x**0.2 * snr) / np.sum(band_x**0.2), -10, 35))
    return np.mean(values)


def cd_lpc(x, y, rate):
    size, order = floor(0.03 * rate + 0.5), 16 if rate >= 10000 else 10

    def cepstrum(frame):
        a, c = lpc(frame, order)[0], np.zeros(order + 1)
        for k in range(1, order + 1):
            c[k] = -a[k] - sum(i * c[i] * a[k - i] for i in range(1, k)) / k
        return c

    c_x, c_y = (np.array([cepstrum(f) for f in windowed_frames(s + 2.0**-52, size, size // 4)[:-1]]) for s in (x, y))
    distances = sorted(min(10, 10 * np.sqrt(2) / np.log(10) * np.linalg.norm(d)) for d in c_x - c_y)
    return np.mean(distances[: floor(0.95 * len(distances) + 0.5)])


def without_pauses(y, rate):
    active = np.flatnonzero(y**2 > 1e-5 * np.max(y**2))
    gaps = [(a, b) for a, b in zip(active, active[1:], strict=False) if b - a > 0.05 * rate]
    kept = np.arange(active[0], active[-1] + 1)
    if len(gaps) == 1:
        return y[np.sort(np.r_[kept, gaps[0][0]])]
    for a, b in gaps:
        kept = kept[(kept <= a) | (kept >= b)]
    return y[kept]


def gammatone_envelopes(y, rate):
    """Each channel's bandwidth and envelope, from the lowest channel up."""
    q = 9.26449 * 24.7
    for i in range(23, 0, -1):
        centre = (rate / 2 + q) * ((125 + q) / (rate / 2 + q)) ** (i / 23) - q
        erb = centre / 9.26449 + 24.7
        omega, rho = 2 * np.pi * centre / rate, np.exp(-2 * np.pi * 1.019 * erb / rate)
        channel = y
        for k in np.outer([1, -1], np.sqrt([3 + 2 * np.sqrt(2), 3 - 2 * np.sqrt(2)])).ravel():
            b, a = [1, -rho * (np.cos(omega) + k * np.sin(omega))], [1, -2 * rho * np.cos(omega), rho**2]
            channel = lfilter(b, a, channel) / abs(freqz(b, a, [omega])[1][0])
        yield erb, abs(hilbert(channel))


def srmr(y, rate, normalised=False):
    y = without_pauses(y, rate)
    size, hop = ceil(0.256 * rate), ceil(0.064 * rate)
    count = ceil(len(y) / hop)
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(size) / (size - 1))
    m = 4 * ((30 if normalised else 128) / 4) ** (np.arange(8) / 7)
    v = np.tan(np.pi * m / rate)
    u = v / 2
    erbs, envelopes = zip(*gammatone_envelopes(y, rate), strict=True)
    energy = np.zeros((23, 8, count))
    for i, k in np.ndindex(23, 8):
        a = [1 + u[k] + v[k] ** 2, 2 * (v[k] ** 2 - 1), 1 - u[k] + v[k] ** 2]
        output = np.pad(lfilter([u[k], 0, -u[k]], a, envelopes[i]), (size - hop, hop))
        energy[i, k] = [np.sum((output[n * hop : n * hop + size] * window) ** 2) for n in range(count)]
    if normalised:
        peak = energy.mean(axis=0).max()
        energy = np.clip(energy, 0.001 * peak, peak)
    mean = energy.mean(axis=2)
    bandwidth = next(erbs[i] for i in range(23) if mean[: i + 1].sum() > 0.9 * mean.sum())
    last = max(k for k in range(5, 9) if m[k - 1] - u[k - 1] * rate / (2 * np.pi) <= bandwidth)
    return mean[:, :4].sum() / mean[:, 4:last].sum()


def srmr_norm(y, rate):
    return srmr(y, rate, normalised=True)

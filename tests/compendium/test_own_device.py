"""Notebook 10 as a hearing-aid engineer would run it."""

import numpy as np
import scipy.signal
import soundfile
import xarray as xr

from revcomp.cli import main
from revcomp.lab import corpus, rooms

PAIRS = np.array([[0.006, 0.08, 0], [-0.006, 0.08, 0], [0.006, -0.08, 0], [-0.006, -0.08, 0]])
ESTIMATOR = """
import numpy as np

def my_psd(spectrum, model, delay=2):
    return 0.3 * np.pad(np.mean(np.abs(spectrum) ** 2, axis=0), ((0, 0), (delay, 0)))[:, :-delay]
"""


def shadowed_response(azimuth_deg):
    """Two pairs 12 mm long. The head dulls the direct sound at the far pair by up to 14 dB."""
    room = rooms.simulated_room(0.4, 1.2, PAIRS, azimuth_deg=azimuth_deg).as_recorded()
    response = room.response.copy()
    response[2:] += scipy.signal.lfilter([0.33], [1, -0.67], room.direct[2:]) - room.direct[2:]
    return scipy.signal.resample_poly(np.pad(response, ((0, 0), (700, 0))), 3, 1, axis=1)


def test_a_shadowed_array_with_close_pairs_at_8_ms(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in ("rirs", "talkers"):
        (tmp_path / folder).mkdir()
    soundfile.write("rirs/left $1_a.wav", shadowed_response(80).T, 48000, "FLOAT")
    for one in corpus.embedded_speech()[:2]:
        soundfile.write(f"talkers/{one.speaker}.flac", one.signal[:40000], one.rate)
    soundfile.write("fan.wav", np.random.default_rng(0).uniform(-0.1, 0.1, (20000, 4)), 16000)
    (tmp_path / "mine.py").write_text(ESTIMATOR)
    settings = {"responses": "rirs", "speech": "talkers", "noise_file": "fan.wav", "reference": "1", "window_ms": "8"}
    settings |= {"rsnr_db": "25", "estimators": "blocking_ml_root,psd_ls,lrsv,combined"}
    options = [word for name, value in settings.items() for word in ("-p", name, value)]

    assert (
        main(["reproduce", "10", "--out", "out", "--jobs", "1", "--estimator", "mine.py:my_psd,delay=4", *options]) == 0
    )

    results = xr.load_dataset("out/data/10_your_own.nc")
    assert results.latency_ms == 8
    assert 0.3 < results.measured_t60_s.item() < 0.5
    far_pair = results.steering_db.sel(mic=[2, 3])
    assert (far_pair.sel(freq_hz=6000) < far_pair.sel(freq_hz=250) - 9).all()
    assert (results.delta_stoi > 0).all()
    assert (results.ir_db > 3).all()
    assert (results.rms_db.sel(estimator="combined") < 5).all() and (results.rms_db < 8).all()
    assert results.causal.sel(estimator="my_psd(delay=4)") == 1
    assert "my_psd" in capsys.readouterr().out
    assert r"my\_psd" in (tmp_path / "out/tables/comparison.tex").read_text("utf-8")
    assert (results.tuned_delta_stoi > results.control_delta_stoi.sel(control="no estimator")).all()
    assert (results.control_rms_db.sel(control="oracle") == 0).all()
    assert "my_psd(delay=4)" in (tmp_path / "out/tables/sentences.csv").read_text("utf-8")
    assert (tmp_path / "out/figures/column_error.pdf").exists()

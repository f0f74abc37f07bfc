from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from revcomp import ESTIMATORS, estimate, istft, mwf, mwf_components
from revcomp.lab import corpus, measures, rooms, scenes
from tests.algorithms.fields import field


def mwf_weights(y, phi_d, a, gamma, phi_v, loading=0.01, prior_weight=0.9, gain_floor=0.1):
    """Eq. (7), which does not split the filter, with the decision-directed φx."""
    w, x = np.empty_like(y), 0.0
    for n in range(len(y)):
        interference = (phi_d[n] * gamma + phi_v) * (1 + loading * np.eye(len(a)))
        whitened = np.linalg.solve(interference, a)
        residual = 1 / np.vdot(a, whitened).real
        phi_x = prior_weight * abs(x) ** 2 + (1 - prior_weight) * max(
            abs(np.vdot(whitened, y[n]) * residual) ** 2 - residual, 0
        )
        phi_x = max(phi_x, residual * gain_floor / (1 - gain_floor))
        w[n] = np.linalg.solve(phi_x * np.outer(a, a.conj()) + interference, a) * phi_x
        x = np.vdot(w[n], y[n])
    return w


@pytest.mark.parametrize("backend", ["numba", "numpy"])
@pytest.mark.parametrize("options", [{}, {"loading": 0.0, "prior_weight": 0.5, "gain_floor": 0.0}])
@pytest.mark.parametrize("setting", [{"mics": 1}, {"mics": 8}, {"general": True}], ids=str)
def test_output_and_components_equal_the_unsplit_filter(setting, options, backend):
    spectrum, model, direct = field(**setting)
    psd = estimate("lrsv", spectrum, model)
    components = [direct, spectrum - direct, spectrum.conj(), 0 * direct]
    output, filtered = mwf_components(spectrum, psd, model, components, backend=backend, **options)
    assert_array_equal(output, mwf(spectrum, psd, model, backend=backend, **options))
    for k in (1, 4, 32):
        w = mwf_weights(spectrum[:, k].T, psd[k], model.steering[k], model.coherence[k], model.noise[k], **options)
        for signal, result in zip([spectrum, *components], [output, *filtered], strict=True):
            assert_allclose(result[k], (w.conj() * signal[:, k].T).sum(axis=1), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("phi_v", [0.0, 0.1])
@pytest.mark.parametrize("phi_d", [0.0, 1.0])
def test_the_beamformer_is_distortionless_even_without_a_microphone(phi_d, phi_v):
    spectrum, model, direct = field(phi_v=phi_v)
    spectrum[0] = 0
    _, (passed,) = mwf_components(spectrum, np.full((33, 53), phi_d), model, [direct], gain_floor=1)
    assert_allclose(passed, direct[0], rtol=1e-9)


@pytest.mark.parametrize("phi_v", [0.0, 0.1])
def test_both_backends_agree_on_silence_no_noise_and_no_steering(phi_v):
    spectrum, model, _ = field(phi_v=phi_v)
    spectrum[:, :, :9] = spectrum[:, :, 30:35] = 0
    model = replace(model, steering=model.steering * (np.arange(33) != 5)[:, None])
    psd = estimate("psd_ls", spectrum, model)
    assert_allclose(mwf(spectrum, psd, model, backend="numpy"), mwf(spectrum, psd, model), rtol=1e-6, atol=1e-9)


def test_the_post_filter_keeps_its_memory_at_another_hop():
    spectrum, model, _ = field()
    psd, halved = np.ones((33, 53)), replace(model, stft=replace(model.stft, hop=16))
    assert_allclose(mwf(spectrum, psd, halved), mwf(spectrum, psd, model, prior_weight=0.9**0.5))


def test_is_causal_and_independent_of_level():
    spectrum, model, _ = field()
    psd = np.ones((33, 53))
    output = mwf(spectrum, psd, model)
    assert_array_equal(mwf(spectrum[:, :, :21], psd[:, :21], model), output[:, :21])
    for gain in (1e-4, 3e4):
        assert_allclose(mwf(gain * spectrum, gain**2 * psd, replace(model, noise=gain**2 * model.noise)), gain * output)
    assert not mwf(0 * spectrum, 0 * psd, replace(model, noise=0 * model.noise)).any()


def test_wrong_input():
    spectrum, model, _ = field()
    psd = np.ones((33, 53))
    for wrong, message in [(psd.T, "shape"), (-psd, "negative"), (psd * np.inf, "infinity"), (psd + 0j, "real")]:
        with pytest.raises(ValueError, match=f"psd .*{message}"):
            mwf(spectrum, wrong, model)
    with pytest.raises(ValueError, match="gain_floor must lie between 0 and 1"):
        mwf(spectrum, psd, model, gain_floor=-20)
    with pytest.raises(ValueError, match="component 1 has 9 frames"):
        mwf_components(spectrum, psd, model, [spectrum, spectrum[:, :, :9]])


@pytest.mark.skipif(not measures.pesq_available(), reason="needs the pesq extra")
@pytest.mark.parametrize("condition", [0, 11])
def test_every_estimator_raises_pesq_in_a_measured_room(data_dir, condition):
    speech = corpus.embedded_speech()[0].signal[:48000]
    scene = scenes.speech_scene(rooms.reverb_rooms()[condition], speech, rng=np.random.default_rng(0))
    before = measures.pesq(scene.direct[0], scene.signal[0], 16000)
    for name in ESTIMATORS:
        output = mwf(scene.spectrum, estimate(name, scene.spectrum, scene.model), scene.model)
        assert measures.pesq(scene.direct[0], istft(output, length=len(speech)), 16000) > before, name

"""The trained baselines and metrics. Each test is skipped without its extra."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

from revcomp.lab import corpus, measures
from revcomp.lab.measures import listeners
from revcomp.lab.measures.metrics import DNSMOS
from revcomp.lab.noise import pink_noise
from revcomp.ranking.systems import material, networks, systems
from tests.ranking.systems.small import response

SPEECH = corpus.embedded_speech()[1].signal[:48001]
NOISY = SPEECH + 0.5 * SPEECH.std() * pink_noise((1, len(SPEECH)), 16000, np.random.default_rng(0))


@pytest.mark.parametrize("network", [networks.gtcrn, networks.ul_unas])
def test_a_network_removes_noise_in_place(network, data_dir):
    pytest.importorskip("onnxruntime")
    assert np.std(network(NOISY, 16000) - SPEECH) < 0.6 * np.std(NOISY - SPEECH)


def test_dnsmos_hears_noise_but_not_the_level():
    pytest.importorskip("speechmos")
    noisy = listeners.dnsmos(NOISY, 16000)
    assert 1 <= noisy < listeners.dnsmos(SPEECH, 16000) - 0.5
    assert listeners.dnsmos(3e4 * NOISY, 16000) == pytest.approx(noisy, abs=1e-3)


def test_dnsmos_is_that_of_speechmos():
    package = pytest.importorskip("speechmos.dnsmos")
    window = np.resize(NOISY[0] / NOISY.std() * 10 ** (listeners.LEVEL_DB / 20), listeners.DNSMOS_WINDOW)
    assert listeners.dnsmos(NOISY, 16000) == pytest.approx(package.run(window, 16000)["ovrl_mos"], abs=1e-5)


def test_the_cascade_improves_on_each_of_its_stages(data_dir):
    pytest.importorskip("onnxruntime")
    signal = fftconvolve(SPEECH[None], response(0, mics=4), axes=1)[:, 100 : 100 + len(SPEECH)]
    signal += 0.3 * signal.std() * pink_noise(signal.shape, 16000, np.random.default_rng(0))
    names = ("cascade", "nara_wpe", "delay-and-sum", "UL-UNAS")
    sources = {system.name: system.source for system in systems.built_in()}
    cascade, *stages = (measures.si_sdr(SPEECH, sources[name](signal, 16000), 16000) for name in names)
    assert cascade > max(stages) + 1


def test_whisper_transcribes_french_as_french():
    pytest.importorskip("transformers")
    french, model = corpus.embedded_speech()[2].signal, "openai/whisper-tiny"
    words = "Échec à l'ouverture de session. Veuillez recomposer votre numéro d'agent suivi du dièse."
    assert listeners.word_error_rate(words, french, 16000, model, language="fr") < 60
    assert listeners.word_error_rate(words, french, 16000, model) > 80


def test_whisper_gets_most_of_clean_speech_right_and_other_words_wrong(data_dir):
    pytest.importorskip("transformers")
    sentence, model = material.transcribed_sentences()[0], "openai/whisper-tiny"
    assert listeners.word_error_rate(sentence.words.upper() + ".", 1e-4 * sentence.signal, 16000, model) < 50
    assert listeners.word_error_rate("purple elephants", sentence.signal, 16000, model) == 100
    with pytest.raises(measures.Unmeasurable, match="at most 30 s"):
        listeners.word_error_rate("long", np.resize(sentence.signal, 31 * 16000), 16000, model)


def test_the_installed_extras_pass_their_self_tests(data_dir):
    pytest.importorskip("speechmos")
    assert [extra.missing_reason(download=False) for extra in (systems.ONNX, DNSMOS)] == ["", ""]

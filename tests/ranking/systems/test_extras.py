"""The trained baselines and metrics. Each test is skipped without its extra."""

import numpy as np
import pytest

from revcomp.lab import corpus, measures
from revcomp.lab.measures import listeners
from revcomp.lab.measures.metrics import DNSMOS
from revcomp.lab.noise import pink_noise
from revcomp.ranking.systems import material, networks, systems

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


def test_whisper_gets_most_of_clean_speech_right_and_other_words_wrong(data_dir):
    pytest.importorskip("transformers")
    sentence, model = material.transcribed_sentences()[0], "openai/whisper-tiny"
    assert listeners.word_error_rate(sentence.words.upper() + ".", 1e-4 * sentence.signal, 16000, model) < 50
    assert listeners.word_error_rate("purple elephants", sentence.signal, 16000, model) == 100
    with pytest.raises(measures.Unmeasurable, match="at most 30 s"):
        listeners.word_error_rate("long", np.tile(sentence.signal, 10), 16000, model)


def test_the_installed_extras_pass_their_self_tests(data_dir):
    pytest.importorskip("speechmos")
    assert [extra.missing_reason(download=False) for extra in (systems.ONNX, DNSMOS)] == ["", ""]

"""The scripts that train the two networks: they compute what the package computes, and they can be resumed."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from revcomp.enhancement.live import learnt as live
from revcomp.enhancement.live.windows import windows_for
from revcomp.enhancement.offline import learnt
from revcomp.enhancement.offline.beamformer import Beam
from revcomp.enhancement.offline.network import BINS, evaluate, network
from revcomp.lab import corpus

torch = pytest.importorskip("torch")


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    yield importlib.import_module
    torch.set_flush_denormal(False)


def trained(script, file, **options):
    layers = script("training_layers").Layers(**options)
    layers.load(learnt.load_weights(file))
    return layers


@pytest.mark.parametrize(("causal", "bands", "frames"), [(0, 0, 0), (0, 2, 0), (0, 0, 3), (1, 0, 3), (0, 0, 32)])
def test_a_layer_and_its_gradients_are_those_of_a_plain_convolution(script, causal, bands, frames):
    torch.manual_seed(0)
    layers, x = script("training_layers").Layers(causal=causal), torch.randn(20, 6, 5, requires_grad=True)
    fast = layers("layer", x, 4, bands=bands, frames=frames)
    taps, bias = layers.weights["layer"], layers.biases["layer"]
    padded = torch.nn.functional.pad(x, (0, 0, 2, 2, 64, 64))
    steps = enumerate(taps, -2 if causal else -(len(taps) // 2))
    plain = bias + sum(padded[64 + n * frames :][:20, 2 + n * bands :][:, :6] @ tap for n, tap in steps)
    direction = torch.randn_like(plain)
    results = [[y.detach(), *torch.autograd.grad(y, [x, taps, bias], direction)] for y in (fast, plain)]
    for ours, expected in zip(*results, strict=True):
        assert_allclose(ours, expected, atol=1e-4)


def test_training_filters_as_the_package_does(data_dir, script):
    example = script("train_enhance").example(0, 0)[:60]
    output, *_ = script("training").filtered(example[None], trained(script, learnt.WEIGHTS))

    features = example["features"].astype(np.float32) / script("training_examples").STEPS
    parts = (example["spectra"][:, :-1, 0] + 1j * example["spectra"][:, :-1, 1].astype(float)).transpose(1, 2, 0)
    gain = features[..., learnt.GAIN].T / 2 + 0.5
    answer = evaluate(features, learnt.OUTPUTS, learnt.load_weights(learnt.WEIGHTS))
    beam = Beam(parts[0], None, None, None, None, np.ones(gain.shape), None, 1)
    expected = learnt.corrected(beam, gain, parts, answer).T
    assert_allclose(output[0].detach(), np.stack([expected.real, expected.imag], axis=1), rtol=1e-3, atol=1e-3)


def test_training_lowers_the_loss_and_a_resumed_run_ends_the_same(data_dir, script, tmp_path, monkeypatch, capsys):
    train_enhance, training = script("train_enhance"), script("training")
    monkeypatch.setattr(train_enhance, "BATCH", 2)
    monkeypatch.setattr(train_enhance, "FRAMES", 56)
    monkeypatch.setattr(training, "SAVED_EVERY", 6)
    files, recogniser = [tmp_path / "example.npy"], script("training_recogniser").Recogniser()
    np.save(files[0], train_enhance.example(0, 0)[:56])
    layers = train_enhance.train(files, 18, 0, tmp_path / "whole.pt", recogniser)
    layers.save(tmp_path / "whole.npz")
    features = np.load(files[0])["features"].astype(np.float32) / script("training_examples").STEPS
    read_back = evaluate(features, learnt.OUTPUTS, learnt.load_weights(str(tmp_path / "whole.npz")))
    assert_allclose(read_back, network(torch.from_numpy(features), learnt.OUTPUTS, layers).detach(), atol=0.02)
    spectral = list(map(float, re.findall(r"'spectral': ([\d.]+)", capsys.readouterr().out)))
    assert spectral[-1] < 0.98 * spectral[0]

    def stop_after_a_checkpoint(*arguments, **options):
        if (tmp_path / "parts.pt").exists():
            raise KeyboardInterrupt
        return script("training_losses").losses(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(train_enhance, "losses", stop_after_a_checkpoint)
        with pytest.raises(KeyboardInterrupt):
            train_enhance.train(files, 18, 0, tmp_path / "parts.pt", recogniser)
    train_enhance.train(files, 18, 0, tmp_path / "parts.pt", recogniser).save(tmp_path / "parts.npz")
    assert capsys.readouterr().out.count("spectral") == len(spectral)  # no step was taken twice
    whole, parts = (np.load(tmp_path / name) for name in ("whole.npz", "parts.npz"))
    assert all(np.array_equal(whole[name], parts[name]) for name in whole)


def test_the_level_error_sees_a_lowered_note_but_not_its_phase(script):
    level_error, time = script("training_losses").level_error, torch.arange(16000)[None] / 16000
    note, shifted = torch.sin(2 * np.pi * 330 * time), torch.cos(2 * np.pi * 330 * time)
    assert level_error(shifted, note) < 1e-6 < level_error(0.7 * note, note) < level_error(0.5 * note, note) / 3


def test_the_recogniser_has_the_features_of_whispers_own_code(script):
    from transformers import WhisperFeatureExtractor, WhisperModel

    module, signal = script("training_recogniser"), np.resize(corpus.embedded_speech()[0].signal, 30 * 16000)
    mel = WhisperFeatureExtractor()(signal, sampling_rate=16000, return_tensors="pt").input_features
    expected = WhisperModel.from_pretrained(module.fetch_whisper(module.MODEL)).encoder(mel).last_hidden_state.detach()
    centred = torch.tensor(np.pad(signal, 200, "reflect")[None, :-1], dtype=torch.float32)  # as Whisper frames it
    assert_allclose(module.Recogniser().features(centred), expected, atol=0.02)


def test_frame_by_frame_the_live_network_is_the_one_that_was_trained(script):
    layers = live.CausalLayers(learnt.load_weights(live.WEIGHTS))
    features = np.random.default_rng(0).normal(0, 0.5, (80, BINS, live.FEATURES)).astype(np.float32)
    expected = network(torch.from_numpy(features), learnt.OUTPUTS, trained(script, live.WEIGHTS, causal=True)).detach()
    for layers.frame, frame in enumerate(features):
        assert_allclose(network(frame[None], learnt.OUTPUTS, layers)[0], expected[layers.frame], rtol=1e-3, atol=1e-3)


def test_the_live_target_is_in_step_with_the_beam(data_dir, script):
    spectra, windows = script("train_stream").example(0, 7)["spectra"], windows_for(16000, 0.048)  # with a lookahead
    pair = torch.from_numpy(spectra[:, [0, -1]]).float().transpose(0, 1)
    beam, target = script("training").synthesised(pair, windows.synthesis, windows.config.hop)
    assert np.corrcoef(beam, target)[0, 1] > 0.5  # a frame out of step would leave none

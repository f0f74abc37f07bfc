"""A loss on the features of a speech recogniser, which keeps weak sounds that the other losses give up.

The recogniser is Whisper's smallest model. The benchmark counts word errors with a larger one.
"""

import torch
from torch import Tensor
from torch.nn.functional import gelu
from transformers import WhisperFeatureExtractor, WhisperModel

from revcomp.lab.measures.listeners import fetch_whisper

MODEL = "openai/whisper-tiny"
WEIGHT = 0.5
OUTPUT_SHARE, TARGET_SHARE = 0.1, 0.02  # of the beam: the output is heard with a mix-back, and no pause is silent
LEVEL = 0.05


class Recogniser:
    """Whisper's encoder on a few seconds, where its own code pads every input to 30 s."""

    def __init__(self, *, bfloat16: bool = False) -> None:
        encoder = WhisperModel.from_pretrained(fetch_whisper(MODEL)).encoder.eval().requires_grad_(False)
        self._encoder = encoder.bfloat16() if bfloat16 else encoder
        self._mel = WhisperFeatureExtractor()

    def loss(self, output: Tensor, target: Tensor, beam: Tensor) -> Tensor:
        """The mean absolute difference of the features, for signals (scene, sample) at 16 kHz."""
        scale = LEVEL / (target.std(dim=1, keepdim=True) + 0.01)
        wanted = self.features(scale * target.lerp(beam, TARGET_SHARE))
        return WEIGHT * (self.features(scale * output.lerp(beam, OUTPUT_SHARE)) - wanted).abs().mean()

    def features(self, signals: Tensor) -> Tensor:
        """(scene, step, feature) of the last layer, 20 ms a step."""
        encoder, mel = self._encoder, self._mel
        spectra = torch.fft.rfft(signals.unfold(1, mel.n_fft, mel.hop_length) * torch.hann_window(mel.n_fft))
        level = ((spectra.real**2 + spectra.imag**2) @ torch.from_numpy(mel.mel_filters).float() + 1e-10).log10()
        level = torch.maximum(level, level.amax(dim=(1, 2), keepdim=True).detach() - 8) / 4 + 1
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(level.mT.to(encoder.dtype))))).mT
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return encoder.layer_norm(hidden).float()

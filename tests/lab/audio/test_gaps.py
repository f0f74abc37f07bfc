"""Missing and damaged audio becomes silence of the same length."""

import av
import numpy as np
import pytest
import soundfile

from revcomp.lab.audio import read_audio
from revcomp.lab.audio.reading import AudioFile
from tests.lab.audio.test_audio import encode, snr_db, speech

RATE = 32000
SIGNAL = np.tile(speech(RATE), 6) * np.linspace(1, 0.5, 12 * RATE)
CODECS = {"flac": "flac", "m4a": "aac", "mp3": "mp3", "ac3": "ac3", "mp2": "mp2", "mka": "flac", "ts": "ac3"}


def damage(path, *shares, noise=False):
    """Overwrite parts of a file, each from one share of its size to another."""
    content = bytearray(path.read_bytes())
    for start, stop in np.multiply(shares, len(content)).astype(int):
        content[start:stop] = np.random.default_rng(0).bytes(stop - start) if noise else bytes(stop - start)
    path.write_bytes(content)


def write(path):
    if path.suffix in (".ogg", ".opus"):
        soundfile.write(path, SIGNAL.T, 16000, "OPUS" if path.suffix == ".opus" else "VORBIS", format="OGG")
    else:
        encode(path, SIGNAL, RATE, CODECS[path.suffix[1:]])
    return read_audio(path)[0]


@pytest.mark.parametrize("suffix", [*CODECS, "opus"])
@pytest.mark.parametrize(
    ("shares", "noise"),
    [([(0.3, 0.5)], False), ([(0.2, 0.25), (0.4, 0.42)], True), ([(0.1, 0.7)], False)],
    ids=["one", "two", "most"],
)
def test_the_audio_after_damage_keeps_its_timing(tmp_path, suffix, shares, noise):
    whole = write(path := tmp_path / f"a.{suffix}")
    damage(path, *shares, noise=noise)
    with AudioFile(path) as file:
        signal = file.read()
    assert signal.shape[1] == pytest.approx(whole.shape[1], abs=32)  # Matroska's timestamps are in milliseconds
    assert np.sum(signal == 0) >= file.gap_samples > 0.7 * np.diff(shares).sum() * whole.shape[1]
    assert snr_db(signal[:, -RATE:] + 1e-9, whole[:, -RATE:]) > 15


@pytest.mark.parametrize("suffix", ["flac", "mp3"])
@pytest.mark.parametrize("share", [(0.02, 0.2), (0.8, 1)], ids=["start", "end"])
def test_damage_at_either_end_keeps_the_length(tmp_path, suffix, share):
    soundfile.write(path := tmp_path / f"a.{suffix}", SIGNAL.T, RATE)  # MP3 with a variable bit rate
    whole = read_audio(path)[0]
    damage(path, share)
    signal = read_audio(path)[0]
    assert signal.shape == whole.shape
    assert snr_db(signal[:, 5 * RATE : 6 * RATE] + 1e-9, whole[:, 5 * RATE : 6 * RATE]) > 40


@pytest.mark.parametrize("suffix", [*CODECS, "opus", "ogg"])
def test_an_intact_file_has_no_gaps(tmp_path, suffix):
    write(path := tmp_path / f"a.{suffix}")
    with AudioFile(path) as file:
        assert file.read_to_end() >= SIGNAL.shape[1] and file.gap_samples == 0


def test_a_large_tag_between_joined_files_is_no_gap(tmp_path):
    write(path := tmp_path / "a.mp3")
    tag = b"ID3\3\0\0\0\2\0\0" + np.random.default_rng(0).bytes(1 << 15)  # as with cover art
    path.write_bytes(path.read_bytes() + tag + path.read_bytes())
    with AudioFile(path) as file:
        assert file.read_to_end() > 2 * SIGNAL.shape[1] and file.gap_samples == 0


def test_alac_in_caf_is_read_as_ffmpeg_writes_it(tmp_path):
    encode(tmp_path / "a.caf", SIGNAL, RATE, "alac")
    np.testing.assert_allclose(read_audio(tmp_path / "a.caf")[0], SIGNAL, atol=1e-4)


def test_a_track_without_video_keeps_its_gap(tmp_path):
    with av.open(tmp_path / "a.mka", "w") as file:
        stream = file.add_stream("pcm_f32le", RATE, layout="mono")
        for second in (0, 1, 3, 4):
            frame = av.AudioFrame.from_ndarray(np.full((1, RATE), 0.5, "float32"), "flt", "mono")
            frame.rate, frame.pts = RATE, second * RATE
            file.mux(stream.encode(frame))
    np.testing.assert_array_equal(read_audio(tmp_path / "a.mka")[0][0], np.repeat([0.5, 0.5, 0, 0.5, 0.5], RATE))

import numpy as np
import pytest
import soundfile

from revcomp.lab.audio import audio_files, open_audio, read_audio, read_block, resample
from revcomp.lab.files import atomic_path, sha256

SIGNAL = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 32000))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_bit_depth_has_the_same_scale(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", SIGNAL.T, 16000, subtype)
    signal, rate = read_audio(tmp_path / "a.wav")
    assert rate == 16000
    np.testing.assert_allclose(signal, SIGNAL, atol=2**-7)


@pytest.mark.parametrize("suffix", ["wav", "wavex", "w64", "rf64", "aiff", "au", "flac", "ogg", "mp3"])
def test_a_whole_file_is_read_and_half_of_it_refused(tmp_path, suffix):
    path = tmp_path / f"take.{suffix}"
    soundfile.write(path, SIGNAL.T, 16000)
    assert read_audio(path)[0].shape == SIGNAL.shape
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"take.{suffix}: .*cut off"):
        read_audio(path)


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_joined_files_are_not_read_in_part(tmp_path, suffix):
    parts = [tmp_path / f"{name}.{suffix}" for name in ("first", "second", "joined")]
    for path in parts[:2]:
        soundfile.write(path, SIGNAL.T, 16000)
    parts[2].write_bytes(parts[0].read_bytes() + parts[1].read_bytes())
    with pytest.raises(ValueError, match=f"joined.{suffix}: its header states 2.00 s, but more data follows"):
        read_audio(parts[2])


@pytest.mark.parametrize("size", [0, 64000])
def test_a_wav_that_was_not_closed_is_not_read_in_part(tmp_path, size):
    path = tmp_path / "crashed.wav"
    soundfile.write(path, SIGNAL.T, 16000)
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = (size + 36).to_bytes(4, "little"), size.to_bytes(4, "little")
    path.write_bytes(content)
    with pytest.raises(ValueError, match="crashed.wav: .* more data follows"):
        read_audio(path)


@pytest.mark.parametrize("tail", [bytes(9000), b"TAG" + b"x" * 125, b"iXML\x10\x27\0\0" + b"x" * 10000], ids=len)
def test_padding_and_tags_after_the_samples_are_no_fault(tmp_path, tail):
    path = tmp_path / "tagged.wav"
    soundfile.write(path, SIGNAL.T, 16000)
    path.write_bytes(path.read_bytes() + tail)
    assert read_audio(path)[0].shape == SIGNAL.shape


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000, 0x7FFFFFFF])
def test_a_wav_written_to_a_pipe_is_not_cut_off(tmp_path, size):
    path = tmp_path / "piped.wav"
    soundfile.write(path, SIGNAL.T, 16000)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = size.to_bytes(4, "little")
    path.write_bytes(content)
    assert read_audio(path)[0].shape == SIGNAL.shape


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "is a directory"),
        (lambda path: path.touch(), "too short: the file is empty"),
        (lambda path: path.write_text("some notes about the take\n"), "not readable as audio"),
        (lambda path: soundfile.write(path, np.zeros(0), 16000), "too short: the file holds no samples"),
        (lambda path: soundfile.write(path, [[0, 0], [0, np.nan]], 16000, "FLOAT"), "sample 1 .* channel 1 is NaN"),
        (lambda path: soundfile.write(path, [np.inf], 16000, "FLOAT"), "sample 0 .* is infinite"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(ValueError, match=f"bad.wav: {cause}"):
        read_audio(tmp_path / "bad.wav")


def test_a_codec_that_cannot_seek_is_read(tmp_path):
    soundfile.write(tmp_path / "phone.wav", SIGNAL[0], 8000, "GSM610")
    assert read_audio(tmp_path / "phone.wav")[0].shape == (1, 32000)


def test_a_flac_file_of_unknown_length_gets_a_message(tmp_path):
    path = tmp_path / "piped.flac"
    soundfile.write(path, SIGNAL.T, 16000)
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)  # the number of samples in STREAMINFO
    path.write_bytes(content)
    with pytest.raises(ValueError, match="piped.flac: the file does not state its length"):
        read_audio(path)


def test_blocks_join_to_the_whole_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", SIGNAL.T, 16000, "DOUBLE")
    with open_audio(tmp_path / "a.wav") as file:
        blocks = [read_block(file, 15000) for _ in range(4)]
    assert [block.shape[1] for block in blocks] == [15000, 15000, 2000, 0]
    np.testing.assert_array_equal(np.hstack(blocks), SIGNAL)


def test_resampling_keeps_level_and_timing():
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    np.testing.assert_allclose(resample(tone(44100), 44100, 16000)[50:-50], tone(16000)[50:-50], atol=2e-3)


def test_a_folder_lists_its_audio_only(tmp_path):
    with pytest.raises(ValueError, match="holds no audio files"):
        audio_files(tmp_path)
    for name in ["b.WAV", "a.flac", "._a.flac", "notes.txt"]:
        (tmp_path / name).touch()
    assert [path.name for path in audio_files(tmp_path)] == ["a.flac", "b.WAV"]


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    target = tmp_path / "new" / "a.txt"
    with atomic_path(target) as partial:
        partial.write_text("abc")
        assert partial.suffix == ".txt" and not target.exists()
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert list(target.parent.iterdir()) == [target]
    assert sha256(target) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    with pytest.raises(ValueError, match="cannot be written"), atomic_path(target / "below.txt"):
        pass

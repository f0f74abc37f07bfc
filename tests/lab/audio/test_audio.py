import io
import os
import socket
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from revcomp.lab.audio import audio_files, read_audio, resample
from revcomp.lab.audio.reading import AudioFile
from revcomp.lab.files import atomic_path, sha256
from tests.enhancement.test_blind import scene

SIGNAL = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 32000))


def speech(rate, channels=1):
    signal = resample(scene().signal[:channels, :32000], 16000, rate)
    return signal / np.abs(signal).max() / 2


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encode(target, signal, rate, codec, *, bit_rate=96000, form=None, video=False, tracks=1):
    """Write (channel, sample), mono or stereo, as FFmpeg does."""
    layout = ("mono", "stereo")[len(signal) - 1]
    with av.open(target if isinstance(target, Pipe) else str(target), "w", form) as container:
        film = container.add_stream("mpeg4", 25, width=16, height=16) if video else None
        streams = [container.add_stream(codec, rate, layout=layout, bit_rate=bit_rate) for _ in range(tracks)]
        if film:
            container.mux(film.encode(av.VideoFrame(16, 16, "yuv420p")) + film.encode())
        for stream in streams:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(signal, "float32"), "fltp", layout)
            frame.rate, frame.pts = rate, 0
            container.mux(stream.encode(frame) + stream.encode())


def snr_db(signal, wanted):
    return 10 * np.log10(np.sum(wanted**2) / np.sum((signal - wanted) ** 2))


def in_blocks(path):
    with AudioFile(path) as file:
        return np.hstack([file.read(4001) for _ in range(30)])


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_bit_depth_has_the_same_scale(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", SIGNAL.T, 16000, subtype)
    signal, rate = read_audio(tmp_path / "a.wav")
    assert rate == 16000
    np.testing.assert_allclose(signal, SIGNAL, atol=2**-7)


@pytest.mark.parametrize(
    ("suffix", "subtype", "counts"),
    [
        *[("wav", subtype, (1, 3, 8, 32)) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        *[(suffix, "PCM_24", (1, 6, 32)) for suffix in ("wavex", "rf64", "w64", "aiff", "caf", "au", "nist")],
        *[("flac", subtype, range(1, 9)) for subtype in ("PCM_16", "PCM_24")],
        ("caf", "ALAC_16", (1, 6)),
        ("wav", "G721_32", (1,)),
        *[(suffix, "PCM_16", (1,)) for suffix in ("htk", "mat5", "ircam", "voc")],
    ],
)
def test_samples_and_their_order_are_exact(tmp_path, suffix, subtype, counts):
    for channels in counts:
        path = tmp_path / f"{channels}.{suffix}"
        soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (5001, channels)), 192000, subtype)
        np.testing.assert_array_equal(in_blocks(path), soundfile.read(path, always_2d=True)[0].T)
        with AudioFile(path) as file:
            assert file.subtype == subtype


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("channels", range(1, 10))
def test_ogg_keeps_its_rate_and_the_order_of_its_channels(tmp_path, subtype, channels):
    tones = 0.3 * np.sin(np.outer(1 + np.arange(channels), np.arange(8001) / 200))
    soundfile.write(tmp_path / "a.ogg", tones.T, 16000, subtype)
    signal, rate = read_audio(tmp_path / "a.ogg")
    assert rate == 16000 and snr_db(signal, soundfile.read(tmp_path / "a.ogg", always_2d=True)[0].T) > 25


@pytest.mark.parametrize(("bit_rate", "channels"), [(32000, 1), (320000, 2)])
def test_an_mp3_file_has_no_dropouts(tmp_path, bit_rate, channels):
    encode(tmp_path / "a.mp3", speech(44100, channels), 44100, "mp3", bit_rate=bit_rate)
    assert snr_db(in_blocks(tmp_path / "a.mp3"), soundfile.read(tmp_path / "a.mp3", always_2d=True)[0].T) > 80


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.m4a", "alac"), ("a.webm", "libopus"), ("a.mp4", "aac"), ("a.mkv", "flac")]
)
def test_what_players_play_is_read_without_delay_or_padding_under_any_suffix(tmp_path, name, codec):
    wanted = speech(48000)
    encode(tmp_path / name, wanted, 48000, codec, video=name in ("a.mp4", "a.mkv"))
    assert snr_db(in_blocks(tmp_path / name), wanted) > 15
    assert snr_db(in_blocks((tmp_path / name).rename(tmp_path / "wrong.wav")), wanted) > 15


@pytest.mark.parametrize(
    ("form", "codec"), [("flac", "flac"), ("wav", "pcm_s16le"), ("mp3", "mp3"), ("webm", "libopus"), ("adts", "aac")]
)
def test_a_file_written_to_a_pipe_is_read_to_its_end(tmp_path, form, codec):
    encode(pipe := Pipe(), speech(48000), 48000, codec, form=form)
    (tmp_path / "piped").write_bytes(pipe.getvalue())
    assert 96000 <= read_audio(tmp_path / "piped")[0].shape[1] < 99000


@pytest.mark.parametrize("suffix", ["wav", "wavex", "w64", "rf64", "aiff", "au", "caf", "flac", "ogg", "mp3"])
def test_a_cut_file_is_read_as_far_as_it_goes(tmp_path, suffix):
    path = tmp_path / f"take.{suffix}"
    soundfile.write(path, np.tile(SIGNAL, 3).T, 16000)
    whole = read_audio(path)[0]
    assert whole.shape == (2, 96000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    part = read_audio(path)[0][:, :-576]  # the last frame of an MP3 file may lack some of its bits
    assert 30000 < part.shape[1] < 49000
    np.testing.assert_array_equal(part, whole[:, : part.shape[1]])


@pytest.mark.parametrize(("suffix", "second_rate"), [("mp3", 16000), ("mp3", 32000), ("ogg", 16000)])
def test_joined_files_are_read_whole(tmp_path, suffix, second_rate):
    parts = [tmp_path / f"{name}.{suffix}" for name in ("first", "second", "joined")]
    for path, rate in zip(parts, (16000, second_rate), strict=False):
        soundfile.write(path, speech(rate).T, rate)
    parts[2].write_bytes(parts[0].read_bytes() + parts[1].read_bytes())
    assert read_audio(parts[2])[0].shape[1] == pytest.approx(64000, abs=3000)


@pytest.mark.parametrize("riff_size", [0, 36])
def test_a_wav_that_was_not_closed_is_read_whole(tmp_path, riff_size):
    path = tmp_path / "crashed.wav"
    soundfile.write(path, SIGNAL.T, 16000)
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = riff_size.to_bytes(4, "little"), bytes(4)
    path.write_bytes(content)
    np.testing.assert_allclose(read_audio(path)[0], SIGNAL, atol=1e-4)


def test_webm_from_a_low_rate_has_no_delay(tmp_path):
    encode(tmp_path / "a.webm", speech(16000), 16000, "libopus")
    assert snr_db(read_audio(tmp_path / "a.webm", 16000)[0], speech(16000)) > 15


def test_a_vorbis_file_of_one_page_keeps_its_end(tmp_path):
    for length in range(4000, 8000, 400):
        soundfile.write(tmp_path / "a.ogg", speech(16000)[0, :length], 16000)
        assert read_audio(tmp_path / "a.ogg")[0].shape == (1, length)


def test_a_tag_in_an_old_encoding_is_no_fault(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 16000, 2) as file:
        file.title = "Cafe au lait"
        file.write(SIGNAL.T)
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes().replace(b"Cafe", b"Caf\xe9"))
    assert read_audio(tmp_path / "a.wav")[0].shape == SIGNAL.shape


@pytest.mark.skipif(os.name == "nt", reason="names cannot hold a colon")
@pytest.mark.parametrize("name", ["http:x.wav", "concat:a.wav|b.wav", "pipe:0", "take%d.wav", "12:30.wav"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    soundfile.write(name, SIGNAL.T, 16000, "DOUBLE", format="WAV")
    np.testing.assert_array_equal(read_audio(name)[0], SIGNAL)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.mp3", SIGNAL.T, 16000)
    with socket.create_server(("127.0.0.1", 0)) as server:
        start = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n"
        lists = {
            "far.m3u8": f"{start}http://127.0.0.1:{server.getsockname()[1]}/a.mp3\n#EXT-X-ENDLIST\n",
            "near.m3u8": f"{start}a.mp3\n#EXT-X-ENDLIST\n",
            "list.wav": "ffconcat version 1.0\nfile a.mp3\n",
        }
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(ValueError, match=f"{name}: not readable as audio"):
                read_audio(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_memory_does_not_grow_with_the_length(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(SIGNAL, 60).T, 16000)
    tracemalloc.start()
    with AudioFile(tmp_path / "long.wav") as file:
        length = file.frames
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 60 * 32000 and peak < 60 * SIGNAL.nbytes / 4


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


def test_blocks_join_to_the_whole_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", SIGNAL.T, 16000, "DOUBLE")
    with AudioFile(tmp_path / "a.wav") as file:
        blocks = [file.read(15000) for _ in range(4)]
    assert [block.shape[1] for block in blocks] == [15000, 15000, 2000, 0]
    np.testing.assert_array_equal(np.hstack(blocks), SIGNAL)


def test_resampling_keeps_level_and_timing():
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    np.testing.assert_allclose(resample(tone(44100), 44100, 16000)[50:-50], tone(16000)[50:-50], atol=2e-3)


def test_a_folder_lists_its_audio_only(tmp_path):
    with pytest.raises(ValueError, match="holds no audio files"):
        audio_files(tmp_path)
    for name in ["b.WAV", "a.flac", "._a.flac", "notes.txt", "c.m4a", "d.MOV"]:
        (tmp_path / name).touch()
    assert [path.name for path in audio_files(tmp_path)] == ["a.flac", "b.WAV", "c.m4a", "d.MOV"]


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

"""A file comes back as it came: its samples, channels, tags and picture."""

import io
import os
import struct
import wave
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.signal import correlate

from revcomp.lab.audio import read_audio
from revcomp.lab.audio.filters import as_frames
from revcomp.lab.audio.recordings import Recording
from revcomp.lab.files import atomic_path
from revcomp.media.encoding import read_back, write_audio
from revcomp.media.enhance_file import enhance_file
from revcomp.media.formats import choose_encoding
from revcomp.media.original import Original, read_original
from tests.lab.audio.test_audio import encode, snr_db, speech

TAGS = {"title": "Köln, Tag 2", "artist": "話者", "album": "Talks", "comment": "take 3"}
BARE = Original(Path(__file__))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, signal, rate, subtype=None, original=BARE):
    encoding = choose_encoding(Path(name), signal.shape, rate, original, "", subtype)
    with atomic_path(name) as partial:
        write_audio(partial, np.array_split(signal, 3, axis=1), encoding, original)
        return np.hstack(list(read_back(partial, encoding, signal.shape[1])))


def unchanged(source, output, **options):
    """With no suppression, the samples come back too."""
    return enhance_file(Recording([source]), output, max_suppression_db=0, **options)


def voices(channels, rate):
    """Another stretch of speech on each channel."""
    return np.stack([np.roll(speech(rate)[0], 3001 * channel)[: rate // 2] for channel in range(channels)])


def make(name, codec, *, picture=None, delay_s=0, gap_s=0, bit_rate=96000, cover=False, extras=False, options=None):
    """Two seconds of speech with tags, as FFmpeg writes them. `extras` are rotation, subtitles and chapters."""
    with av.open(name, "w", container_options=options) as file:
        if picture:
            film = file.add_stream(picture, 25, width=32, height=16)
        if extras:
            film.set_display_rotation(90)
            Path("a.srt").write_text("1\n00:00:00,500 --> 00:00:01,000\nHello\n")
            subtitles = av.open("a.srt")
            text = file.add_stream_from_template(subtitles.streams[0]) if name.endswith("mkv") else None
            chapter = {"id": 1, "start": 0, "end": 2, "time_base": Fraction(1), "metadata": {"title": "One"}}
            file.set_chapters([chapter])
        sound = file.add_stream(codec, 48000, layout="mono", bit_rate=bit_rate)
        file.metadata.update(TAGS)
        if cover:
            art = file.add_mux_stream("png", width=8, height=8)
            art.disposition = av.stream.Disposition.attached_pic
            Image.new("RGB", (8, 8), "red").save(image := io.BytesIO(), "png")
            packet = av.Packet(image.getvalue())
            packet.stream, packet.time_base, packet.pts = art, Fraction(1, 1000), 0
            file.mux(packet)
        for index in range(50 if picture else 0):
            frame = av.VideoFrame.from_ndarray(np.full((16, 32, 3), 5 * index, "uint8"))
            frame.pts = index
            file.mux(film.encode(frame))
        file.mux(film.encode() if picture else [])
        if extras and text:
            packet = next(subtitles.demux())
            packet.stream = text
            file.mux(packet)
        for second, samples in enumerate(np.split(speech(48000), 2, axis=1)):
            frame = av.AudioFrame.from_ndarray(samples.astype("float32"), "flt", "mono")
            frame.rate, frame.pts = 48000, round(48000 * (delay_s + second * (1 + gap_s)))
            file.mux(sound.encode(frame))
        file.mux(sound.encode())


def packets(name, kind):
    with av.open(name) as file:
        return [(bytes(one), float(one.pts * one.time_base)) for one in file.demux(**{kind: 0}) if one.size]


def end_of_speech_s(name):
    """When a player reaches the last half second of the speech, counted from the first frame of the picture."""
    with av.open(name) as file:
        frames = list(file.decode(audio=0))
    samples = np.hstack([frame.to_ndarray()[0] for frame in frames]).astype(float)
    times = np.hstack([frame.time + np.arange(frame.samples) / frame.rate for frame in frames])
    match = correlate(samples, speech(48000)[0, -24000:], "valid").argmax()
    return times[match] - min(time for _, time in packets(name, "video"))


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "opus", "m4a", "mp4", "mov"])
@pytest.mark.parametrize("length", [4037, 31000])
def test_length_and_timing_are_exact(suffix, length):
    signal = speech(16000, 2)[:, -length:]
    assert snr_db(write(f"a:b.{suffix}", signal, 16000), signal) > 15


@pytest.mark.parametrize("form", ["mkv AAC", "mkv AC3", "mp4 EAC3", "mp4 MPEG_LAYER_III", "mp4 OPUS", "mkv FLAC_16"])
@settings(max_examples=8, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(length=st.integers(12000, 14000))
@example(length=8 * 1536)
def test_the_end_is_never_cut(form, length):
    (suffix, subtype), signal = form.split(), speech(48000)[:, 20000 : 20000 + length]
    stored = write(f"a.{suffix}", signal, 48000, subtype)
    assert stored.shape[1] < length + 2048 and snr_db(stored[:, :length], signal) > 15


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "ogg", "opus", "m4a", "mkv", "webm"])
@pytest.mark.parametrize("channels", [3, 8])
def test_microphones_keep_their_order_and_their_treble(suffix, channels):
    signal = voices(channels, 48000)
    stored = write(f"a.{suffix}", signal, 48000)[:, : signal.shape[1]]
    assert min(map(snr_db, stored, signal)) > 10


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "opus", "m4a", "webm"])
def test_loudspeakers_keep_their_places(suffix):
    signal = voices(5, 48000)
    write(f"a.{suffix}", signal, 48000, original=replace(BARE, layout="5.0"))
    with av.open(f"a.{suffix}") as file:
        planar = av.AudioResampler("dblp")
        played = np.hstack([planar.resample(frame)[0].to_ndarray() for frame in file.decode(audio=0)])
        assert file.streams.audio[0].codec_context.layout.name == "5.0"
    unchanged(f"a.{suffix}", "b.wav", keep_channels=True)
    assert read_original(Path("b.wav")).layout == "5.0"
    assert min(map(snr_db, read_audio("b.wav")[0][:, :20000], signal[:, :20000])) > 10
    assert min(map(snr_db, played[:, :20000], signal[:, :20000])) > 10


@pytest.mark.parametrize(("suffix", "channels"), [("mp3", 3), ("flac", 9), ("m4a", 9), ("ogg", 6)])
def test_too_many_channels_are_refused(suffix, channels):
    with pytest.raises(ValueError, match=f"a.{suffix}: .*{channels} channels"):
        choose_encoding(Path(f"a.{suffix}"), (channels, 16000), 16000, BARE, "")


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "opus", "m4a", "mp4", "mov", "mkv", "webm"])
def test_tags_and_cover_art_pass_through_every_format(suffix):
    make("in.mp3", "libmp3lame", cover=True)
    first = unchanged("in.mp3", f"a.{suffix}")
    unchanged(f"a.{suffix}", "b.flac")
    last = read_original(Path("b.flac"))
    assert TAGS.items() <= {name.lower(): text for name, text in last.tags.items()}.items()
    if suffix in ("wav", "aiff", "mov", "webm"):
        assert first.left_out == ["cover art"]
    else:
        assert not first.left_out and last.covers[0].image == read_original(Path("in.mp3")).covers[0].image


@pytest.mark.parametrize(
    ("suffix", "codec", "bit_rate"),
    [("mp3", "libmp3lame", 256000), ("mp3", "libmp3lame", 48000), ("m4a", "aac", 64000), ("opus", "libopus", 32000)],
)
def test_the_bit_rate_is_kept(suffix, codec, bit_rate):
    make(f"in.{suffix}", codec, bit_rate=bit_rate)
    enhance_file(Recording([f"in.{suffix}"]), f"out.{suffix}")
    before, after = (sum(len(data) for data, _ in packets(f"{name}.{suffix}", "audio")) for name in ("in", "out"))
    assert after == pytest.approx(before, rel=0.15)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_vorbis_keeps_its_quality(level):
    soundfile.write("in.ogg", speech(48000).T, 48000, compression_level=level)
    unchanged("in.ogg", "out.ogg")
    assert read_original(Path("out.ogg")).bit_rate == read_original(Path("in.ogg")).bit_rate


@pytest.mark.parametrize(("suffix", "codec"), [("m4a", "alac"), ("mov", "pcm_s24le"), ("mkv", "flac")])
def test_a_lossless_codec_is_kept(suffix, codec):
    make(f"in.{suffix}", codec)
    unchanged(f"in.{suffix}", f"out.{suffix}")
    assert read_original(Path(f"out.{suffix}")).codec == codec
    assert snr_db(read_audio(f"out.{suffix}")[0] + 1e-12, read_audio(f"in.{suffix}")[0]) > 70


def test_broadcast_wave_keeps_its_time_reference_and_notes():
    bext = struct.pack("<256s32s32s10s8sQ256x", b"Scene 4", b"Recorder", b"", b"2024-05-06", b"10:00:00", 2**32 + 7)
    notes = b"iXML" + struct.pack("<I", 9) + b"<BWFXML/>\0"
    soundfile.write(plain := io.BytesIO(), speech(16000)[0, :20001], 16000, "PCM_24", format="WAV")
    body = b"WAVEbext" + struct.pack("<I", len(bext)) + bext + plain.getvalue()[12:] + notes
    Path("in.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    for source, output in [("in.wav", "a.wav"), ("a.wav", "b.rf64"), ("b.rf64", "c.flac"), ("c.flac", "d.wav")]:
        unchanged(source, output)
        assert read_original(Path(output)).tags["time_reference"] == str(2**32 + 7)
        assert soundfile.info(output).frames == 20001
    assert all(chunk in Path(name).read_bytes() for chunk in (bext, notes) for name in ("a.wav", "b.rf64"))
    with wave.open("a.wav") as file:
        assert file.getsampwidth() == 3


@pytest.mark.parametrize("delay_s", [0, 0.3])
@pytest.mark.parametrize(
    ("source", "output", "picture", "codec"),
    [
        ("in.mp4", "out.mp4", "libx264", "aac"),
        ("in.mp4", "out.mkv", "libx264", "aac"),
        ("in.mkv", "out.mov", "libx264", "aac"),
        ("in.mov", "out.mov", "mpeg4", "pcm_s16le"),
        ("in.webm", "out.webm", "libvpx", "libopus"),
        ("in.ts", "out.mp4", "libx264", "aac"),
    ],
)
def test_the_picture_is_untouched_and_in_sync(source, output, picture, codec, delay_s):
    make(source, codec, picture=picture, delay_s=delay_s)
    assert unchanged(source, output).copied == ["video"]
    assert end_of_speech_s(output) == pytest.approx(end_of_speech_s(source), abs=0.002)
    with av.open(source) as before, av.open(output) as after:
        for old, new in zip(before.decode(video=0), after.decode(video=0), strict=True):
            np.testing.assert_array_equal(new.to_ndarray(), old.to_ndarray())


def test_sound_that_drops_out_stays_in_sync():
    make("in.mkv", "pcm_s16le", picture="mpeg4", gap_s=0.25)
    unchanged("in.mkv", "out.mkv")
    assert end_of_speech_s("out.mkv") == pytest.approx(1.75, abs=0.002)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_rotation_chapters_and_subtitles_are_kept(suffix):
    make(f"in.{suffix}", "aac", picture="mpeg4", extras=True)
    assert not unchanged(f"in.{suffix}", f"out.{suffix}").left_out
    with av.open(f"out.{suffix}") as file:
        assert next(file.decode(video=0)).rotation == 90
        assert file.chapters()[0]["metadata"]["title"] == "One"
    if suffix == "mkv":
        assert [text for text, _ in packets("out.mkv", "subtitles")] == [b"Hello"]
        assert "subtitles" in unchanged("in.mkv", "out.mp4").left_out


@pytest.mark.parametrize("suffix", ["mp4", "mov"])
def test_a_camera_keeps_its_time_code_and_its_own_tags(suffix):
    with av.open(f"in.{suffix}", "w", container_options={"movflags": "use_metadata_tags"}) as file:
        film, sound = file.add_stream("mpeg4", 25, width=16, height=16), file.add_stream("aac", 16000, layout="mono")
        film.metadata["timecode"], file.metadata["com.apple.quicktime.make"] = "01:02:03:04", "Maker"
        file.mux(film.encode(av.VideoFrame(16, 16, "yuv420p")) + film.encode())
        file.mux(sound.encode(next(as_frames([speech(16000)], 16000, "mono"))) + sound.encode())
    unchanged(f"in.{suffix}", f"out.{suffix}")
    with av.open(f"out.{suffix}") as file:
        assert file.streams.video[0].metadata["timecode"] == "01:02:03:04"
        assert file.metadata["com.apple.quicktime.make"] == "Maker"


@pytest.mark.parametrize("suffix", ["mp3", "aiff"])
@pytest.mark.parametrize("stale", [b"", b"\0replaygain_track_gain\0-9 dB"])
def test_id3_frames_that_ffmpeg_lacks_are_kept_but_not_an_old_gain(suffix, stale):
    rating = b"POPM\0\0\0\3\0\0a\0\xff"
    frames = rating + (b"TXXX" + struct.pack(">I2x", len(stale)) + stale if stale else b"")
    tag = b"ID3\3\0\0" + struct.pack(">I", len(frames)) + frames
    soundfile.write(plain := io.BytesIO(), speech(16000).T, 16000, format=suffix)
    form = plain.getvalue()[8:] + b"ID3 " + struct.pack(">I", len(tag)) + tag
    content = tag + plain.getvalue() if suffix == "mp3" else b"FORM" + struct.pack(">I", len(form)) + form
    Path(f"in.{suffix}").write_bytes(content)
    unchanged(f"in.{suffix}", output := Path(f"out.{suffix}"))
    assert b"replaygain" not in output.read_bytes() and (stale or rating in output.read_bytes())
    assert snr_db(read_audio(output)[0], speech(16000)) > 10


def test_a_video_is_never_dropped_without_a_message():
    encode("in.mp4", speech(16000), 16000, "aac", video=True)
    assert unchanged("in.mp4", "out.m4a").left_out == ["video"]
    with pytest.raises(ValueError, match="out.webm: WEBM cannot hold the mpeg4 video"):
        enhance_file(Recording(["in.mp4"]), "out.webm", progress=pytest.fail)
    assert sorted(os.listdir()) == ["in.mp4", "out.m4a"]


@pytest.mark.parametrize("suffix", ["flac", "wav", "aiff", "caf", "ogg", "opus", "mp3", "m4a", "mkv"])
@pytest.mark.parametrize("lacking", [1, 300, 4000])
def test_a_disk_that_fills_gives_an_error_and_no_file(suffix, lacking):
    resource = pytest.importorskip("resource")
    write(whole := Path(f"whole.{suffix}"), signal := speech(16000), 16000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(ValueError, match=f"dry.{suffix}: cannot be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (whole.stat().st_size - lacking, limits[1]))
        try:
            write(f"out/dry.{suffix}", signal, 16000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not os.listdir("out")


def shown_times(name):
    with av.open(name) as file:
        return [frame.time for frame in file.decode(video=0)]


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "aac"), ("mov", "aac"), ("mkv", "aac"), ("webm", "libopus")])
def test_the_aspect_ratio_of_the_container_is_kept(suffix, codec):
    make("square.mp4", codec, picture="libvpx-vp9" if suffix == "webm" else "libx264")
    with av.open("square.mp4") as square, av.open("in.mp4", "w") as wide:
        streams = [wide.add_stream_from_template(stream, opaque=True) for stream in square.streams]
        streams[0].codec_context.sample_aspect_ratio = Fraction(3, 2)
        for packet in square.demux():
            packet.stream = streams[packet.stream.index]
            wide.mux([packet] if packet.size else [])
    unchanged("in.mp4", f"a.{suffix}")
    unchanged(f"a.{suffix}", f"b.{suffix}")
    with av.open(f"b.{suffix}") as file:
        video = file.streams.video[0]
        assert video.sample_aspect_ratio == Fraction(3, 2) and "title" not in video.metadata
    assert len(shown_times(f"b.{suffix}")) == 50


@pytest.mark.parametrize("frames", [20, 21, 22, 23])
def test_video_after_the_end_of_an_edit_list_stays_hidden(frames):
    make("in.mp4", "aac", picture="libx264", options={"movie_timescale": "1000"})
    first, *others = Path("in.mp4").read_bytes().split(b"elst")
    edited = [part[:8] + struct.pack(">I", 40 * frames) + part[12:] for part in others]
    Path("in.mp4").write_bytes(b"elst".join([first, *edited]))
    unchanged("in.mp4", "out.mp4")
    assert shown_times("out.mp4") == pytest.approx(np.arange(frames) / 25)
    assert read_audio("out.mp4")[0].shape[1] == 1920 * frames
    unchanged("in.mp4", "out.mkv")
    assert np.ptp(shown_times("out.mkv")) < frames / 25 + 0.001


def test_a_gap_in_a_transport_stream_stays_in_sync():
    make("in.ts", "ac3", picture="libx264", gap_s=0.5)
    unchanged("in.ts", "out.mp4")
    assert end_of_speech_s("out.mp4") == pytest.approx(2, abs=0.04)


@pytest.mark.parametrize("keep_channels", [False, True])
def test_broadcast_wave_loses_what_is_no_longer_true(keep_channels):
    description = b"sSCENE=4\r\nsTRK1=Boom\r\nsTRK2=Lapel\r\n"
    bext = struct.pack("<256s90xH64x5h180x", description, 2, -2300, 500, -100, -1800, -2000)
    xml = (
        b"<BWFXML><NOTE>Caf\xc3\xa9</NOTE><SPEED><AUDIO_BIT_DEPTH>24</AUDIO_BIT_DEPTH></SPEED>"
        b"<LOUDNESS><LOUDNESS_VALUE>-23</LOUDNESS_VALUE></LOUDNESS>"
        b"<TRACK_LIST><TRACK_COUNT>2</TRACK_COUNT><TRACK><NAME>Boom</NAME></TRACK></TRACK_LIST></BWFXML>"
    )
    soundfile.write(plain := io.BytesIO(), speech(16000, 2).T, 16000, "PCM_24", format="WAV")
    body = b"WAVEbext" + struct.pack("<I", 602) + bext + plain.getvalue()[12:] + b"iXML" + struct.pack("<I", len(xml))
    Path("in.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body + xml)) + body + xml)
    unchanged("in.wav", "out.wav", loudness=-16, keep_channels=keep_channels, subtype="PCM_16")
    new_bext, new_xml = (Path("out.wav").read_bytes().rpartition(name)[2] for name in (b"bext", b"iXML"))
    assert struct.unpack_from("<5h", new_bext, 4 + 412) == (0x7FFF,) * 5
    assert b"sSCENE=4" in new_bext[:260] and (b"sTRK" in new_bext[:260]) == keep_channels
    notes = ElementTree.fromstring(new_xml[4 : 4 + int.from_bytes(new_xml[:4], "little")])
    assert notes.findtext("NOTE") == "Café" and notes.findtext("SPEED/AUDIO_BIT_DEPTH") == "16"
    assert notes.find("LOUDNESS") is None and (notes.find("TRACK_LIST") is not None) == keep_channels

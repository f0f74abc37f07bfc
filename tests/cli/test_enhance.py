"""`revcomp enhance`, on files as people have them."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import revcomp
from revcomp.cli import main
from revcomp.lab.audio import read_audio
from revcomp.lab.audio.filters import as_frames
from revcomp.lab.audio.reading import AudioFile
from tests.enhancement.test_blind import RATE, scene
from tests.lab.audio.test_audio import encode, snr_db
from tests.lab.audio.test_gaps import damage


@pytest.fixture
def take(tmp_path, monkeypatch):
    """(sample, channel) of `in.wav`, which lies in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers take seconds to start
    soundfile.write("in.wav", scene().signal.T / np.abs(scene().signal).max() / 2, RATE)
    return soundfile.read("in.wav")[0]


def enhance(*words):
    return main(["enhance", *words])


def test_a_file_gives_what_python_gives_with_a_summary_and_a_picture(take, capsys):
    assert enhance("in.wav", "-o", "new/dry.wav", "--plot") == 0
    output, rate = soundfile.read("new/dry.wav")
    assert rate == RATE
    assert_allclose(output, revcomp.enhance(take.T, RATE), atol=1e-4)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("channels used: 0, 1, 2, 3", "T60: 0.", "SNR: ab", "real-time factor"))
    assert sorted(os.listdir("new")) == ["dry.wav", "dry.wav.png"]


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.wav", "PCM_U8"),
        ("a.WAV", "PCM_24"),
        ("a.aiff", "FLOAT"),
        ("[live] a.flac", "PCM_24"),
        ("a.ogg", None),
        ("a.mp3", None),
    ],
)
def test_formats_keep_rate_and_length(take, name, subtype):
    soundfile.write(name, take[:20001, :2], 22050, subtype)
    assert enhance(name, "-o", "dry.flac") == 0
    info = soundfile.info("dry.flac")
    assert (info.channels, info.samplerate, info.frames) == (1, 22050, len(soundfile.read(name)[0]))


def test_mono_files_of_one_take_equal_the_multichannel_file(take):
    for index, channel in enumerate(take.T):
        soundfile.write(f"{index}.wav", channel, RATE)
    assert enhance("0.wav", "1.wav", "2.wav", "3.wav", "-o", "a.wav") == enhance("in.wav", "-o", "b.wav") == 0
    assert Path("a.wav").read_bytes() == Path("b.wav").read_bytes()


def test_a_long_file_is_read_in_blocks_without_loss(take):
    soundfile.write("long.wav", np.tile(take[:, :2], (9, 1)), RATE)
    assert enhance("long.wav", "-o", "dry.wav", "--subtype", "float") == 0
    assert_allclose(soundfile.read("dry.wav")[0], revcomp.enhance(np.tile(take.T[:2], 9), RATE), atol=1e-5)


def test_channels_are_kept_on_request_and_a_mix_down_is_announced(take, capsys):
    assert enhance("in.wav", "-o", "mono.wav") == 0
    assert "4 channels are mixed down to mono" in capsys.readouterr().out
    assert enhance("in.wav", "-o", "two.wav", "--keep-channels", "--channels", "2,1", "--plot") == 0
    assert "mixed down" not in capsys.readouterr().out
    expected = revcomp.enhance(take.T[[2, 1]], RATE, keep_channels=True)
    assert_allclose(soundfile.read("two.wav")[0].T, expected, atol=1e-4)
    assert enhance("in.wav", "-o", "all.mp3", "--keep-channels") == 1
    assert "all.mp3: this format cannot hold 4 channels" in capsys.readouterr().err


def test_an_output_that_ends_in_a_slash_is_a_folder(take):
    assert enhance("in.wav", "-o", "new/") == 0
    assert os.listdir("new") == ["in.wav"]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def clips(take, *names):
    """A second of another channel under each name."""
    for name, channel in zip(names, take[:RATE].T, strict=False):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, channel, RATE)


def test_a_folder_as_output_means_separate_takes(take):
    clips(take, "a.wav", "b.wav", "c.flac")
    assert enhance("a.wav", "b.wav", "c.flac", "-o", "dry/") == enhance("b.wav", "-o", "alone.wav") == 0
    assert files_in("dry") == ["a.wav", "b.wav", "c.flac"]
    assert Path("dry/b.wav").read_bytes() == Path("alone.wav").read_bytes()


@pytest.mark.parametrize("output", ["dry", "raw/dry"])
def test_subfolders_are_mirrored_and_a_second_run_gives_the_same(take, output):
    clips(take, "raw/a.wav", "raw/day/a.wav", "raw/day/late/b.flac", "raw/.trash/c.wav")
    for _ in range(2):
        assert enhance("raw", "-o", output, "--overwrite") == 0
        assert files_in(output) == ["a.wav", "day/a.wav", "day/late/b.flac"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("raw/a.wav raw/raw/a.wav -o dry/", "the output of both raw/a.wav and raw/raw/a.wav"),
        ("raw/raw/b.wav raw/a.wav -o raw", "would overwrite the input raw/a.wav"),
        ("raw -o .", "would overwrite the input raw/a.wav"),
        ("raw -o raw/raw", "would overwrite the input raw/raw/a.wav"),
        ("raw/a.wav -o raw/new/../a.wav", "would overwrite the input raw/a.wav"),
        ("raw -o . --overwrite", "would overwrite the input raw/a.wav"),
        ("raw -o raw/raw --overwrite", "would overwrite the input raw/raw/a.wav"),
        ("raw/raw -o raw", "raw/a.wav: already exists; choose another folder, or add --overwrite"),
        ("raw/raw/b.wav raw/raw/a.wav -o raw/", "raw/a.wav: already exists"),
        ("raw -o dry.m4a", "must be a folder"),
    ],
)
def test_a_clash_of_names_is_refused_before_any_work(take, words, message, capsys):
    clips(take, "raw/a.wav", "raw/raw/a.wav", "raw/raw/b.wav")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    assert enhance(*words.split()) == 1
    assert message in capsys.readouterr().err.replace(os.sep, "/")
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


def test_a_folder_keeps_its_formats_and_one_that_cannot_be_written_becomes_wav(take, capsys):
    clips(take, "raw/memo.wav")
    for name in ("memo.m4a", "memo.aac", "note.aac"):
        encode(f"raw/{name}", take.T[:1, :RATE], RATE, "aac")
    encode("raw/film.mp4", take.T[:1, :RATE], RATE, "aac", video=True, tracks=2)
    assert enhance("raw", "-o", "dry") == 0
    assert files_in("dry") == ["film.mp4", "memo.aac.wav", "memo.m4a", "memo.wav", "note.wav"]
    printed = capsys.readouterr().out
    assert printed.count("so the output is a WAV file") == 2 and "audio track 0 (of 2" in printed
    assert "copied unchanged: video, other audio tracks" in printed


def test_several_jobs_give_the_files_and_messages_of_one(take, capsys):
    clips(take, "raw/b.wav", "raw/d.flac", "raw/e.wav")
    shutil.copy("in.wav", "raw/a.wav")
    Path("raw/c.wav").write_text("notes")
    runs = []
    for jobs in "12":
        assert enhance("raw", "-o", "dry", "--jobs", jobs) == 1
        printed = capsys.readouterr()
        lines = [line for line in printed.out.splitlines() if "real-time" not in line]
        runs.append((lines, printed.err, {name: Path("dry", name).read_bytes() for name in files_in("dry")}))
        shutil.rmtree("dry")
    assert runs[0] == runs[1] and "4 of 5 files enhanced" in runs[1][0]


def test_a_file_in_an_output_folder_is_replaced_on_request(take):
    clips(take, "raw/a.wav", "dry/a.wav")
    assert enhance("raw", "-o", "dry", "--overwrite") == enhance("raw/a.wav", "-o", "alone.wav") == 0
    assert Path("dry/a.wav").read_bytes() == Path("alone.wav").read_bytes()


def test_the_files_of_a_take_may_differ_slightly_in_length(take, capsys):
    soundfile.write("0.wav", take[:-1, 0], RATE)
    soundfile.write("1.wav", take[:, 1], RATE)
    assert enhance("0.wav", "1.wav", "-o", "dry.wav", "--plot") == 0
    assert "differ in length by up to 0.06 ms" in capsys.readouterr().out
    take[-1, 0] = 0
    assert_allclose(soundfile.read("dry.wav")[0], revcomp.enhance(take.T[:2], RATE), atol=1e-4)


def test_the_unreadable_part_of_a_file_is_reported(take, capsys):
    encode("a.mp3", take.T[:1], RATE, "mp3")
    length = read_audio("a.mp3")[0].shape[1]
    damage(Path("a.mp3"), (0.25, 0.5))
    assert enhance("a.mp3", "-o", "dry.wav") == 0
    seconds = capsys.readouterr().out.partition("unreadable or missing: ")[2].split()[0]
    assert float(seconds) == pytest.approx(len(take) / RATE / 4, abs=0.1)
    assert soundfile.info("dry.wav").frames == length


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(("options", "cleaned"), [([], 1), (["--track", "0"], 0)])
def test_the_default_track_or_the_chosen_one_is_enhanced(take, suffix, options, cleaned):
    def read(name, track):
        with AudioFile(f"{name}.{suffix}", track) as file:
            return file.read(), file.samplerate

    with av.open(f"in.{suffix}", "w") as file:
        streams = [file.add_stream("alac", rate, layout="mono") for rate in (22050, RATE)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, channel, rate in zip(streams, take.T.copy(), (22050, RATE), strict=False):
            file.mux(stream.encode(next(as_frames([channel[None]], rate, "mono"))) + stream.encode())
    assert enhance(f"in.{suffix}", "-o", f"out.{suffix}", *options) == 0
    assert snr_db(read("out", cleaned)[0][0], revcomp.enhance(*read("in", cleaned))) > 40
    assert_allclose(read("out", 1 - cleaned)[0], read("in", 1 - cleaned)[0])
    assert read("out", None)[1] == RATE


def test_the_length_read_from_a_cut_file_is_printed(take, capsys):
    Path("cut.wav").write_bytes(Path("in.wav").read_bytes()[: 44 + 8 * 20000 + 3])
    assert enhance("cut.wav", "-o", "dry.wav") == 0
    assert "read: 1.25 s" in capsys.readouterr().out and soundfile.info("dry.wav").frames == 20000


@pytest.mark.parametrize("inputs", ["in.wav", "0.wav 1.wav 2.wav 3.wav"])
@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [1, 2, 3]])
def test_chosen_channels_keep_their_numbers_and_positions(take, inputs, rows, capsys):
    for index, channel in enumerate(take.T):
        soundfile.write(f"{index}.wav", channel, RATE)
    positions = np.array([[0.01, 0, 0], [0.05, 0.02, 0], [0, 0.2, 0], [-0.4, 0, 0]])
    np.savetxt("array.txt", positions[rows])
    options = "--channels 3,1,2 --array array.txt --method blocking_ls --subtype float"
    assert enhance(*inputs.split(), *options.split(), "-o", "dry.wav") == 0
    assert "channels used: 1, 2, 3 (of 4" in capsys.readouterr().out
    expected = revcomp.enhance(take.T[[3, 1, 2]], RATE, "blocking_ls", positions=positions[[3, 1, 2]])
    assert_allclose(soundfile.read("dry.wav")[0], expected, atol=1e-6)


def test_the_picture_shows_the_chosen_reference(take, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "revcomp.compendium.display.before_after.save_before_after", lambda *given: drawn.append(given[:2])
    )
    assert enhance("in.wav", "--channels", "2,1", "--plot", "-o", "dry.wav") == 0
    assert drawn == [((Path("in.wav"), 2, 0), (Path("dry.wav"), 0, 0))]


@pytest.mark.parametrize("suffix", ["mp3", "opus"])
def test_a_rate_that_the_output_cannot_hold_is_refused(take, suffix, capsys):
    soundfile.write("fast.wav", take[:, 0], 192000)
    assert enhance("fast.wav", "-o", f"dry.{suffix}") == 1
    assert f"dry.{suffix}: this format cannot hold 192000 Hz" in capsys.readouterr().err


def test_a_bad_file_does_not_stop_a_folder(take, capsys):
    os.mkdir("raw")
    Path("raw/a [bold].wav").write_text("notes")
    shutil.copy("in.wav", "raw/b.wav")
    Path("raw/notes.txt").touch()
    assert enhance("raw", "-o", "dry") == 1
    assert os.listdir("dry") == ["b.wav"]
    printed = capsys.readouterr()
    assert "a [bold].wav: not readable as audio" in printed.err and "extension): notes.txt" in printed.out


@pytest.mark.parametrize(("factor", "remark"), [(1, "channel 1 is a copy of channel 0"), (0, "channel 1 is silent")])
def test_a_useless_channel_is_named(take, factor, remark, capsys):
    soundfile.write("stereo.wav", np.outer(take[:, 0], [1, factor]), RATE)
    assert enhance("stereo.wav", "-o", "dry.wav") == 0
    assert remark in capsys.readouterr().out
    assert 0.5 < soundfile.read("dry.wav")[0].std() / take[:, 0].std() <= 1


def test_an_output_that_would_clip_is_scaled_and_the_gain_reported(take, capsys):
    expected = revcomp.enhance(take.T, RATE)
    soundfile.write("loud.wav", 1.5 * take / np.abs(expected).max(), RATE, "FLOAT")
    assert enhance("loud.wav", "-o", "dry.wav", "--subtype", "PCM_16") == 0
    assert "peak of +3.5 dBFS would clip, so the output is scaled by a gain of -3.6 dB" in capsys.readouterr().out
    assert_allclose(soundfile.read("dry.wav")[0], 0.99 * expected / np.abs(expected).max(), atol=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("short.wav", "short.wav: too short"),
        ("empty.wav", "empty.wav: too short"),
        ("nan.wav", "nan.wav: sample 9000"),
        ("text.wav", "text.wav: not readable as audio"),
        ("missing.wav", "missing.wav: no such file"),
        ("mono.wav slow.wav", "slow.wav: its rate is 8000 Hz"),
        ("mono.wav short.wav", "short.wav: its length is 100"),
        ("in.wav --array array.csv", "array.csv"),
        ("in.wav --method wpe", "there is no method 'wpe'"),
        ("mono.wav --method psd_ls", "mono.wav: method psd_ls needs 2 channels"),
        ("in.wav --channels 1,4", "in.wav: there is no channel 4"),
        ("in.wav --channels 1,1", "channel 1 is listed twice"),
        ("in.wav --channels -1", "'-1' is not a channel's number"),
        ("in.wav --channels 1,left", "'left' is not a channel's number"),
        ("in.wav --channels 0,1,2 --array array.csv", "array.csv"),
        ("dry.wav", "would overwrite the input"),
        ("in.wav --loudness 16", "from -60 to -5 LUFS, such as -16 or -23, got 16"),
        ("in.wav --loudness nan", "LUFS, such as -16 or -23, got nan"),
        ("in.wav --track 1", "in.wav: there is no audio track 1"),
        ("in.wav --track -1", "in.wav: there is no audio track -1"),
        ("in.wav --jobs 0", "--jobs must be at least 1"),
        ("in.wav --subtype mpeg_layer_iii", "dry.wav: cannot be written as MPEG_LAYER_III"),
    ],
)
def test_a_fault_is_named_and_the_old_output_stays(take, words, message, capsys):
    soundfile.write("short.wav", take[:100, 0], RATE)
    soundfile.write("mono.wav", take[:, 0], RATE)
    soundfile.write("slow.wav", take[:, 0], 8000)
    soundfile.write("nan.wav", np.where(np.arange(len(take)) == 9000, np.nan, take[:, 0]), RATE, "FLOAT")
    whole = Path("in.wav").read_bytes()
    others = {"empty.wav": b"", "text.wav": b"notes", "dry.wav": whole}
    for name, content in (others | {"array.csv": b"x,y\n0,0\n0.1,0\n"}).items():
        Path(name).write_bytes(content)
    before = set(os.listdir())
    assert enhance(*words.split(), "-o", "dry.wav") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert set(os.listdir()) == before and Path("dry.wav").read_bytes() == whole


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("number", "inputs"),
    [(signal.SIGINT, "a.wav"), (signal.SIGTERM, "a.wav"), (signal.SIGINT, "a.wav b.wav c.wav --jobs 2")],
    ids=["Ctrl-C", "kill", "Ctrl-C with workers"],
)
def test_an_interrupt_leaves_no_output(take, number, inputs):
    for name in "abc":
        soundfile.write(f"{name}.wav", np.tile(take, (100, 1)), RATE)
    with subprocess.Popen(
        [sys.executable, "-m", "revcomp", "enhance", *inputs.split(), "-o", "out/"],
        start_new_session=True,  # a terminal signals the whole group
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        assert process.stderr.readline().endswith("%\n")
        assert os.listdir("out")
        os.killpg(process.pid, number)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 130
    assert not os.listdir("out")


def test_an_installation_where_nothing_can_be_written(take, tmp_path):
    """Permissions do not bind root, so a file stands wherever a cache folder would go."""
    site = tmp_path / "site"
    shutil.copytree(Path(revcomp.__file__).parent, site / "revcomp", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(site), "HOME": str(tmp_path / "in.wav"), "PATH": os.environ["PATH"]}
    before = sorted(site.rglob("*"))
    command = [sys.executable, "-m", "revcomp", "enhance", "in.wav", "-o", "dry.wav", "--plot"]
    subprocess.run(command, env=environment, check=True)
    assert_allclose(soundfile.read("dry.wav")[0], revcomp.enhance(take.T, RATE), atol=1e-3)
    assert sorted(site.rglob("*")) == before

"""`enhance` says where it has removed loud sound."""

import re

import numpy as np
import pytest
import soundfile

from revcomp.cli import main
from revcomp.enhancement import Settings
from revcomp.enhancement.removals import PARTS, Removals, describe
from tests.enhancement.test_tracks import RATE, clean, hiss, voice

SYLLABLES = np.array([[3, 2, 0.5, 0.1], [1, 0.3, 0.05, 0.01], [0.5, 4, 2, 0.5], [1, 0.7, 0.3, 0.04]])  # a second


def speech(seconds):
    """The powers (2, segment, PARTS) of input and output."""
    return np.tile(SYLLABLES, (2, seconds, 1))


def sound(seconds, power=1.0, kept=0.01):
    return np.multiply.outer([power, kept * power], np.ones((round(4 * seconds), PARTS)))


def found(*sources, noise=1e-4, block=1000):
    """The stretches for sources that are each a list of pieces, in blocks of so many segments."""
    joined = [np.concatenate(pieces, axis=1) + sound(0.25, noise) for pieces in sources]
    removals = Removals()
    for start in range(0, joined[0].shape[1], block):
        parts = [(source, *powers[:, start : start + block]) for source, powers in enumerate(joined)]
        removals.add(len(parts[0][1]) / 4, parts)
    return removals.stretches()


@pytest.mark.parametrize("block", [7, 20, 1000])
@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_the_times_do_not_depend_on_blocks_or_level(block, scale):
    pieces = [sound(3), speech(4), sound(5, 0.4), speech(6), sound(2, 10)]
    assert found([scale * piece for piece in pieces], noise=0, block=block) == [(0, 3), (7, 12), (18, 20)]


@pytest.mark.parametrize("noise", [1e-4, 0.1, 1, 2])
def test_a_pause_in_the_usual_noise_is_not_reported(noise):
    assert found([speech(4), sound(10, 0), speech(4)], noise=noise) == []
    assert found([speech(4), sound(10, 6 * noise + 1), speech(4)], noise=noise) == [(4, 14)]


OTHERS = {
    "faint": sound(5, 0.03),
    "kept": sound(5, kept=0.3),
    "a bang": sound(1, 100),
    "a tail with a T60 of 3 s": sound(5) * 10 ** (-2 * np.arange(20 * PARTS) / 16).reshape(-1, PARTS),
    "reverberation after each syllable": np.tile(np.hstack([sound(0.25, 3, 1), sound(0.75, 0.5)]), (1, 5, 1)),
}


@pytest.mark.parametrize("other", OTHERS)
def test_other_sounds_are_not_reported(other):
    assert found([speech(4), OTHERS[other], speech(4)]) == []


def test_neighbours_are_merged():
    pieces = [speech(4), sound(1.5), sound(1, 0), sound(3), speech(1), sound(2), speech(3), sound(2)]
    assert found(pieces) == [(4, 12.5), (15.5, 17.5)]


def test_a_recording_without_speech_is_reported_unless_silent():
    assert found([sound(2, 0), sound(6), sound(2, 0)]) == [(2, 8)]
    assert found([sound(6, 0)], noise=0) == Removals().stretches() == []


def test_each_source_has_its_own_level_or_else_that_of_the_speech():
    assert found([speech(9)], [speech(4) / 100, sound(5, 0.01)]) == [(4, 9)]
    assert found([speech(9)], [sound(9, 0.01)]) == []
    assert found([speech(9)], [sound(3, 0), sound(6)]) == [(3, 9)]


def test_a_silent_block_keeps_the_time():
    removals = Removals()
    removals.add(10, [])
    removals.add(3, [(0, *sound(3))])
    assert removals.stretches() == [(10, 13)]


def test_a_long_list_is_cut_to_the_longest():
    text = describe([(100 * n, 100 * n + 3) for n in range(20)] + [(3599.7, 3727)], network=True)
    assert text.count("from ") == 8 and "from 0:00 to 0:03, " in text
    assert "from 1:00:00 to 1:02:07, and in 13 more of 21 places" in text and "--method classic" in text
    assert "classic" not in describe([(0, 3)], network=False)


def times(text):
    return [int(second) for span in re.findall(r"from 0:(\d\d) to 0:(\d\d)", text) for second in span]


def test_a_burst_of_noise_is_reported_across_blocks(tmp_path, capsys):
    burst = hiss(3 * RATE, level=0.03)[::-1]
    signal = np.r_[voice(0)[: 5 * RATE], burst, voice(0)[: 4 * RATE]] + hiss(12 * RATE)
    for keep_channels in (False, True):
        said = clean(signal, keep_channels=keep_channels, settings=Settings(block_s=7.0))[1]
        assert times(said) == pytest.approx([5, 8], abs=1)
    assert clean(signal, max_suppression_db=12)[1] == ""
    soundfile.write(tmp_path / "in.wav", signal, RATE)
    assert main(["enhance", str(tmp_path / "in.wav"), "-o", str(tmp_path / "out.wav")]) == 0
    assert times(capsys.readouterr().out) == pytest.approx([5, 8], abs=1)

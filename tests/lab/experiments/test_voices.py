import numpy as np
import pytest

from revcomp.lab import corpus, rooms, splits
from revcomp.lab.experiments import voices
from revcomp.lab.measures.alignment import find_delay


def test_the_level_difference_is_that_of_the_voice_alone():
    room, speech = rooms.simulated_room(0.3, 1.0).select([0, 1]), corpus.embedded_speech()[0].signal[:48000]
    recording = voices.between_speech(room, speech, 7 * voices.synthetic_vowel(1).signal, np.random.default_rng(0))
    microphone, dry = recording.signal[0], recording.dry
    assert (recording.in_voice.sum(), recording.in_speech.sum()) == (16000, 48000)
    assert not dry[~recording.in_voice & ~recording.in_speech].any() and find_delay(dry, microphone, 16000) == 0
    assert dry[recording.in_voice].std() == pytest.approx(dry[recording.in_speech].std(), rel=0.02)
    assert recording.level_difference_db(0.2 * microphone) == pytest.approx(0)
    assert recording.level_difference_db(microphone * np.where(recording.in_voice, 0.05, 0.5)) == pytest.approx(-20)


def test_each_kind_and_person_has_one_clip(data_dir):
    clips = voices.clips("validation")
    assert {clip.kind for clip in clips} == set(voices.KINDS)
    assert {clip.person for clip in clips} == set(splits.HELD_OUT["voices"]["validation"])
    assert len({(clip.kind, clip.person) for clip in clips}) == len(clips)
    notes = next(clip.signal for clip in clips if clip.person == "vocalset-m2")
    assert len(notes) == voices.CLIP_S * voices.RATE

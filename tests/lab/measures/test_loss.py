import numpy as np
import pytest

from revcomp.lab.measures import Unmeasurable, speech_loss

RATE = 16000
LOW, HIGH, OTHER = (np.sin(2 * np.pi * hertz * np.arange(4 * RATE) / RATE) for hertz in (500, 2000, 5000))


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        (LOW + HIGH, 0),
        (-1e-3 * (LOW + HIGH), 0),  # neither level nor phase counts
        (LOW + HIGH + OTHER, 0),  # nor does an excess
        (LOW, 1 / 2),
        (LOW + HIGH / 3, 1 / 8),  # scaled to fit, the tones are 3/2 and 1/2: a quarter of one is missing
        (0 * LOW, 1),
    ],
)
def test_it_is_the_share_of_the_energy_that_is_missing(output, loss):
    assert speech_loss(LOW + HIGH, output, RATE) == pytest.approx(loss, abs=0.005)


@pytest.mark.parametrize(("level_db", "loss"), [(-20, 0.5), (-40, 0)])
def test_all_active_frames_count_alike_and_pauses_not_at_all(level_db, loss):
    direct = np.r_[LOW, 10 ** (level_db / 20) * LOW]
    assert speech_loss(direct, np.r_[LOW, 0 * LOW], RATE) == pytest.approx(loss, abs=0.01)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="equally long"):
        speech_loss(LOW, LOW[1:], RATE)
    with pytest.raises(Unmeasurable, match="silent"):
        speech_loss(0 * LOW, LOW, RATE)

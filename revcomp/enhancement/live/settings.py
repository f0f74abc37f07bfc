"""The switches and tuned numbers that the live chain has of its own. All were set on simulated rooms."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    """The switches `wpe` and `learnt` of `Stream`, and tuned constants, which may change in any release.

    A memory is the time constant of a recursive average.
    """

    wpe: bool = True
    learnt: bool = True  # if false, the post-filter is the Wiener gain alone

    # Channels
    offset_memory_s: float = 0.5
    level_memory_s: float = 3.0
    muted_db: float = 30.0  # under the others, for one frame
    dead_db: float = 20.0  # between its peaks and those of the loudest
    alive_db: float = 14.0
    lone_rise_db_per_s: float = 60.0  # of the peaks of a channel that is louder than all others

    # Mutes that are not exact zeros
    white_correlation: float = 0.3  # of neighbouring samples; dither has less, and the noise of a room has more
    floor_memory_s: float = 3.0
    floor_known_s: float = 0.3  # less sound may be a single word, whose least energy is not the noise
    drop_db: float = 20.0  # under the least energy in the memory,
    fade_s: float = 0.08  # within this time
    steady_db: float = 6.0
    quieter_s: float = 0.25  # faint for longer, and followed by sound without the former noise: the room has changed
    jump_db: float = 30.0  # that ends a muted start,
    jump_s: float = 0.024  # within this time
    apart_db: float = 15.0  # between a channel that is muted alone and the loudest

    # WPE
    prediction_delay_s: float = 0.024
    tap_s: float = 0.016
    span_s: float = 0.27  # with one microphone; M of them need 1 / sqrt(M) of that
    span_at_hz: tuple[float, ...] = (3000, 5000, 8000, 8001)
    span_shares: tuple[float, ...] = (1.0, 0.5, 0.35, 0.0)
    round_s: float = 0.64  # in which every bin's filter is solved once
    wpe_memory_s: float = 6.0
    ridge: float = 10.0  # times M + 1, at 1 kHz and for the first tap. It grows in step with the frequency,
    ridge_growth: float = 1.2  # and by this factor with each tap
    peak_t60_s: float = 1.0  # of the held peak, 30 dB under which no frame counts as quieter

    # The beamformer
    onset_s: float = 0.028  # an onset exceeds the mean power over this memory
    steering_round_s: float = 0.128
    steering_memory_s: float = 0.8
    sure_onsets: float = 10.0  # the beam leans towards the first microphone until its fit is worth so many onset bins,
    sure_share: float = 0.1  # and this share of all
    interference_memory_s: float = 3.0
    inverse_round_s: float = 0.512
    loading: float = 0.005
    young_s: float = 0.02  # times M: until then the interference is taken for uncorrelated
    moved_s: float = 0.00006  # a jump of the delays, after which WPE keeps only
    moved_memory: float = 0.05  # this share of its moments

    # Noise, the late PSD and the Wiener gain
    smoothing_s: float = 0.06
    minimum_s: float = 1.0  # the noise is the least level in one to two such spans,
    minimum_bias: float = 1.8  # times this
    tail_t60_s: float = 0.4
    tail_onset_s: float = 0.032
    late_weight: float = 0.15
    prior_memory_s: float = 0.1
    gain_floor: float = 0.1
    mean_memory_s: float = 4.0  # of the power against which the network sees all others
    beam_share: float = 0.3  # over M², mixed into the network's output, which a speech recogniser needs


DEFAULTS = StreamSettings()

"""Every switch and tuned number of the blind chain. All are ours, and were set on simulated rooms."""

from dataclasses import dataclass

Band = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Switches for the stages of `enhance`, for example to measure what one stage contributes.

    Only the switches below are a stable interface. The other fields are tuned constants, whose names and values may
    change in any release. All arguments are keywords, and all switches are on by default.

    Parameters
    ----------
    remove_offset : bool
        Remove a DC offset.
    find_tracks : bool
        Find separate tracks and faulty channels. If false, all channels that are not silent are one array.
    wpe : bool
        Subtract the reverberation that weighted prediction error (WPE) predicts.
    spare_dry_speech : bool
        Reduce the dereverberation if the speech has little reverberation.
    beamformer : bool
        Apply the MVDR beamformer of [1]_, Eq. (8). If false, the first microphone takes the place of its output.
    late_psd : bool
        Estimate the late reverberation PSD. If false, the beamformer and the post-filter suppress only noise.
    post_filter : bool
        Apply the single-channel post-filter.
    learnt : bool
        Correct the post-filter with the neural network. The method ``"classic"`` switches this off.

    References
    ----------
    .. [1] S. Braun et al., "Evaluation and comparison of late reverberation power spectral density estimators",
       IEEE/ACM Trans. Audio, Speech, Lang. Process., 2018.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> noise = np.random.default_rng(0).standard_normal(32000)
    >>> without = revcomp.enhance(noise, 16000, settings=revcomp.Settings(post_filter=False))
    >>> bool(without.std() > 2 * revcomp.enhance(noise, 16000).std())
    True
    """

    # The stages, in their order
    remove_offset: bool = True
    find_tracks: bool = True
    wpe: bool = True
    spare_dry_speech: bool = True
    beamformer: bool = True
    late_psd: bool = True
    post_filter: bool = True
    learnt: bool = True

    # Blocks and frames
    block_s: float = 15.0  # at most; every filter and statistic is estimated afresh in each block
    overlap_s: float = 1.0  # cross-faded over its middle half, clear of the edges of both blocks
    hop_s: float = 0.016  # half the window; the learnt stage knows no other
    offset_s: float = 1.0  # a DC offset may drift, but more slowly than this
    max_gain: float = 4.0  # that brings the output back to the level of the input's speech
    pause_db: float = 20.0  # an output this far under the loudest block's is taken for a pause

    # Channels and tracks
    level_bands_hz: tuple[float, ...] = (100, 450, 900, 1600, 2600, 4000)
    speech_rise_db: float = 8.0  # by which speech, unlike noise, rises and falls again within a second
    same_timbre: float = 0.12  # beeps and bursts: the shares of the bands stay this near to their usual ones
    related_sigmas: float = 10.0  # height of the correlation of channels that share a sound; others reach 8
    related_after_s: float = 2.0  # less shows too little, and its channels count as related
    inverted_ratio: float = 1.3  # of the correlation's negative peak to its positive one
    word_separation_db: float = 17.0  # separate tracks: the bleed one way plus the bleed back, for a single word,
    talker_separation_db: float = 8.0  # or for
    talker_share: float = 0.15  # this share of the words
    faint_peak_allowance: float = 0.3  # dB of bleed for each dB that a peak lies under the highest
    dropout_db: float = 15.0  # under a channel's usual level against another,
    dropout_share: float = 0.02  # in this share of the other's loud frames
    steady_range_db: float = 3.0  # of the timbre within a word's time, if a microphone gives only noise or hum
    speech_range_db: float = 6.0  # by which the timbre of a working one then varies more,
    failure_db: float = 10.0  # or by which it lies closer to its noise floor
    drowned_db: float = 4.0  # above its lowest level, steady sound is more than a channel's own noise floor
    same_signal: float = 0.9  # correlation of a clipped channel and its safety track, away from the peaks
    same_source_db: float = 6.0  # by which a talker's level may change from one block to another
    drier_db: float = 0.7  # a gap in `Level.against` that the microphones of one array do not show
    noisier_db: float = 15.0
    fainter_db: float = 8.0
    gate_above_floor_db: float = 4.0
    gate_margin_db: float = 10.0  # by which bleed may exceed the least that was seen of it
    gate_t60_s: float = 1.0  # assumed for the bleed

    # Noise
    quiet_reach_hz: float = 250.0
    quiet_share: float = 0.05  # of the frames: their level is the floor
    quiet_margin: float = 1.7  # a frame is quiet up to this multiple of the floor
    pause_within_s: float = 1.5  # a shorter signal may hold no pause, and its noise estimate is trusted less
    noise_shrinkage: float = 0.1  # of Φv towards its diagonal
    muted_db: float = 3.0  # under the floor that the speech stands on
    steady_db: float = 1.0  # between the 2nd and the 12th percentile of a band that is often down to its noise

    # T60, from free decays
    fall_bands_hz: tuple[float, ...] = (200, 600, 1100, 1800, 2800, 4200)
    fall_skipped_db: float = 10.0  # the top of a fall belongs to the direct sound
    fall_min_db: float = 6.0
    fall_min_frames: int = 4
    fall_above_noise: float = 2.5
    fall_quantile: float = 0.4  # under a half, since some falls are the voice's own slow fading
    min_falls: int = 3
    t60_spread: Band = (0.8, 1.35)  # factors on the measured T60 that held the truth in nine of ten simulated rooms,
    voice_decay_s: float = 0.08  # with this taken off the lower end
    usual_t60_s: float = 0.4  # where there are fewer
    t60_range_s: Band = (0.1, 2.0)

    # WPE
    prediction_delay_s: float = 0.024
    span: float = 0.55  # of T60 is predicted from, with one microphone; M of them need 1 / sqrt(M) of that
    longest_t60_s: float = 1.0  # beyond it the span no longer grows
    first_span: float = 0.45  # of the second filter's
    span_at_hz: tuple[float, ...] = (3000, 5000, 8000, 12000)
    span_shares: tuple[float, ...] = (1.0, 0.5, 0.5, 0.2)
    frames_per_weight: int = 5  # with fewer, the filter starts to predict the speech itself
    short_s: Band = (1.0, 3.5)  # one microphone's span grows from 0 between these: a held vowel can fill so little
    first_floor: float = 1.5  # of the speech power that weights the frames, in units of the noise PSD
    second_floor: float = 0.7
    dry_db: Band = (-24.0, -20.0)  # of the speech is predictable from its past: with no room, and in the driest rooms
    dry_band_hz: Band = (200.0, 3500.0)

    # Talkers
    locating_hz: float = 7000.0  # the highest bin that locates a talker
    max_delay_s: float = 0.006  # between two microphones: about 2 m
    segment_s: float = 0.75  # each segment proposes one position
    turn_s: float = 0.4  # positions are compared over this time
    max_positions: int = 8
    better_fit: float = 0.15  # a further position must fit its frames this much better than the positions so far,
    min_evidence: float = 15.0  # and gain this many onset bins of perfect fit
    switch_cost: float = 4.0  # in the same unit
    gain_reach_hz: float = 500.0

    # The coherence Γ
    fitted_hz: Band = (100.0, 7000.0)
    diffuse_share: float = 0.8  # of Γ; the rest is the sample itself, which knows the room and the microphones
    coherence_loading: float = 0.005
    spacing_bias: float = 0.85  # noise in the sample lowers its coherence, so the fit overestimates the distance

    # The late PSD
    tail_time: float = 0.8  # of T60, since the past power that drives the tail is itself reverberant
    tail_bands_hz: tuple[float, ...] = (125, 400, 800, 1400, 2200, 3400, 5000, 7500)
    tail_exceeds: float = 0.1  # share of the frames in which the tail may exceed the observed power
    tail_above_noise: float = 10.0
    tail_min_frames: int = 10
    late_weight: float = 1.7  # the fitted tail is a lower bound

    # The post-filter
    noise_weight: float = 1.2
    prior_weight: float = 0.9  # of the last output in the decision-directed ξ
    backward_share: float = 0.25  # of that estimate is run backwards in time, which spares the onsets
    envelope_s: float = 0.0005  # cepstral coefficients below this quefrency follow the speech unsmoothed
    fine_memory: float = 0.5  # of the others, per frame and in each direction
    min_ratio: float = 0.03
    gain_floor: float = 0.1
    beam_share: float = 0.2  # over M², mixed into the network's output, which a speech recogniser needs
    short_share_factor: float = 1.5  # on it at the lower end of `short_s`, where the network has little context


DEFAULTS = Settings()

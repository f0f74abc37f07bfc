"""Constants of our own that a plain form and its compiled twin must share. No option sets them."""

# Newton steps safeguarded by bisection
TOLERANCE = 1e-7  # relative size of the last step; the error left after it is about its square
MAX_STEPS = 100
PATIENCE = 7  # steps, after which each must halve the bracket, so that a search cannot oscillate
UNTRIED = -1.0  # lower end of a bracket while φd = 0 has not been evaluated

# CDR
MAX_COHERENCE = 1 - 1e-10  # the magnitude to which an observed coherence is limited
LEAST_POWER = 1e-12  # share of a microphone's power that is left when subtracting the noise would take all

# Our reconstruction of the CTF estimator
TAPER_DB = 40.0  # by which the last tap's prior variance lies under the first one's
INITIAL_VARIANCE = 0.1
PROCESS_VARIANCE = 1e-4

# The combined estimator
GAIN_LIMIT = 30.0  # the learnt gain stays within this factor of 1
GAIN_REACH = 2  # bins on each side with which a bin shares its gain
GAIN_STEP = 0.5  # share of a full scoring step: frames overlap, so each one's evidence is only partly new
LEAST_NOISE = 1e-10  # share of a frame's power that counts as noise even if the model has none
TIE_BREAK = 1e-3  # weight of Φv in the choice of the channels

# Dead and duplicated microphones
DEAD = 1e-14  # a channel with less than this share of the strongest one's power carries nothing
FAINT = 1e-3  # a channel with less than this share of the power that it should have holds only its own noise
COPY = 1e-3  # share of a channel's power that its original leaves unexplained

TINY = 1e-300  # keeps 0 / 0 at 0
LEAST_VARIANCE = 1e-150  # stands for "no noise" where a variance is divided by

"""Both papers as printed, in plain NumPy: arrays in, arrays out, with no files and no printing.

A number in parentheses at the end of a line is that of the paper's equation. "Ours" marks what the paper does not say.

Braun et al. (2018)
    model.py        what is taken as known, Eqs. (1) to (3)
    field.py        the plane wave and the diffuse field, Eq. (4)
    transform.py    the STFT, Sec. VIII-A
    estimators/     the late reverberation PSD, Secs. III to V
    wiener.py       the multichannel Wiener filter, Eq. (8)
    cepstral.py     a speech PSD for that filter that is not the paper's; cepstral_constants.py has its constants
    bias.py         bias compensation, Sec. VII
    online.py       an estimator and the filter, frame by frame
    notation.py     the shorthand in which the equations are written

Schmid et al. (2012)
    ml_bench.py     ML-BENCH; framing.py cuts its input into frames

What the papers leave to us
    loading.py      the diagonal loading of Γ
    decay.py        the late onset, and the decay model from T60 and DRR
    constants.py    other constants of our own
    faults.py       dead and duplicated microphones
    arrays.py, checks.py    array types, and checks of the input

`_fast/` has a compiled twin of each slow function. It gives the same result, and runs unless `backend="numpy"`.
"""

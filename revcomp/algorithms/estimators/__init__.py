"""Estimators of the late reverberation PSD φd, Braun et al. (2018). The register below names each one's function.

blocking.py     Sec. III-A, Eqs. (9) to (29): blocking_ls, blocking_ml_root, blocking_ml_newton, lcmv
joint.py        Sec. III-B, Eqs. (30) to (35) and (47) to (51): ml_newton, psd_ls
em.py           Sec. III-B2, Eqs. (36) to (46): em_estimated, em_diffuse
indirect.py     Sec. IV, Eqs. (52) to (54): cdr
temporal.py     Sec. V, Eqs. (55) to (58): lrsv, ctf
evd.py          Kodrasi and Doclo (2018)
combined.py     ours

likelihood.py has what the ML methods share, options.py every option, and estimator.py the loop over frequencies.
"""

import inspect
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from .._fast import blocking as fast_blocking
from .._fast import combined as fast_combined
from .._fast import em as fast_em
from .._fast import evd as fast_evd
from .._fast import indirect as fast_indirect
from .._fast import joint as fast_joint
from .._fast import temporal as fast_temporal
from ..arrays import Real
from ..checks import Backend, as_psd, as_spectrum, suggestion
from ..model import Model
from . import blocking, combined, em, evd, indirect, joint, temporal
from .estimator import Estimator, has_rank_above_one
from .options import LOADED, SMOOTHED, UNLOADED

__all__ = ["ESTIMATORS", "INFO", "Estimator", "estimate", "estimate_joint", "find_estimator", "options_of"]

# In the order of Table I: the equations, their compiled twin, and the table's label, family and kind of processing.
# fmt: off
_REGISTER = (
    Estimator(blocking.blocking_ls, fast_blocking.blocking_ls,
              "Blocking PSD LS", "blocking", "online / closed-form", UNLOADED),
    Estimator(blocking.blocking_ml_root, fast_blocking.blocking_ml_root,
              "Blocking ML root", "blocking", "online / polyn. rooting", LOADED, gives_speech=True),
    Estimator(blocking.blocking_ml_newton, fast_blocking.blocking_ml_newton,
              "Blocking ML Newton", "blocking", "online / iterative", LOADED),
    Estimator(blocking.lcmv, fast_blocking.lcmv,
              "BF LCMV", "blocking", "online / closed-form", UNLOADED),
    Estimator(joint.ml_newton, fast_joint.ml_newton,
              "ML Newton", "joint", "online / iterative", LOADED, gives_speech=True),
    Estimator(em.em_estimated, fast_em.em_estimated,
              "ML-EM est. coh.", "joint", "batch / iterative", LOADED, gives_speech=True, causal=False),
    Estimator(em.em_diffuse, fast_em.em_diffuse,
              "ML-EM diff. coh.", "joint", "batch / iterative", LOADED, gives_speech=True),
    Estimator(joint.psd_ls, fast_joint.psd_ls,
              "PSD LS", "joint", "online / closed-form", UNLOADED, gives_speech=True),
    Estimator(indirect.cdr, fast_indirect.cdr,
              "CDR", "indirect", "online / closed-form", UNLOADED),
    Estimator(temporal.lrsv, fast_temporal.lrsv,
              "LRSV", "temporal", "online / closed-form", SMOOTHED, separable=None),
    Estimator(temporal.ctf, fast_temporal.ctf,
              "CTF (reconstruction)", "temporal", "online / recursive", SMOOTHED, separable=None),
    Estimator(evd.evd, fast_evd.evd,
              "EVD", "later", "online / eigenvalues", LOADED, separable=has_rank_above_one),
    Estimator(combined.combined, fast_combined.combined,
              "Combined", "later", "online / recursive", {"loading": None}, separable=None, across_bins=True),
)
# fmt: on


class _ByName(dict[str, Callable[..., Real]]):
    """The estimators by name: the eleven of Braun et al. (2018) in the order of Table I, then `evd` and `combined`.

    Each is a function (spectrum, model, **options) -> φd, like `estimate`. In Jupyter, `psd_ls?` shows the formula
    and the options of the one below, and `psd_ls??` its equations in NumPy. You may add functions of your own.

    References
    ----------
    Braun et al. (2018), Table I, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import revcomp
    >>> psd_ls = revcomp.ESTIMATORS["psd_ls"]
    >>> psd_ls.options
    {'beta': None, 'time_constant_s': None, 'loading': 0.0}
    """


INFO: dict[str, Estimator] = {entry.name: entry for entry in _REGISTER}
ESTIMATORS: dict[str, Callable[..., Real]] = _ByName(INFO)  # open to a user's own functions, unlike INFO


def estimate(
    estimator: str | Callable[..., Any],
    spectrum: ArrayLike,
    model: Model,
    *,
    backend: Backend = "numba",
    **options: Any,
) -> Real:
    """Estimate the late reverberation PSD φd of Eq. (3) in every frame of a signal.

    No state is kept between calls: each starts its averages from zero. To work frame by frame, use `OnlineMwf`.

    Parameters
    ----------
    estimator : str or callable
        A name in `ESTIMATORS`, or a function of your own, (spectrum, model, **options) -> (freq, frame).
    spectrum : (mic, freq, frame)
        From `stft`. A function of your own gets a copy.
    model : Model
        The steering vector, the coherence and the noise PSD matrix.
    backend : "numba" or "numpy"
        "numpy" runs the printed equations in the files beside this one. "numba" runs their compiled twins, which
        give the same result far faster.
    **options
        The estimator's own. `help(revcomp.ESTIMATORS[name])` lists them, with its formula.

    Returns
    -------
    psd : (freq, frame)
        Real, finite and never negative; exactly 0 where the method's answer is not positive.

    References
    ----------
    Braun et al. (2018), Secs. III to V, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> psd = revcomp.estimate("psd_ls", scene.spectrum, scene.model, time_constant_s=0.1)
    >>> printed = revcomp.estimate("psd_ls", scene.spectrum, scene.model, time_constant_s=0.1, backend="numpy")
    >>> psd.shape, np.allclose(psd, printed)
    ((513, 64), True)
    """
    function = find_estimator(estimator)
    if isinstance(function, Estimator):
        return function(spectrum, model, backend=backend, **options)
    name = estimator if isinstance(estimator, str) else _name_of(function)
    values = as_spectrum(spectrum, model)
    if backend != "numba":  # an option like any other of that function
        options["backend"] = backend
    try:
        result = function(values.copy(), model, **options)
    except (Exception, SystemExit) as error:
        raise ValueError(f"estimator {name} raised {type(error).__name__}: {error}") from error
    if not hasattr(result, "shape"):
        raise ValueError(f"estimator {name} must return an array of shape (freq, frame), got {type(result).__name__}")
    return as_psd(result, values, f"the result of estimator {name}", floor=True)


def estimate_joint(
    estimator: str | Estimator, spectrum: ArrayLike, model: Model, *, backend: Backend = "numba", **options: Any
) -> tuple[Real, Real]:
    """Estimate both the late reverberation PSD φd and the desired signal's PSD φx of Eq. (2).

    Parameters
    ----------
    estimator : str
        "blocking_ml_root", "ml_newton", "em_estimated", "em_diffuse" or "psd_ls".
    spectrum, model, backend, **options
        As in `estimate`.

    Returns
    -------
    phi_d, phi_x : (freq, frame)

    References
    ----------
    Braun et al. (2018), Sec. III-B and Table I, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> phi_d, phi_x = revcomp.estimate_joint("psd_ls", scene.spectrum, scene.model)
    >>> round(phi_x[100:].mean() / phi_d[100:].mean())  # the DDR of 0 dB
    1
    """
    function = find_estimator(estimator)
    if not (isinstance(function, Estimator) and function.gives_speech):
        able = ", ".join(name for name, entry in INFO.items() if entry.gives_speech)
        raise ValueError(f"{_name_of(function)} does not estimate the speech PSD; choose from {able}")
    phi_d, phi_x, *_ = function.run(spectrum, model, backend, options, speech=True)
    return phi_d, phi_x


def options_of(estimator: str | Callable[..., Any]) -> set[str]:
    """Names of the keyword options that an estimator takes."""
    function = find_estimator(estimator)
    if isinstance(function, Estimator):
        return set(function.options)
    parameters = list(inspect.signature(function).parameters.values())[2:]
    return {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def find_estimator(estimator: str | Callable[..., Any]) -> Callable[..., Any]:
    """The function of that name, or the function itself."""
    if callable(estimator):
        return estimator
    if not isinstance(estimator, str):
        raise ValueError(f"estimator must be a name or a function, got {type(estimator).__name__}")
    if estimator not in ESTIMATORS:
        raise ValueError(f"there is no estimator {estimator!r}{suggestion(estimator, ESTIMATORS)}")
    return ESTIMATORS[estimator]


def _name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, Estimator):
        return function.name
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)

"""Estimators of the late reverberation PSD φd. To add one, give it a line in the register below."""

import inspect
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from ..arrays import Real
from ..checks import as_psd, as_spectrum, suggestion
from ..model import Model
from . import blocking, combined, em, evd, indirect, joint, temporal
from .estimator import Estimator

__all__ = ["ESTIMATORS", "INFO", "Estimator", "estimate", "estimate_joint", "options_of"]

# fmt: off
_REGISTER = (  # in the order of Table I in Braun et al. (2018)
    Estimator("blocking_ls", "Blocking PSD LS", "blocking", "online / closed-form", blocking.blocking_ls),
    Estimator("blocking_ml_root", "Blocking ML root", "blocking", "online / polyn. rooting", blocking.blocking_ml_root,
              gives_speech=True, speech=blocking.speech_given_reverberation),
    Estimator("blocking_ml_newton", "Blocking ML Newton", "blocking", "online / iterative",
              blocking.blocking_ml_newton),
    Estimator("lcmv", "BF LCMV", "blocking", "online / closed-form", blocking.lcmv),
    Estimator("ml_newton", "ML Newton", "joint", "online / iterative", joint.ml_newton, gives_speech=True),
    Estimator("em_estimated", "ML-EM est. coh.", "joint", "batch / iterative", em.em_estimated,
              gives_speech=True, causal=False),
    Estimator("em_diffuse", "ML-EM diff. coh.", "joint", "batch / iterative", em.em_diffuse, gives_speech=True),
    Estimator("psd_ls", "PSD LS", "joint", "online / closed-form", joint.psd_ls,
              gives_speech=True, speech=joint.psd_ls_speech),
    Estimator("cdr", "CDR", "indirect", "online / closed-form", indirect.cdr),
    Estimator("lrsv", "LRSV", "temporal", "online / closed-form", temporal.lrsv, min_mics=1),
    Estimator("ctf", "CTF (reconstruction)", "temporal", "online / recursive", temporal.ctf, min_mics=1),
    Estimator("evd", "EVD", "later", "online / eigenvalues", evd.evd),
    Estimator("combined", "Combined", "later", "online / recursive", combined.combined, min_mics=1),
)
# fmt: on

INFO: dict[str, Estimator] = {entry.name: entry for entry in _REGISTER}
ESTIMATORS: dict[str, Callable[..., Real]] = dict(INFO)  # open to a user's own functions, unlike INFO


def estimate(estimator: str | Callable[..., Any], spectrum: ArrayLike, model: Model, **options: Any) -> Real:
    """Estimate the late reverberation PSD φd of Eq. (3).

    Parameters
    ----------
    estimator : a name in `ESTIMATORS`, or any function (spectrum, model, **options) -> (freq, frame)
    spectrum : (mic, freq, frame); a function of your own gets a copy
    options : passed on to the estimator; see `options_of`

    Returns
    -------
    psd : (freq, frame), real, finite and never negative; exactly 0 where the method's answer is not positive
    """
    function = _find(estimator)
    if isinstance(function, Estimator):
        return function(spectrum, model, **options)
    name = estimator if isinstance(estimator, str) else _name_of(function)
    values, _ = as_spectrum(spectrum, model)
    try:
        result = function(values.copy(), model, **options)
    except (Exception, SystemExit) as error:
        raise ValueError(f"estimator {name} raised {type(error).__name__}: {error}") from error
    if not hasattr(result, "shape"):
        raise ValueError(f"estimator {name} must return an array of shape (freq, frame), got {type(result).__name__}")
    return as_psd(result, values, f"the result of estimator {name}", floor=True)


def estimate_joint(estimator: str | Estimator, spectrum: ArrayLike, model: Model, **options: Any) -> tuple[Real, Real]:
    """Like `estimate`, but return φd and the desired signal's PSD φx, both (freq, frame)."""
    function = _find(estimator)
    if not (isinstance(function, Estimator) and function.gives_speech):
        able = ", ".join(name for name, entry in INFO.items() if entry.gives_speech)
        raise ValueError(f"{_name_of(function)} does not estimate the speech PSD; choose from {able}")
    return function.joint(spectrum, model, **options)


def options_of(estimator: str | Callable[..., Any]) -> set[str]:
    """Names of the keyword options that an estimator takes."""
    function = _find(estimator)
    if isinstance(function, Estimator):
        return set(function.options)
    parameters = list(inspect.signature(function).parameters.values())[2:]
    return {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def _find(estimator: str | Callable[..., Any]) -> Callable[..., Any]:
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

"""Figures and sound, encoded for files and notebooks."""

import io

import matplotlib
import numpy as np
import soundfile
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, offset_copy
from numpy.typing import ArrayLike

from ...lab.audio import resample

_PNG_DPI = 150
_STAMP_HEIGHT = 0.13  # inches
_LISTENING_RMS = 0.05


def stamp_for(profile: str) -> str:
    """What every figure says of where it comes from."""
    return "revcomp, " + ("quick profile: a preview" if profile == "quick" else "paper profile")


def render(
    figure: Figure, stamp: str, *, exact_width: bool, stamp_pdf: bool, draft: bool = False
) -> tuple[bytes, bytes]:
    """A PNG and a PDF of the figure with a line of small print below it. Equal figures give equal bytes.

    A `draft` has Type 3 fonts, which publishers refuse. TrueType fonts take as long to embed as the figure to draw.
    """
    below = offset_copy(figure.transFigure, figure, x=-2, y=-1, units="points")
    text = figure.text(1, 0, stamp, transform=below, ha="right", va="top", size=6, color="0.4", parse_math=False)
    width, height = figure.get_size_inches()
    dpi, png, pdf = _PNG_DPI * (2 if width < 4 else 1), io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(
        {"savefig.bbox": "standard", "figure.constrained_layout.use": False, "pdf.fonttype": 3 if draft else 42}
    ):
        _lay_out(figure, dpi)
        if exact_width:
            box = Bbox([[0, -_STAMP_HEIGHT], [width, height]])
        else:
            box = figure.get_tightbbox().padded(matplotlib.rcParams["savefig.pad_inches"])
        figure.savefig(png, format="png", dpi=dpi, bbox_inches=box, pil_kwargs={"compress_level": 3})
        text.set_visible(stamp_pdf)
        about = {"CreationDate": None, "Subject": stamp}
        figure.savefig(pdf, format="pdf", dpi=200, bbox_inches=box if stamp_pdf else None, metadata=about)
    text.remove()
    return png.getvalue(), pdf.getvalue()


def _lay_out(figure: Figure, dpi: float) -> None:
    """Fix the layout. Left to find it and the margins, `savefig` would draw once more for each file."""
    figure.set_dpi(dpi)
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    figure.set_layout_engine(None)


def mp3(signal: ArrayLike, rate: int) -> bytes:
    """A (sample,) signal, or the first channel of a (channel, sample) one, at one loudness for fair comparison."""
    samples = np.atleast_2d(np.asarray(signal, dtype=float))[0]
    if not samples.size or not np.isfinite(samples).all():
        raise ValueError("a listening example must have samples, all of them finite")
    mp3_rate = 16000 if rate <= 16000 else 32000
    samples = resample(samples, rate, mp3_rate)
    scale = max(np.sqrt(np.mean(samples**2)) / _LISTENING_RMS, np.abs(samples).max() / 0.9)
    encoded = io.BytesIO()
    soundfile.write(encoded, samples / (scale or 1), mp3_rate, format="MP3", compression_level=0.3)
    return encoded.getvalue()

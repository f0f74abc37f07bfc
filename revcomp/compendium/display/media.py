"""Figures and sound, encoded small enough to be committed inside a notebook."""

import io

import matplotlib
import numpy as np
import soundfile
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, offset_copy
from numpy.typing import ArrayLike
from PIL import Image

from ...lab.audio import resample

_PNG_DPI = 150
_STAMP_HEIGHT = 0.13  # inches
_LISTENING_RMS = 0.05


def stamp_for(profile: str) -> str:
    """What every figure says of where it comes from."""
    return "revcomp, " + ("quick profile: a preview" if profile == "quick" else "paper profile")


def render(figure: Figure, stamp: str, *, exact_width: bool, stamp_pdf: bool) -> tuple[bytes, bytes]:
    """A PNG and a PDF of the figure with a line of small print below it. Equal figures give equal bytes."""
    below = offset_copy(figure.transFigure, figure, x=-2, y=-1, units="points")
    text = figure.text(1, 0, stamp, transform=below, ha="right", va="top", size=6, color="0.4", parse_math=False)
    width, height = figure.get_size_inches()
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context({"savefig.bbox": "standard" if exact_width else "tight", "pdf.fonttype": 42}):
        box = Bbox([[0, -_STAMP_HEIGHT], [width, height]]) if exact_width else None
        figure.savefig(png, format="png", dpi=_PNG_DPI * (2 if width < 4 else 1), bbox_inches=box)
        figure.set_layout_engine("none")  # the layout takes longer than the drawing, and the PDF can share it
        text.set_visible(stamp_pdf)
        about = {"CreationDate": None, "Subject": stamp}
        figure.savefig(pdf, format="pdf", dpi=200, bbox_inches=box if stamp_pdf else None, metadata=about)
    text.remove()
    return png.getvalue(), pdf.getvalue()


def shrink(png: bytes, width: int = 1100) -> bytes:
    """The picture in 256 colours and at most `width` pixels wide; the default suits a notebook's page."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((width, 10 * width), Image.Resampling.LANCZOS)
    small = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "png", optimize=True)
    return small.getvalue()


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

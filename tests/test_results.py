"""The committed results: that they are whole, and that the README's numbers are theirs."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from revcomp.compendium import leaderboard, results
from revcomp.compendium.study import PAPERS_ELEVEN

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")


def dataset(number):
    (path,) = ROOT.glob(f"data/results/{number}_*.nc")
    return results.load(path)


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_each_notebook_has_its_dataset_and_figures(notebook):
    assert dataset(notebook.stem[:2]).attrs["profile"] == "paper"
    figures = re.findall(r'"Figure ([\w-]+)"', notebook.read_text("utf-8"))
    assert figures or '"output_type"' not in notebook.read_text("utf-8")  # an edited notebook has no outputs
    assert all((ROOT / "figures" / f"{name}.png").exists() for name in figures)


def test_the_verdicts():
    claims = json.loads((ROOT / "data/results/claims.json").read_text("utf-8"))
    count = Counter(claim["verdict"] for claim in claims if claim["paper"] == "braun2018")
    yes, no, open_ = (count[verdict] for verdict in ("reproduced", "not reproduced", "inconclusive"))
    assert f"Of {count.total()} claims, {yes} do, {no} do not and {open_} are inconclusive" in README
    flipped = [c for c in claims if c["paper"] == "braun2018" and re.match("As we chose: (not )?repro", c["detail"])]
    assert f"inconclusive, {len(flipped)} of them only because" in README


def test_ml_bench():
    scores = dataset("06")
    lead = (scores.sd_db.sel(signal="Ideal DSB") - scores.sd_db.sel(signal="ML-BENCH")).mean()
    measured = scores.place_sd_lead_db.sel(anchor="sparse", place=scores.place.str.startswith("measured")).mean()
    assert f"By {lead:.2f} dB of spectral distance in the paper's room, but by {measured:.2f} dB" in README


def test_combined():
    errors = dataset("08").rms_db.sel(target="instantaneous").mean(["condition", "trial"])
    ours = errors.sel(version="as in the paper", estimator="combined")
    rivals = errors.sel(version="tuned", estimator=PAPERS_ELEVEN)
    assert f"{ours:.1f} dB, against {rivals.min():.1f} dB for the best of the eleven, tuned CDR" in README
    assert rivals.idxmin() == "cdr"
    gains = leaderboard.numbers(leaderboard.entries(dataset("10"))).delta_pesq
    combined, cdr, none = gains[["combined", "cdr+tuned", "no estimator"]]
    assert f"PESQ rises by {combined:.2f} against {cdr:.2f}, and by {none:.2f} with no estimator" in README


def test_enhance():
    mean = (
        dataset("09").sel(setup="8 mics", contestant=["input", "auto", "nara_wpe + ours"]).mean(["condition", "trial"])
    )
    before, after, rival = mean.pesq.values
    assert f"from {before:.2f} to {after:.2f}. `nara_wpe` with our later stages reaches {rival:.2f}" in README
    assert mean.rtf[2] > 10 * mean.rtf[1]

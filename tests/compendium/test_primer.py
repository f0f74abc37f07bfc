"""The primer's listings and saved curves."""

import html
import inspect
import re

import matplotlib.pyplot as plt

from revcomp.algorithms.estimators import blocking
from revcomp.compendium import primer, results
from revcomp.compendium.display import plots
from revcomp.compendium.run import Run
from revcomp.compendium.setup import Setup


def test_a_listing_is_the_source_without_its_long_docstring(monkeypatch):
    shown = []
    monkeypatch.setattr(primer, "display", lambda bundle, raw: shown.append(bundle["text/html"]))
    primer.show_source(blocking.blocking_ml_newton)  # it holds < and &
    text = html.unescape(re.sub(r"<[^>]*>", "", shown[0]))
    head, _, body = inspect.getsource(blocking.blocking_ml_newton).split('"""')
    assert text.strip() == head.rstrip() + body.rstrip()


def test_an_experiment_may_be_run_again_on_another_axis(tmp_path):
    run = Run("toy", Setup(profile="quick", seed=0, out_dir=str(tmp_path)))
    saved = primer.Curves(run)
    saved.add("first_db", "ddr_db", [0, 10], {"cdr": [1.0, 2.0]})
    saved.add("second_db", "ddr_db", [5], {"lcmv": [3.0]})
    saved.add("first_db", "ddr_db", [20, 30], {"cdr": [4.0, 5.0], "cdr, ours": [6.0, 7.0]})
    assert saved["first_db"].to_dict() == {"cdr": {20: 4, 30: 5}, "cdr, ours": {20: 6, 30: 7}}
    assert results.load(tmp_path / "data" / "toy.nc").y[:, 0].values.tolist() == [4, 6, 3]
    assert saved["second_db"].to_dict() == {"lcmv": {5: 3}}

    fig, ax = plt.subplots()
    first, variant = primer.draw(ax, saved["first_db"], "x", "y").lines[:2]
    plt.close(fig)
    assert first.get_color() == variant.get_color() == plots.look("cdr")["color"]
    assert (variant.get_label(), variant.get_linestyle()) == ("CDR, ours", "--")

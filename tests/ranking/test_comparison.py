"""The comparison that estimators, systems and sweeps share."""

from itertools import product

import numpy as np
import pytest
import xarray as xr
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from revcomp.ranking import figures, tables
from revcomp.ranking.comparison import compare

ROOM, SPEAKER = np.transpose(list(product("abcd", "uvwxy")))


def scores(seed=0, **means):
    """PESQ and CD with the same values, so that what is better in one is worse in the other."""
    values = np.random.default_rng(seed).normal(list(means.values()), 0.1, (len(ROOM), len(means)))
    labels = {"method": list(means), "room": ("item", ROOM), "speaker": ("item", SPEAKER)}
    return xr.Dataset(dict.fromkeys(["pesq", "cd"], (("item", "method"), values)), labels)


def test_the_family_is_the_users_methods_unless_others_are_named():
    data = scores(base=2, other=2, mine=3, control=9)
    assert compare(data, "base", own=["mine"]).family == {"mine": "base"}
    assert list(compare(data, "base", controls=["control"]).family) == ["other", "mine"]
    assert list(compare(data, "base", own=["mine"], methods=["control"]).family) == ["control"]
    assert list(compare(data, "mine", own=["mine"], controls=["control"]).family) == ["base", "other"]
    with pytest.raises(ValueError, match="no method 'bass'"):
        compare(data, "bass")


def test_bold_is_the_best_mean_alone_and_the_users_row_is_marked():
    comparison = compare(scores(base=2, close=2.99, mine=3.1, control=9), "base", own=["mine"], controls=["control"])
    table = tables.means_table(comparison, "")
    assert table.bold == [(2, "PESQ (WB) ↑"), (0, "CD (dB) ↓")] and table.marked == [2]
    assert "yours" in BeautifulSoup(table._repr_html_(), "html.parser").style.text
    assert comparison.summary().startswith(
        "Compared with base, mine is significantly better in PESQ; it is significantly worse in CD."
    )


def test_a_lone_method_is_reported_without_a_test():
    comparison = compare(scores(base=2), "base")
    assert comparison.summary() == "There is no other method to compare with base."
    assert figures.differences_figure(comparison).axes and tables.differences_table(comparison).text[1] == []


def test_a_missing_score_leaves_no_mean_and_no_test():
    data = scores(base=2, mine=3)
    data.pesq[0, 1] = np.nan
    comparison = compare(data[["pesq"]], "base", own=["mine"])
    assert comparison.summary() == "Compared with base, mine could not be tested in PESQ."
    assert tables.differences_table(comparison).text[1] == [["PESQ (WB)", "mine", *"––––", "not tested"]]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.lists(st.floats(0.08, 0.25), min_size=4, max_size=4))
def test_sentences_tables_and_intervals_agree(seed, gains):
    data = scores(seed, base=0, **dict(zip("klmn", gains, strict=True)))
    comparison = compare(data[["pesq"]], "base")
    sentences = tables.sentences(comparison, list("klmn"))
    for (_, _, _, low, high, p, result), sentence in zip(
        tables.differences_table(comparison).text[1], sentences, strict=True
    ):
        significant = result != "not significant"
        assert (low[0] == high[0]) == (float(p.lstrip("< ")) < 0.05) == significant
        assert ("did not differ" not in sentence) == significant
        assert f"{low} to {high}" in sentence


def test_the_figure_draws_the_intervals_of_the_table():
    comparison = compare(scores(base=2, a=2.05, b=3)[["pesq"]], "base")
    (bars,) = figures.differences_figure(comparison).axes[0].collections
    ends = np.array(bars.get_segments())[..., 0]
    np.testing.assert_allclose(ends, tables.differences_table(comparison).data[["low", "high"]])

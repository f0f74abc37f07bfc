from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from revcomp.lab import statistics


def crossed(rooms, speakers, repeats=1):
    return pd.DataFrame(list(product(range(rooms), range(speakers))) * repeats, columns=["room", "speaker"])


@pytest.mark.parametrize("groups", [crossed(1, 9), crossed(1, 1, 9), crossed(9, 1)[[]]])
def test_independent_items_give_the_paired_t_test(groups):
    scores = pd.DataFrame(np.random.default_rng(0).standard_normal((9, 2)), columns=["a", "b"])
    row, expected = statistics.paired(scores, "a", groups).loc["b"], stats.ttest_rel(scores.b, scores.a)
    assert_allclose(row[["low", "high", "p"]], [*expected.confidence_interval(), expected.pvalue])


def test_a_full_crossing_follows_from_the_variances_of_its_rows_columns_and_cells():
    rng = np.random.default_rng(1)
    table = rng.normal(size=(4, 6)) + 5 * rng.normal(size=(4, 1)) + 5 * rng.normal(size=6)
    rooms, speakers, cells = 6 * table.mean(1).var(ddof=1), 4 * table.mean(0).var(ddof=1), table.var(ddof=1)
    error, freedom = statistics.standard_error(table.ravel(), crossed(4, 6))
    assert_allclose(24 * error**2, rooms + speakers - cells)
    assert_allclose(freedom, (rooms + speakers - cells) ** 2 / (rooms**2 / 3 + speakers**2 / 5 + cells**2 / 23))


@given(st.integers(0, 1000), st.integers(2, 4))
def test_repeating_the_items_adds_no_evidence(seed, repeats):
    values = np.random.default_rng(seed).standard_normal(15)
    once = statistics.standard_error(values, crossed(3, 5))
    assert_allclose(statistics.standard_error(np.tile(values, repeats), crossed(3, 5, repeats)), once)


@pytest.mark.parametrize("shape", [(5, 7), (3, 10), (12, 10)])
def test_equal_methods_are_called_different_about_once_in_twenty(shape):
    rates = statistics.false_alarms(crossed(*shape), {"room": 1, "speaker": 1}, np.random.default_rng(0))
    assert 0.035 < rates["clustered"] < 0.07 and rates["plain"] > 0.25


def test_holm():
    assert_allclose(statistics.holm([0.04, np.nan, 0.01, 0.03, 0.6]), [0.09, np.nan, 0.04, 0.09, 0.6])


def test_ties_gaps_and_the_sentence():
    groups, noise = crossed(4, 5), np.random.default_rng(2).normal(size=(20, 3)) / 10
    scores = pd.DataFrame(noise + [0, 1, 1.01], columns=["old", "new", "twin"])
    scores = scores.assign(copy=scores.old, gap=[9.0] * 19 + [np.nan])
    assert set(statistics.best_and_ties(scores, groups)) == {"new", "twin"}
    assert statistics.best_and_ties(scores, groups, higher_is_better=False) == ["old", "copy"]
    table = statistics.paired(scores, "old", groups)
    new, copy, gap = (statistics.sentence(table, name, "old", "PESQ", groups) for name in ("new", "copy", "gap"))
    assert new.startswith("PESQ was higher with new than with old") and "3 comparisons" in new
    assert "20 items, clustered by 4 rooms and 5 speakers" in new
    assert "did not differ" in copy and "p = 1.000" in copy and "cannot be compared" in gap
    with pytest.raises(ValueError, match="choose from old"):
        statistics.paired(scores, "olde", groups)

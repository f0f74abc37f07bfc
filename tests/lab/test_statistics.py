from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from revcomp.lab import statistics
from scripts.false_alarms import DESIGNS, differences, share_significant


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
    assert_allclose(freedom, (rooms + speakers) / (rooms / 3 + speakers / 5))


@given(st.integers(0, 1000), st.integers(2, 4))
def test_repeating_the_items_adds_no_evidence(seed, repeats):
    values = np.random.default_rng(seed).standard_normal(15)
    once = statistics.standard_error(values, crossed(3, 5))
    assert_allclose(statistics.standard_error(np.tile(values, repeats), crossed(3, 5, repeats)), once)


@pytest.mark.parametrize("design", DESIGNS)
def test_false_alarms_stay_under_six_per_cent(design):
    groups = DESIGNS[design]
    effects = [(3, 0, 1), (1, 1, 1), (1, 3, 1), (1, 1, 3), (1, 1, 1 / 3)]
    rates = [share_significant(differences(groups, *effect, 10000), groups) for effect in effects]
    assert 0.035 < max(rates) < 0.06


@pytest.mark.parametrize(("room_sd", "speaker_sd", "by"), [(3, 0, "room"), (0, 3, "speaker")])
def test_it_is_nearly_as_powerful_as_a_test_that_knows_which_group_matters(room_sd, speaker_sd, by):
    groups = crossed(5, 7)
    values = differences(groups, room_sd, speaker_sd, 1, 2000) + 4
    ideal = np.mean(stats.ttest_1samp(pd.DataFrame(values).groupby(groups[by]).mean(), 0).pvalue < 0.05)
    assert 0.5 < ideal < share_significant(values, groups) + 0.02


def test_the_degrees_of_freedom_are_bell_and_mccaffreys():
    room = np.repeat(range(5), [6, 1, 1, 1, 1])
    residual_maker = np.eye(10) - 1 / 10
    columns = np.array([residual_maker @ (room == each) / np.sqrt(np.mean(room != each)) for each in range(5)])
    eigenvalues = np.linalg.eigvalsh(columns @ columns.T)
    _, freedom = statistics.standard_error(np.arange(10.0), pd.DataFrame({"room": room}))
    assert_allclose(freedom, eigenvalues.sum() ** 2 / np.sum(eigenvalues**2))


def test_a_plain_t_test_gives_many_false_alarms():
    rates = statistics.false_alarms(crossed(5, 7), {"room": 1, "speaker": 1}, np.random.default_rng(0))
    assert rates["clustered"] < 0.06 and rates["plain"] > 0.25


@given(st.integers(0, 1000))
def test_the_corrected_interval_excludes_zero_exactly_if_the_corrected_p_is_small(seed):
    values = np.random.default_rng(seed).normal([0, 0.8, 1, 1.2, np.nan, 3], 1, (20, 6))
    table = statistics.from_zero(pd.DataFrame(values), crossed(4, 5))
    assert ((table.low_holm * table.high_holm > 0) == (table.p_holm < 0.05)).all()
    assert not (table.low_holm > table.low + 1e-12).any()


def test_rounding_keeps_the_result():
    row = pd.Series({"difference": 1, "low_holm": 0.0004, "high_holm": 1.9996, "p_holm": 0.04996})
    assert statistics.printed(row) == ("+1.0000", "+0.0004", "+1.9996", "0.049")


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

import numpy as np
import pytest
import scipy.stats
import xarray as xr

from revcomp.compendium import leaderboard
from revcomp.compendium.claims import Checker
from revcomp.compendium.labelled import collect

NOISE = np.array([-0.1, 0.0, 0.1, 0.0])


def dataset(means):
    """Means over (room, estimator), with the same scatter over the trials."""
    values = np.array(means, float)[..., None] + NOISE
    labels = {"room": [f"room {i}" for i in range(len(values))], "estimator": list("ab")[: values.shape[1]]}
    return xr.Dataset({"x": (("room", "estimator", "trial"), values)}, labels)


def checked(results, alternatives=None, quantity=lambda r: r.x):
    check = Checker("braun2018", results, alternatives)
    check("id", "x is positive", "x", quantity, above=0)
    return check.claims[0]


@pytest.mark.parametrize(
    ("means", "verdict"),
    [
        ([[1, 2], [1, 1]], "reproduced"),
        ([[1, -2], [1, -1]], "not reproduced"),
        ([[1, -2], [1, 0]], "not reproduced"),
        ([[1, 0.05]], "inconclusive"),
        ([[1, 1], [1, -1]], "inconclusive"),
        ([[1, np.nan]], "inconclusive"),
    ],
)
def test_verdicts(means, verdict):
    assert checked(dataset(means)).verdict == verdict


def test_the_value_is_the_least_favourable_cell_with_students_interval():
    claim = checked(dataset([[3, 2], [4, 5]]))
    assert claim.value == pytest.approx(2)
    assert claim.interval == pytest.approx(tuple(scipy.stats.ttest_1samp(2 + NOISE, 0).confidence_interval()))
    assert "room 0, b" in claim.detail


@pytest.mark.parametrize("alternative", [dataset([[-1]]), (dataset([[5]]), dataset([[7]]))])
def test_a_choice_that_flips_the_verdict_is_named(alternative):
    claim = checked(dataset([[1]]), {"harmless": dataset([[2]]), "another κ": alternative})
    assert claim.verdict == "inconclusive"
    assert "not reproduced with another κ" in claim.detail
    assert "harmless" not in claim.detail


def test_a_probe_without_a_value_flips_nothing():
    results = dataset([[1, 1], [1, 1]])
    gappy = results.where(results.trial != results.trial[0])
    assert checked(results, {"a choice": (gappy, gappy)}).verdict == "reproduced"


@pytest.mark.parametrize(
    "quantity",
    [
        lambda r: r.x.sel(room="room 3"),
        lambda r: r.x.sel(estimator=["a", "psd_ls"]),
        lambda r: r.x.drop_sel(estimator="oracle"),
        lambda r: r.x.rename(estimator="rival").sel(rival="ctf"),
    ],
)
def test_a_missing_condition_or_estimator_is_no_verdict(quantity):
    claim = checked(dataset([[1]]), quantity=quantity)
    assert (claim.verdict, claim.value) == ("inconclusive", None)


@pytest.mark.parametrize(
    "quantity",
    [
        lambda r: r["y"],
        lambda r: r[["x", "y"]].x,
        lambda r: r.x.sel(rom="room 0"),
        lambda r: r.x.sel(estimator="psdls"),
        lambda r: r.x.sel(estimator=["psd_ls", "lrvs"]),
        lambda r: r.x.drop_sel(estimator="orcale"),
        lambda r: r.x * {"step": 1}["stpe"],
    ],
)
def test_a_typo_in_a_rule_is_an_error(quantity):
    with pytest.raises(ValueError, match="the claim id names something that does not exist"):
        checked(dataset([[1]]), quantity=quantity)


def test_the_leaderboard_pairs_its_comparisons_and_names_ties():
    speakers = np.array([0, 3, 6, 9])  # so that the intervals overlap
    errors = {"worse": 1 + speakers, "first": speakers, "equal": speakers + NOISE + 0.01}
    rows = [
        {"estimator": name, "condition": "room", "trial": trial, "rms_db": value, "ir_db": value, "sdi": 0.1}
        | {"delta_pesq": np.nan, "delta_stoi": 0.1}
        for name, values in errors.items()
        for trial, value in enumerate(values)
    ]
    results = collect([rows], ["estimator", "condition", "trial"])
    results = results.assign(real_time_factor=("estimator", [1.0, 1, 1]), causal=("estimator", [1, 1, 0]))
    table = leaderboard.leaderboard(results)
    assert table[["rank", "estimator", "error tied with", "causal"]].values.tolist() == [
        [1, "first", "equal", "yes"],
        [1, "equal", "first", "no"],
        [3, "worse", "", "yes"],
    ]
    assert set(table["ΔPESQ (WB)"]) == {"not measured"}
    assert leaderboard.winners(results).best.tolist()[:2] == ["first", "worse"]
    alone = leaderboard.leaderboard(results.isel(trial=[0]))
    assert alone["rank"].tolist() == [1, 2, 3] and not alone["error tied with"].any()

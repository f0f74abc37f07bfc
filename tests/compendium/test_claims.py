import numpy as np
import pytest
import scipy.stats
import xarray as xr

from revcomp.compendium.claims import Checker, judge
from revcomp.compendium.display.findings import combined, tally

NOISE = np.array([-0.1, 0.0, 0.1, 0.0])


def dataset(means):
    """Means over (room, estimator), with the same scatter over the trials."""
    values = np.array(means, float)[..., None] + NOISE
    labels = {"room": [f"room {i}" for i in range(len(values))], "estimator": list("abcde")[: values.shape[1]]}
    return xr.Dataset({"x": (("room", "estimator", "trial"), values)}, labels)


def checked(results, readings=None, quantity=lambda r: r.x, papers_conditions=True, **options):
    check = Checker("braun2018", results, readings, papers_conditions=papers_conditions)
    check("id", "x is positive", "x", quantity, above=0, **options)
    return check.claims[0]


@pytest.mark.parametrize(
    ("means", "verdict", "passed"),
    [
        ([[1, 0.01]], "reproduced", 2),
        ([[0.1]], "too close to call", 1),
        ([[-0.1]], "too close to call", 0),
        ([[0.2]], "reproduced", 1),
        ([[1, 1, 1, 1, -1]], "reproduced", 4),
        ([[1, 1], [1, -1]], "partly reproduced", 3),
        ([[3, -2], [3, -1]], "partly reproduced", 2),
        ([[1, -1, -1]], "not reproduced", 1),
        ([[1, np.nan]], "inconclusive", 0),
    ],
)
def test_verdicts(means, verdict, passed):
    claim = checked(dataset(means), cause="why")
    assert (claim.verdict, claim.passed) == (verdict, passed)
    assert claim.cause == ("" if verdict in ("reproduced", "inconclusive") else "why")


def test_a_claim_is_too_close_to_call_at_either_threshold_and_under_each_interpretation():
    claim = checked(dataset([[1.95]]), {"lower": dataset([[1]]), "lowest": dataset([[0.05]])}, below=2)
    assert (claim.verdict, claim.detail) == ("too close to call", "The interval contains our threshold of 2 dB.")
    assert claim.readings == {"lower": "reproduced", "lowest": "too close to call"}


@pytest.mark.parametrize(("limit", "verdict"), [(0.4, "reproduced"), (0.6, "too close to call")])
def test_a_rule_that_ranks_ties_is_too_close_to_call(limit, verdict):
    tie = (lambda r: r.x.max("estimator") - r.x.min("estimator"), limit)
    assert checked(dataset([[1, 1.5]]), tie=tie).verdict == verdict


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        (["reproduced", "not testable"], "too close to call"),
        (["not reproduced"], "not reproduced"),
        (["reproduced", "not reproduced"], "partly reproduced"),
        (["inconclusive"], "inconclusive"),
    ],
)
def test_a_close_claim_hides_no_failure_in_its_group(others, verdict):
    assert combined(["too close to call", *others]) == verdict


def test_the_printed_equations_and_the_controls_are_recorded_and_have_no_veto():
    check = Checker("braun2018", dataset([[1]]), papers_conditions=True)
    check.use(dataset([[1]]), printed=dataset([[-1]]))
    check("id", "", "", lambda r: r.x, above=0, controls={"twice": lambda r: -2 * r.x})
    check("optional", "", "", lambda r: r.y, above=0, needs="y")
    claim, optional = check.claims
    assert (claim.verdict, claim.as_printed, optional.verdict) == ("reproduced", "not reproduced", "inconclusive")
    assert claim.controls == {"twice": pytest.approx(-2)}


def test_exceptions_have_the_labels_of_the_figures():
    results = dataset([[1, 1, 1], [1, -1, 1]]).rename(room="rsnr_db")
    results = results.assign_coords(rsnr_db=[0, -10], estimator=["cdr", "psd_ls", "lrsv"])
    assert checked(results).detail == "It fails for RSNR −10 dB (PSD LS)."


def test_where_the_paper_says_all_one_estimator_is_enough_to_object():
    assert checked(dataset([[1, 1, 1, 1, -1]]), every="estimator").verdict == "partly reproduced"
    assert checked(dataset([[1, 1]] * 4 + [[1, -1]]), every="estimator").verdict == "reproduced"
    with pytest.raises(ValueError, match="estimatr"):
        checked(dataset([[1]]), every="estimatr")


def test_the_value_is_the_median_case_and_the_exceptions_have_names():
    claim = checked(dataset([[-3, 2, 9], [-4, 5, -1], [-1, 3, 4]]))
    assert (claim.value, claim.cases) == (pytest.approx(2), 9)
    assert claim.interval == pytest.approx(tuple(scipy.stats.ttest_1samp(2 + NOISE, 0).confidence_interval()))
    assert claim.detail == "It fails for a and room 1 (c)."
    lone = checked(dataset([[2]]), quantity=lambda r: r.x.squeeze())
    assert (lone.verdict, lone.interval) == ("reproduced", pytest.approx(claim.interval))


@pytest.mark.parametrize("mean", [1, -1])
def test_other_conditions_give_no_verdict_and_an_untestable_claim_never_has_one(mean):
    claim = checked(dataset([[mean]]), papers_conditions=False, cause="why")
    assert (claim.verdict, claim.value, claim.cause) == ("inconclusive", pytest.approx(mean), "")
    assert checked(dataset([[mean]]), untestable="It is vague.").verdict == "not testable"


@pytest.mark.parametrize("reading", [dataset([[-1]]), (dataset([[5]]), dataset([[7]]))])
def test_another_reading_is_recorded_and_has_no_veto(reading):
    claim = checked(dataset([[1]]), {"harmless": dataset([[2]]), "another κ": reading})
    assert claim.verdict == "reproduced"
    assert claim.readings == {"harmless": "reproduced", "another κ": "not reproduced"}
    assert tally([claim.as_dict()], "another κ") == {"not reproduced": 1}


def test_a_probe_changes_nothing_where_it_has_no_value():
    results = dataset([[3, 3], [-1, -1]])
    gappy = results.where(results.trial != results.trial[0]).isel(room=[0])
    assert checked(results, {"a choice": (gappy, gappy)}).readings == {"a choice": "partly reproduced"}


def test_claims_that_say_one_thing_count_once():
    claims = [checked(dataset([[mean]]), group=group).as_dict() for mean, group in [(1, "a"), (-1, "a"), (1, "b")] * 2]
    claims.append({"id": "as older runs stored it", "paper": "braun2018", "verdict": "inconclusive"})
    assert tally(claims) == {"partly reproduced": 1, "reproduced": 1, "inconclusive": 1}


def test_rules_come_from_a_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("PAPER = 'schmid2012'\ndef rules(check, results): check('a', '', '', lambda r: r.x, below=0)")
    assert [claim.verdict for claim in judge(str(file), dataset([[1]]), True)] == ["not reproduced"]
    with pytest.raises(ValueError, match="there are no rules for 99_nothing"):
        judge("99_nothing", dataset([[1]]), True)


@pytest.mark.parametrize(
    "quantity",
    [
        lambda r: r.x.sel(room="room 3"),
        lambda r: r.x.sel(estimator=["a", "psd_ls"]),
        lambda r: r.x.drop_sel(estimator="oracle"),
        lambda r: r.x.rename(estimator="rival").sel(rival="ctf"),
    ],
)
def test_a_missing_condition_or_estimator_is_a_typo_only_under_the_papers_conditions(quantity):
    claim = checked(dataset([[1]]), quantity=quantity, papers_conditions=False)
    assert (claim.verdict, claim.value) == ("inconclusive", None)
    with pytest.raises(ValueError, match="the claim id names something that does not exist"):
        checked(dataset([[1]]), quantity=quantity)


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
        checked(dataset([[1]]), quantity=quantity, papers_conditions=False)

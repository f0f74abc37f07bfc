import json
from pathlib import Path

from revcomp.compendium.batch.records import Record
from revcomp.compendium.display.findings import findings, in_words
from revcomp.compendium.display.report import write_report

CLAIMS = json.loads((Path(__file__).parents[3] / "data/results/claims.json").read_text("utf-8"))


def test_a_conclusion_follows_its_claims():
    def temporal(**changes):
        claims = [claim | changes if claim["id"] == "temporal-ir" else claim for claim in CLAIMS]
        return next(each for each in findings(claims)["conclusions"] if each["figure"] == "braun_fig09")

    assert temporal()["verdict"] == "reproduced"
    assert "by −12.3 dB" in temporal(value=-12.34)["size"]
    assert temporal(verdict="not reproduced")["verdict"] == "partly reproduced"
    assert (temporal(cases=0)["verdict"], temporal(cases=0)["size"]) == ("inconclusive", "")


def test_the_second_count_needs_every_claim_as_printed():
    counts = findings([claim | {"as_printed": "not reproduced"} for claim in CLAIMS])["counts"]
    assert counts["every equation as printed"]["conclusions"] == {"not reproduced": 7}
    assert counts["with our deviations"] == findings(CLAIMS)["counts"]["with our deviations"]
    assert list(findings([CLAIMS[0] | {"as_printed": None}, *CLAIMS[1:]])["counts"]) == ["with our deviations"]


def test_a_run_without_the_papers_conditions_asserts_nothing():
    found = findings([claim | {"verdict": "inconclusive", "readings": {}} for claim in CLAIMS])
    assert not found["summary"] and not found["readings"]
    assert {each["verdict"] for each in found["conclusions"]} == {"inconclusive"}


def test_claims_without_counts_as_earlier_versions_stored_them_still_make_a_report(tmp_path):
    old = {"id": "temporal-ir", "paper": "braun2018", "statement": "An old one.", "rule": "x", "verdict": "reproduced"}
    old |= {"value": 1.0, "interval": [0.5, 1.5], "unit": "dB", "detail": "Holds in 6."}
    Record("04_wiener_filter", "paper", claims=[old]).write(tmp_path)
    page = write_report(tmp_path).read_text("utf-8")
    assert "An old one." in page and "<b>1</b> reproduced" in page and "10.1109/ICASSP.2012.6287806" in page


def test_counts_in_words():
    assert in_words({"not testable": 1, "reproduced": 5}) == "5 are reproduced and 1 is not testable"
    assert in_words({"reproduced": 2, "not reproduced": 0}) == "2 are reproduced"

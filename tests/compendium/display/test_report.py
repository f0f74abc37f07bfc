"""The verdicts in a run's report: its own, or the published ones beside a preview."""

import pytest
from bs4 import BeautifulSoup

from revcomp.cli.reproduce import _tally
from revcomp.compendium.batch import records
from revcomp.compendium.display import tables
from revcomp.compendium.display.report import write_report

PUBLISHED = [claim for claim in records.published_claims() if claim["verdict"] != "not testable"]
PREVIEW = {"verdict": "inconclusive", "value": 12.34, "cause": "", "detail": "", "readings": {}, "as_printed": None}
PREVIEWS = [claim | PREVIEW for claim in PUBLISHED]


def report(folder, claims, profile="quick"):
    records.Record("01_toy", profile, claims=claims).write(folder)
    return BeautifulSoup(write_report(folder).read_text("utf-8"), "html.parser").main


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_a_preview_stands_beside_the_published_verdict(profile, tmp_path):
    page = report(tmp_path, PREVIEWS, profile)
    assert "inconclusive" not in page.text and "published ones" in page.select_one(".notice").text
    assert page.select_one(".summary").text.startswith("Published results.")
    for row, claim in zip(page.select(".claim summary"), PUBLISHED, strict=True):
        assert row.select_one(".verdict").text == claim["verdict"]
        assert f"Published: {tables.claim_value(claim)}" in row.text and "This run: 12.34" in row.text
    assert page.select(".claim code") == []


def test_a_run_with_the_papers_conditions_reports_its_own_verdicts(tmp_path):
    claim = next(claim for claim in PUBLISHED if claim["verdict"] == "reproduced")
    page = report(tmp_path, [claim | {"verdict": "too close to call", "as_printed": "not reproduced"}], "paper")
    assert [tally.text.strip() for tally in page.select(".tally")[:2]] == ["1 too close to call", "1 not reproduced"]
    row = page.select_one(".claim summary")
    assert row.select_one(".too-close-to-call") and "Published: reproduced" in row.text
    assert page.select(".notice") == []


def test_a_users_own_claim_borrows_no_verdict(tmp_path):
    page = report(tmp_path, [PREVIEWS[0] | {"id": "mine"}])
    assert "Published" not in page.text and page.select_one(".claim .verdict").text == "inconclusive"


def test_a_notebook_and_the_command_call_a_preview_a_preview():
    assert f"{PUBLISHED[0]['verdict']} (published)" in tables.claims_to_html(PREVIEWS[:1], PUBLISHED)
    assert _tally([*PREVIEWS[:2], {"verdict": "not testable"}]) == "3 claims previewed"
    assert _tally([PREVIEWS[0], {"verdict": "reproduced"}]) == "1 reproduced, 1 inconclusive"

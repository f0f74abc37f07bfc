"""The tables of systems, from the committed dataset of notebook 09."""

from pathlib import Path

import pytest

from revcomp.compendium import results
from revcomp.ranking.systems import analysis, tables
from revcomp.ranking.tables import differences_table
from tests.latex import assert_fit, needs_latex


@pytest.fixture(scope="module")
def dataset():
    return results.load(Path(__file__).parents[3] / "data/results/09_blind_shootout.nc")


def test_each_block_has_the_systems_that_use_its_microphones_and_one_best(dataset):
    mixed = analysis.mixed(dataset)
    table = tables.systems_table(analysis.compared(mixed))
    pesq = table.frame["PESQ ↑"]
    assert pesq["8", "enhance"] == pytest.approx(mixed.pesq.sel(system="enhance")[mixed.mics == 8].mean())
    assert "GTCRN" in pesq["1"] and "GTCRN" not in pesq["8"] and "delay-and-sum" not in pesq["1"]
    best = pesq.drop("enhance + high-pass", level="system").groupby("mics").idxmax()
    assert [pesq.index[row] for row, column in table.bold if column == "PESQ ↑"] == list(best)
    assert "designed with its test set in view" in table.caption
    overview = tables.overview_table(analysis.compared(mixed), ["pesq"]).frame
    assert list(overview.loc["enhance"]) == [pesq["1", "enhance, 1 mic"], pesq["2", "enhance"], pesq["8", "enhance"]]


@needs_latex
def test_every_table_fits_an_article(dataset, tmp_path):
    comparison = analysis.compared(analysis.mixed(dataset))
    kinds = tables.systems_table, tables.microphones_table, tables.pooled_table, tables.ranks_table, differences_table
    parts = [kind(comparison) for kind in kinds] + [tables.split_table(comparison, "room"), tables.real_table(dataset)]
    for number, table in enumerate(parts):
        table.save(tmp_path, f"table{number}", "paper")
    assert_fit([path.read_text("utf-8") for path in sorted(tmp_path.glob("table*.tex"))], tmp_path)

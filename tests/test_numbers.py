"""Every number in the README and the findings, against the committed datasets.

Each page has a list of passages, written here with their values computed. The page must contain each passage, and no
digit outside them. After publishing new results, the failures show the passages as they should now read.
"""

import re
from functools import cache

import pytest

from revcomp.algorithms.bias import bias_db
from revcomp.compendium.batch.records import VERDICTS
from revcomp.compendium.display.findings import OURS, PRINTED, findings
from revcomp.compendium.study import PAPERS_ELEVEN
from revcomp.ranking.systems import analysis, tables
from tests import test_results
from tests.test_pages import CITATION, ROOT

dataset = cache(test_results.dataset)
CLAIMS = {claim["id"]: claim for claim in test_results.CLAIMS}
FOUND = findings(test_results.CLAIMS)
COMMON, BIAS = "scoring rule common", "bias-grows-with-estimated-ddr"
SYSTEMS = {  # and their labels
    **{name: name for name in ("unprocessed", "nara_wpe", "GTCRN", "UL-UNAS", "cascade", "ML-BENCH")},
    "blind MWF": "Wiener filter\\*",
    "stream": "`Stream`\\*",
    "enhance": "`enhance`\\*",
    "enhance, no mix-back": "`enhance`\\*, no mix-back",
}

NOT_A_RESULT = [
    r"```.*?```|`[^`]+`|<img [^>]+>",  # code
    r"\[(?:[Nn]otebook )?\d+\]\([^)]+\)|\]\([^)]+\)",  # links to a notebook or a figure, and the targets of all links
    CITATION.pattern,
    r"(?:Fig\.|Figure|Table|Eqs?\.|[Cc]onclusions?) \(?\d+\)?(?:(?:,| and| to) \(?\d+\)?)*",
    r"\d\. (?=\*\*)",  # a numbered list
]


def claim(name, control=None):
    return CLAIMS[name]["controls"][control] if control else CLAIMS[name]["value"]


def table(header, rows, align="---"):
    lines = [header, ["---"] + [align] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def conclusions_table():
    rows = [
        [f"{number}. {each['statement']}", each["verdict"], each["as_printed"]]
        for number, each in enumerate(FOUND["conclusions"], 1)
    ]
    return table(["conclusion", "with our deviations", "as printed"], rows)


def statements_table():
    verdicts = [verdict for verdict in VERDICTS if verdict != "inconclusive"]
    counts = {"With our deviations": OURS, "As printed": PRINTED}
    rows = [[label, *(FOUND["counts"][key]["statements"][each] for each in verdicts)] for label, key in counts.items()]
    return table([f"{FOUND['counts'][OURS]['statements'].total()} statements", *verdicts], rows, "--:")


def schmid_table():
    statements = {
        "bench-beats-dsb": "ML-BENCH is better than the ideal beamformer.",
        "dsb-beats-input": "The beamformer is better than the reverberant signal.",
        "quoted-gains": "Both improve the signal by the quoted amounts.",
    }
    rows = [[text, CLAIMS[name]["verdict"], CLAIMS[name]["as_printed"]] for name, text in statements.items()]
    return table(["statement", "with our deviations", "as printed"], rows)


def pesq_range():
    means = dataset("04").delta_pesq.sel(estimator=PAPERS_ELEVEN).mean(["condition", "trial"])
    return means.max() - means.min()


def margin(variant=None):
    """The spectral distance of the ideal beamformer minus that of ML-BENCH, in the paper's room."""
    distance = dataset("06").sd_db
    bench = dataset("06")[variant] if variant else distance.sel(signal="ML-BENCH")
    return (distance.sel(signal="Ideal DSB") - bench).mean()


def plain_margin():
    distance = dataset("06").plain_sd_db
    return (distance.sel(signal="Ideal DSB") - distance.sel(signal="ML-BENCH")).mean()


def measured_margin():
    margins = dataset("06").room_sd_margin_db
    return margins.sel(room=margins.room.str.startswith("measured")).mean()


def scaled_margin(measured, gain_db):
    margins = dataset("06").scaled_sd_margin_db.sel(reflections="early", gain_db=gain_db)
    return margins.where(margins.scaled_room.str.startswith("measured") == measured).mean()


def true_margin():
    return dataset("06").true_sd_margin_db.sel(study_t60_s=0.6, taps=512).mean()


def rms(estimator, version="as in the paper", variable="rms_db"):
    return dataset("08")[variable].sel(target="instantaneous", version=version, estimator=estimator).mean()


def scored_share():
    return 100 * dataset("08").scored_share.where(dataset("08").scene_corpus == "REVERB").mean()


def pesq(estimators):
    return dataset("08").estimator_pesq.sel(speech_psd="decision-directed", estimator=estimators).mean("scene")


def gain(variant, corpus=None):
    """What a variant of the Wiener filter gains over the paper's."""
    scores = dataset("08").filter_pesq
    gains = scores.sel(filter=variant) - scores.sel(filter="paper's filter")
    return (gains.where(gains.scene_corpus == corpus) if corpus else gains).mean()


def systems_table():
    overview = tables.overview_table(analysis.compared(analysis.mixed(dataset("09"))), ["pesq", "stoi", "wer"])
    header, rows = overview.text
    for row, heading in overview.bold:
        rows[row][header.index(heading)] = f"**{rows[row][header.index(heading)]}**"
    cells = {name: values for name, *values in rows}
    header = [re.sub(r" [↑↓] (\d) ", r"<br>\1&nbsp;", heading) for heading in header]
    return table(header, [[label, *cells[name]] for name, label in SYSTEMS.items()], "--:")


def readme():
    ours, printed = (FOUND["counts"][key]["conclusions"] for key in (OURS, PRINTED))
    total, latency_ms = ours.total(), dataset("13").latency_ms.sel(system="stream, 16 ms")
    counts = analysis.mixed(dataset("09")).mics.to_series().value_counts().sort_index().values
    return [
        "Python 3.11 to 3.14",
        f"Of their {total} conclusions, {ours['reproduced']} hold in full",
        f"{ours['partly reproduced']} in part, and {ours['too close to call']} is too close to call",
        f"as printed, {printed['reproduced'] or 'none'} of the conclusions holds in full",
        f"the filter gains only {gain('oracle φd'):.2f}",
        f"Given the true speech PSD, it gains {gain('oracle φx'):.2f}",
        f"adds {gain('cepstral'):.2f}",
        f"Its spectral distance is {margin():.2f} dB lower",
        f"and {measured_margin():.2f} dB lower in measured rooms",
        f"with a latency of {latency_ms:.0f} ms",
        systems_table(),
        f"Means over {counts[0]}, {counts[1]} and {counts[2]} recordings",
        "(x86-64 and ARM, glibc 2.28 or later), macOS 14",
        "Windows (x86-64), and up to Python 3.13",
        "Only Linux on x86-64",
    ]


def article():
    return [
        "at least 80 % of these cases",
        "95 % confidence interval",
        conclusions_table(),
        statements_table(),
        f"only {FOUND['readings'][COMMON]['conclusions']} conclusions are reproduced",
        f"falls by {-claim('error-falls-with-distance'):.1f} dB when the talker moves from 0.5 to 2 m",
        f"and by {-claim('error-falls-with-distance', COMMON):.1f} dB under the rule",
        f"an offset of 10° raises the error by {claim('doa-high-ddr'):.0f} dB at a DDR of 25 dB",
        f"but by {claim('doa-low-ddr'):.1f} dB at low DDRs",
        f"In bins with a DRR of 20 dB, the error of LRSV is {-claim('local-drr-temporal'):.1f} dB lower",
        f"and that of CTF is {-claim('local-drr-temporal', 'CTF'):.1f} dB lower",
        f"removes {-claim('temporal-ir'):.1f} dB less",
        f"lies within {pesq_range():.2f}",
        f"take {claim('closed-forms-are-cheap'):.0f} times as long",
        f"{claim('high-ddr-error'):+.1f} dB at a DDR of 30 dB",
        f"{claim('high-ddr-error', 'the same diffuse sound and noise, at DDR 0 dB'):+.1f} dB at a DDR of 0 dB",
        f"{claim('high-ddr-error', 'DDR 30 dB in weak noise'):+.1f} dB at a DDR of 30 dB",
        f"becomes {claim('high-ddr-error', COMMON):+.1f} dB",
        f"rises by {claim('rooms-rsnr-trend'):.1f} dB as the RSNR falls from 30 to 0 dB",
        f"rises by {claim('rooms-rsnr-trend', 'LRSV'):.1f} dB for LRSV and by "
        f"{claim('rooms-rsnr-trend', 'CTF'):.1f} dB for CTF",
        f"falls by {-claim('rooms-rsnr-trend', COMMON):.1f} dB",
        f"From a DDR of −15 dB to one of 15 dB, that curve rises by {bias_db(15) - bias_db(-15):.1f} dB",
        f"*falls* by {-claim(BIAS):.1f} dB",
        f"rises by {claim(BIAS, 'with the oracle in the DDR'):.1f} dB",
        f"rises by {claim(BIAS, 'the placebo with the oracle in the DDR'):.1f} dB",
        f"lower the speech distortion by {-claim('compensation-sdi'):.0f} %",
        f"costs {-claim('compensation-ir'):.2f} dB of that reduction",
        "our limit of 1 dB",
        f"we measure {claim('compensation-pesq'):+.2f}",
        f"{claim('ml-low-rsnr-mean', 'at RSNR −10 dB'):+.1f} dB at an RSNR of −10 dB",
        f"span {claim('high-rsnr-no-difference'):.1f} dB",
        "first 32 ms",
        schmid_table(),
        f"{margin():.2f} dB, where the paper has 1.0 dB",
        f"Ours differ from them by up to {abs(claim('quoted-gains')):.2f} dB, against our limit of 0.5 dB",
        f"{margin('literal_sd_db'):.2f} dB",
        f"{measured_margin():.2f} dB on average",
        "In the paper's room at a reverberation time of 0.6 s, lowering them by 12 dB takes the margin from "
        f"{scaled_margin(False, 0):.2f} to {scaled_margin(False, -12):.2f} dB",
        f"Raising them by 12 dB in the measured rooms takes it from {scaled_margin(True, 0):.2f} to "
        f"{scaled_margin(True, 12):.2f} dB",
        f"a margin of {true_margin():.2f} dB in place of {scaled_margin(False, 0):.2f} dB",
        f"{rms('combined'):.1f} dB, against {rms('cdr', 'tuned'):.1f} dB for the best of the eleven",
        f"{scored_share():.0f} % of the bins",
        f"{rms('combined', variable='mardy_rms_db'):.1f} and {rms('cdr', 'tuned', 'mardy_rms_db'):.1f} dB",
        f"a PESQ of {pesq(['combined']).item():.2f} with it, and of {pesq(PAPERS_ELEVEN).min():.2f} to "
        f"{pesq(PAPERS_ELEVEN).max():.2f} with the eleven",
        f"raises PESQ by only {gain('oracle φd'):.2f}",
        f"raises it by {gain('oracle φx'):.2f}",
        "at an RSNR of 15 dB",
        "95 % intervals",
        f"falls by {-gain('no φd'):.2f}",
        f"raises PESQ by {gain('cepstral', 'REVERB'):.2f} in the REVERB rooms and by "
        f"{gain('cepstral', 'MARDY'):.2f} in MARDY",
        f"gives {gain('oracle φd', 'REVERB'):.2f} and {gain('oracle φd', 'MARDY'):.2f}",
        f"the margin is {plain_margin():.2f} dB",
    ]


PAGES = {"README.md": readme, "docs/findings.md": article}


def normalised(text):
    """On one line, and with the minus sign of print."""
    return re.sub(r"(?<![\w-])-(?=\d)", "−", " ".join(text.split()))


@pytest.mark.parametrize("page", PAGES)
def test_every_number_is_that_of_the_datasets(page):
    text = normalised((ROOT / page).read_text("utf-8"))
    passages = [normalised(passage) for passage in PAGES[page]()]
    assert [passage for passage in passages if passage not in text] == []
    for passage in sorted(passages, key=len, reverse=True):
        text = re.sub(rf"(?<![\d−]){re.escape(passage)}(?!\.?\d)", "", text)
    for pattern in NOT_A_RESULT:
        text = re.sub(pattern, "", text)
    assert re.findall(r".{0,30}\d.{0,30}", text) == []


def test_the_findings_are_a_short_article():
    text = re.sub(r"\]\([^)]+\)", "", (ROOT / "docs/findings.md").read_text("utf-8"))
    assert len([word for word in text.split() if re.search(r"\w", word)]) < 3000


def test_what_the_pages_say_without_a_number():
    distance = dataset("06").sd_db
    assert (distance.sel(signal="ML-BENCH") < distance.sel(signal="Ideal DSB")).all()
    variants = dataset("06").variant_sd_margin_db.sel(variant=["E-step fed from zero-padded input", "no anchor"])
    assert (variants.mean("study_trial") > 0).all()
    for variable in ("rms_db", "mardy_rms_db"):
        assert min(PAPERS_ELEVEN, key=lambda name: rms(name, "tuned", variable)) == "cdr"
    assert gain("oracle φx, smoothed in time") < 0
    assert 0.6 < gain("cepstral, gain floor −20 dB") / gain("cepstral") < 0.75
    assert [COMMON in each["depends_on"] for each in FOUND["conclusions"][:4]] == [True, True, False, False]
    assert CLAIMS["psd-ls-best-cheap"]["passed"] == 0
    assert CLAIMS["compensation-ir"]["verdict"] == "too close to call"
    mixed = analysis.mixed(dataset("09"))
    differences = analysis.compared(mixed, "enhance", list(mixed.system.values)).differences
    assert (differences.loc["wer"].p_holm.dropna() > 0.05).all()

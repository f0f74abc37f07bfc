import pytest
from hypothesis import given
from hypothesis import strategies as st

from revcomp.compendium.batch.parameters import check_together, declared, declared_in_session

CELL = """profile: str = "quick"
seed: int = 0
t60: list[float] | None = None  # s
noisy: bool = True
label: str | None = None
noise: str = "pink"  # one of: pink | diffuse
gain: float = 0.5  # range (0, 1]
size: tuple[float, float] = (1.0, 2.0)
names: list[str] = ["a"]
"""
PARAMETERS = declared(CELL)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("noisy", "false", False),
        ("noisy", "True", True),
        ("t60", "0.5", [0.5]),
        ("t60", "0.2,0.6", [0.2, 0.6]),
        ("t60", "[1, 2]", [1.0, 2.0]),
        ("t60", "None", None),
        ("label", "007", "007"),
        ("label", "a,b", "a,b"),
        ("seed", "007", 7),
        ("gain", "1e-3", 0.001),
        ("size", "3,4", (3.0, 4.0)),
        ("names", "['x', \"y\"]", ["x", "y"]),
    ],
)
def test_text_becomes_the_declared_type(name, text, value):
    assert repr(PARAMETERS[name].parse(text)) == repr(value)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("noisy", "maybe", "true or false"),
        ("t60", "nan", "finite"),
        ("t60", "0.2,,0.6", "list"),
        ("t60", "[]", "at least one"),
        ("t60", "0.5,-1", "range"),
        ("seed", "1.5", "whole number"),
        ("seed", "-1", "range"),
        ("seed", str(2**70), "range"),
        ("gain", "0", r"range \(0, 1\]"),
        ("size", "1,2,3", "list of 2"),
        ("noise", "pnik", "did you mean 'pink'"),
        ("profile", "full", "quick, paper"),
    ],
)
def test_bad_text_is_named_with_its_cause(name, text, cause):
    with pytest.raises(ValueError, match=f"parameter {name} .*{cause}"):
        PARAMETERS[name].parse(text)


@pytest.mark.parametrize(
    ("name", "value"),
    [("noisy", "false"), ("t60", "[1,2]"), ("names", "[a,b]"), ("label", 7), ("seed", True), ("gain", "1e-3")],
)
def test_what_papermill_misreads_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        PARAMETERS[name].check(value)


@given(st.lists(st.floats(1e-6, 1e6), min_size=1))
def test_printed_lists_read_back(values):
    assert PARAMETERS["t60"].parse(str(values)) == PARAMETERS["t60"].check(values) == values


def test_a_name_that_papermill_injected_must_be_declared():
    assert declared_in_session({"In": ["", CELL, "# Parameters\nt60 = 0.5", "run"]}) == PARAMETERS
    with pytest.raises(ValueError, match="'T60'.*did you mean 't60'"):
        declared_in_session({"In": ["", CELL, "# Parameters\nT60 = 0.5", "run"]})


def test_a_derived_value_may_not_stand_among_the_parameters():
    with pytest.raises(ValueError, match="twice = 2"):
        declared("gain: float = 1.0\ntwice = 2 * gain")


def test_a_room_cannot_have_every_t60():
    check_together({"room_size_m": [7, 5, 4], "t60": [0.3]})
    with pytest.raises(ValueError, match="parameter t60.*0.02"):
        check_together({"room_size_m": [7, 5, 4], "t60": [0.3, 0.02]})


def test_a_t60_is_refused_for_rooms_that_are_not_simulated():
    with pytest.raises(ValueError, match="t60 is for simulated rooms"):
        check_together({"responses": "rirs", "t60": 0.3})

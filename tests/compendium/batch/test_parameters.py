import pytest
from hypothesis import given
from hypothesis import strategies as st

from revcomp.compendium.batch.parameters import declared

CELL = """profile: str = "quick"
seed: int = 0
t60: list[float] = None  # s
noisy: bool = True
label: str | None = None
noise: Literal["pink", "diffuse"] = "pink"
gain: Annotated[float, Field(gt=0, le=1)] = 0.5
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
        ("noisy", "maybe", "boolean"),
        ("t60", "nan", "finite"),
        ("t60", "0.2,,0.6", "number"),
        ("seed", "1.5", "integer"),
        ("seed", "None", "integer"),
        ("gain", "0", "greater than 0"),
        ("size", "1,2,3", "at most 2 items"),
        ("noise", "pnik", "'pink' or 'diffuse'"),
    ],
)
def test_bad_text_is_named_with_its_cause(name, text, cause):
    with pytest.raises(ValueError, match=f"parameter {name}: .*{cause}"):
        PARAMETERS[name].parse(text)


@given(st.lists(st.floats(1e-6, 1e6), min_size=1))
def test_printed_lists_read_back(values):
    assert PARAMETERS["t60"].parse(str(values)) == values


def test_a_derived_value_may_not_stand_among_the_parameters():
    with pytest.raises(ValueError, match="twice = 2"):
        declared("gain: float = 1.0\ntwice = 2 * gain")

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revcomp.lab.array_file import read_array

POSITIONS = [[0.1, 0, 0], [-0.05, 0.02, 0], [0, -0.1, 0]]
FORMS = [
    "0.1,0,0\n-0.05,0.02,0\n0,-0.1,0\n",
    "0.1 0\r\n  -0.05   0.02\r\n\r\n0 -.1",
    "0.1, 0, 0\n-5e-2, +0.02, 0.\n0, −0.1, 0",
    "0,1;0;0\n;;\n-0,05;0,02;0\n0;-0,1;0\n",
    "0,1 0 0\n-0,05 0,02 0\n0 -0,1 0\n",
    "0,1 0,0\n-0,05 0,02\n0,0 -0,1\n",
    "0,1\t0\n-0,05\t0,02\n0\t-0,1\n",
    "0.1\t0 0\n-0.05 0.02\t0\n0\t\t-0.1\t0\n",
    '"x","y"\n"0,1","0"\n"-0,05","0,02"\n"0","-0,1"\n',
    "Array with 3 microphones, version 2\n\n0.1 0 0\n-0.05 0.02 0\n0 -0.1 0\nMeasured by tape\n",
    "Array version 2\n0.1 0 0\n-0.05 0.02 0\n0 -0.1 0\n",
    "sep=;\nSize;3;2\n;X;Y;Z;\n;0.1;0;0;\n;-0.05;0.02;0;\n;0;-0.1;0;\n",
    "# a 12 mm pair\n0.1 0 0  # front\n% 9 9 9\n-0.05 0.02 0 // left\n0 -0.1 0\n",
    "# y x z (cm)\n0 10 0\n2 -5 0\n-10 0 0\n",
    "# positions x y z\n0.1 0 0\n-0.05 0.02 0\n0 -0.1 0\n",
    "1,0.1,0,0\n2,-0.05,0.02,0\n3,0,-0.1,0\n",
    "#,x,y\n1,0.1,0\n2,-0.05,0.02\n3,0,-0.1\n",
    ",x,y,z\n0,0.1,0,\n1,-0.05,0.02,\n2,0,-0.1,\n",
    "x y\n0 0.1 0\n1 -0.05 0.02\n2 0 -0.1\n",
    "mic x y z\nMic 1 0.1 0 0\nMic 2 -0.05 0.02 0\nMic 3 0 -0.1 0\n",
    "Mic #1\t0.1\t0\nMic #2\t-0.05\t0.02\nMic #3\t0\t-0.1\n",
    'name,pos_z,posY,gain,pos x\n"vorn, außen",0,0,3,0.1\nleft,0,0.02,1,-0.05\nback,0,-0.1,2,0\n',
    "x [mm]  y (cm)\n100 0\n-50 2\n0 -10\n",
    "x_mm,y_mm\n100,0\n-50,20\n0,-100\n",
    "x in mm;y in mm\n100;0\n-50;20\n0;-100\n",
    "Array (in the lab)\nx in room,y in room\n0.1,0\n-0.05,0.02\n0,-0.1\n",
    "x,y\nmm,mm\n100,0\n-50,20\n0,-100\n",
    "Positions in millimetres\n100,0\n-50,20\n0,-100\n",
    "x,y,unit\n100,0,mm\n-5,2,cm\n0,-0.1,m\n",
    "100 mm 0\n-5cm 2cm\n0 -0.1 m\n",
    "| x | y |\n|---|---|\n| 0.1 | 0 |\n| -0.05 | 0.02 |\n| 0 | -0.1 |\n",
    "Mic 1: 0.1, 0, 0\nMic 2: -0.05, 0.02, 0\nMic 3: 0, -0.1, 0\n",
    "Mic 1: 0.1 0\nMic 2: -0.05 0.02\nMic 3: 0 -0.1\n",
    "left = 0.1, 0\nright = -0.05, 0.02\nrear = 0, -0.1\n",
    "1) 0.1, 0, 0\n2) -0.05, 0.02, 0\n3) 0, -0.1, 0\n",
    "Mic 1 (0.1, 0, 0)\nMic 2 (-0.05, 0.02, 0)\nMic 3 (0, -0.1, 0)\n",
    "DPA 4060,0.1,0,0\nDPA 4061,-0.05,0.02,0\nECM8000,0,-0.1,0\n",
    "(0,1; 0)\n(-0,05; 0,02)\n(0; -0,1)\n",
    "x=0.1 y=0 z=0\nx=-0.05 y=0.02 z=0\nx=0 y=-0.1 z=0\n",
    "M1: x = 100 mm, y = 0 mm\nM2: x = -50 mm, y = 20 mm\nM3: x = 0 mm, y = -100 mm\n",
    "pos = [0.1 0 0;\n-0.05 0.02 0;\n0 -0.1 0];\n",
    "pos = [0.1, 0; -0.05, 0.02; 0, -0.1];",
    "pos = [\n  0.1, 0, 0;\n  -0.05, 0.02, 0;\n  0, -0.1, 0;\n];\n",
    "pos =\n\n    0.1000         0\n   -0.0500    0.0200\n         0   -0.1000\n",
    "[[0.1, 0, 0], [-0.05, 0.02, 0], [0, -0.1, 0]]",
    '{"mics": [[0.1, 0], [-0.05, 0.02], [0, -0.1]]}',
    "mics = np.array([\n    (0.1, 0),  # front\n    (-0.05, 0.02),\n    (0, -0.1),\n])\n",
    "mics:\n  - [0.1, 0]\n  - [-0.05, 0.02]\n  - [0, -0.1]\n",
    "\\begin{tabular}{rr}\n$x$ (cm) & $y$ (cm) \\\\ \\hline\n10 & 0 \\\\\n$-5$ & 2 \\\\\n0 & -10\n\\end{tabular}\n",
    "0,1\n0.1,0.0\n-0.05,0.02\n0.0,-0.1\n",
    "10,0\n-5,2\n0,-10\nAll in cm\n",
    "Array 2\n2024-01-05 12:30\nJanuary 5, 2024\n0.1 0 0  # 10 cm in front\n-0.05 0.02 0\n0 -0.1 0\n",
    json.dumps(POSITIONS, indent=2),
    "Left 5,0.1,0\nRight 5,-0.05,0.02\nLeft 6,0,-0.1\n",
    "2024\n1L,0.1,0\n2nd,-0.05,0.02\n270°,0,-0.1\n",
    "channel,x,y\n2,0.1,0\n5,-0.05,0.02\n9,0,-0.1\n",
    "5,0.1,0,0\n6,-0.05,0.02,0\n7,0,-0.1,0\n",
    ",mic,x,y,channel\n2,M3,0.1,0,1\n0,M1,-0.05,0.02,2\n1,M2,0,-0.1,3\n",
    "azimuth,x,y,channel gain\n0,0.1,0,3\n270,-0.05,0.02,1\n160,0,-0.1,2\n",
    "'x','y'\n'0.1','0'\n'-0.05','0.02'\n'0','-0.1'\n",
    "x,y\n0.1,0\n'-0.05,0.02\n0,'-0.1\n",
    "x',y'\n0.1,0\n-0.05,0.02\n0,-0.1\n",
    '"Mic 1" "0.1" "0"\n"Mic 2" "-0.05" "0.02"\n"Mic 3" "0" "-0.1"\n',
    str(np.array(POSITIONS)),
    repr(np.array(POSITIONS)),
    *(
        text
        for frame in (pd.DataFrame(POSITIONS, dtype=float), pd.DataFrame(POSITIONS, columns=list("xyz")))
        for text in (
            frame.to_csv(),
            frame.to_csv(index=False),
            frame.to_csv(header=False),
            str(frame),
            frame.to_latex(),
        )
    ),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("array") / "array.csv"


@pytest.mark.parametrize("text", FORMS)
def test_forms_that_people_save(path, text):
    path.write_bytes(text.encode())
    np.testing.assert_allclose(read_array(path, channels=3), POSITIONS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(path, encoding):
    path.write_text("x;y;Größe\n0,1;0;ä\n-0,05;0,02;é\n0;-0,1;µ\n", encoding=encoding)
    np.testing.assert_allclose(read_array(path), POSITIONS)


@given(
    st.lists(st.tuples(*[st.integers(-50, 50)] * 3), min_size=2, max_size=12, unique=True),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", ","), ("  ", ".")]),
    st.booleans(),
    st.booleans(),
)
def test_any_table_comes_back(path, centimetres, marks, header, index):
    (separator, decimal), positions = marks, np.array(centimetres) / 100
    rows = [[str(i)] * index + [f"{v:.3f}".replace(".", decimal) for v in row] for i, row in enumerate(positions)]
    path.write_text("\n".join(map(separator.join, [["mic"] * index + ["x", "y", "z"]] * header + rows)))
    np.testing.assert_allclose(read_array(path), positions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no positions"),
        ("x,y,z\n", "holds no positions"),
        ("PK\3\4\0\0\0", "not a text file"),
        ("0 0\n" * 60000, "too large"),
        ("0 0\n" * 300, "300 microphones, and the limit is 256"),
        ("0,0\n0.1,0\n0.2,0\n", "lists 3 microphones, but the audio has 2 channels"),
        ("x,y\n0,0\n12,0\n", "lines 2 and 3: .* 12 m apart; are these millimetres"),
        ("x (m),y (m)\n0,0\n100,0\n", "100 m apart"),
        ("x (mm),y (mm)\n0,0\n0.1,0\n", "0.1 mm apart; is the unit right"),
        ("0.1,0\n0,0\n\n0.10,0\n", "lines 1 and 4: two microphones are at the same position"),
        ("1,0.1,0\n2,0,0.1\n", "line 1: .* begins with x or with a row number"),
        ("0,1,0,2,0,3\n0,2,0,1,0,3\n", "line 1: .* has 6 numbers"),
        ("1,0.1\n2,0.2\n", "line 1: .* begins with x or with a row number"),
        ("mic,x,y\n1,0.1,\n2,0.2,\n", "line 2: y is missing"),
        ("#DIV/0!,0,0\n0.1,0,0\n0.2,0,0\n", "line 1: .* has 2 numbers"),
        ("x 0 0.1\ny 0 0\n", "line 1: x and y are rows"),
        ("0,0,0\n0.1,0\n0.2,0,0\n", "line 2: .* has 2 numbers, and other rows have 3"),
        ("0.1,O,0\n0.2,0,0\n0.3,0,0\n", "line 1: .* not a position"),
        ("0.1,O\n0.2,0\n0.3,0\n", "line 1: .* not a position"),
        ("x,y\n0.1,\n0.2,0\n0.3,0\n", "line 2: .* not a position"),
        ("x,y\n?,?\n0.2,0\n0.3,0\n", "line 2: .* not a position"),
        ("mic,x,y\nA,,\nB,0.2,0\nC,0.3,0\n", "line 2: .* not a position"),
        ("x,y,z\n0.1,0,\n0.2,0,0\n", "line 2: z is missing"),
        ("x,y\n0,0\n0,1,0,2\n0,0.1\n", "line 3: .* has 4 numbers"),
        ("0,0,nan\n0.1,0,nan\n", "line 1: z is 'nan'"),
        ("0,0,1.2.3\n0.1,0,1.2.3\n", "line 1: .*'1.2.3'"),
        ("0,1;0\n0.2;0\n", "line 2: .* mixes decimal commas and points"),
        ("0,5 cm\n0.1,0\n", "line 2: some numbers have a unit"),
        ("mic,x,y\n2,0,0\n1,0.1,0\n", "line 3: microphone 1 follows 2"),
        ("channel,x,y\n3,0,0.05\n2,0.05,0\n4,-0.05,0\n", "line 3: microphone 2 follows 3"),
        ("mic,x,y\n1,0,0.05\n7,0.05,0\n4,-0.05,0\n", "line 4: microphone 4 follows 7"),
        ("x,y,Audio channel\n0,0,2\n0.1,0,1\n", "line 3: microphone 1 follows 2"),
        ("mic,ch,x,y\n1,8,0,0\n2,3,0.1,0\n", "line 3: microphone 3 follows 8"),
        ("x,y,name\n0,0,M2\n0.1,0,M1\n", "line 3: microphone 1 follows 2"),
        ("Mic 4: 0, 0\nMic 1: 0.1, 0\n", "line 2: microphone 1 follows 4"),
        ("0 0 ch10\n0.1 0 ch09\n", "line 2: microphone 9 follows 10"),
        ("2) 0, 0\n1) 0.1, 0\n", "line 2: microphone 1 follows 2"),
        ("6,0,0,0\n5,0.1,0,0\n", "line 2: microphone 5 follows 6"),
        ("3,0,0.05\n2,0.05,0\n", "line 1: .* begins with x or with a row number"),
        ('x,y\n0.75",0\n-0.75,0\n', "line 3: some numbers have a unit"),
        ('x,y,unit\n0.75,0,""""\n-0.75,0,""""\n', "line 2: .* a mark that could be a unit"),
        ("x,y\n1'6\",0\n0,0\n", "line 2: .* not a position"),
        ("a,0,0.1\nb,0.1,0\nTotal,0.1,0.1\n", "line 3: 'Total' is not a microphone"),
        ("radius,azimuth\n0.1,0\n0.1,1.57\n", "line 1: these are polar"),
        ("0,1\n0.05,0\n0,0.05\n", "line 1: .* a microphone or the numbers of the columns"),
        ("A 0.05, 0.01, 0\nB -0.02, 0.04, 0\n", "line 1: .* holds 0.05, which could be a coordinate"),
        ("in mm\nA 50, 10, 0\nB 20, 40, 0\n", "line 2: .* holds 50, which could be a coordinate"),
        ("0.05, 0.01, 0.02 left\n0, 0.04, 0.01 right\n", "line 1: .* holds '0.02 left'"),
        ("- 0.05 0.01\n0.05 0.02\n", "line 1: .* holds '-'"),
        ("0.05 0 0\n0,0.05,0\n0.1,0,0\n", "line 1: .* not a position"),
        ("1.0e-02 *\n0.5 0 0\n0 0.5 0\n", "line 1: .* not a position"),
        ("pos = [1 0 0; 0 1 0] / 100", "line 1: "),
        ("pos = [0.1 0 0.2; 0 0.1 0]'", "line 1: "),
        ("# positions x y\n0.1 0 0\n0.2 0.1 0\n", "line 1: .* names 2 coordinates, but the rows below hold 3"),
        ("0.1,0\nx,y\n0.2,0\n0.3,0\n", "line 1: .* not a position"),
        (",0.1,0\n0.2,0,\n", "line 2: .* in other columns"),
        ("pos = 1e-1*[5 0; 0 5];", "line 1: .* neither a number nor a name"),
        ("pos_cm = [[1, 0], [-1, 0]]", "line 1: .* mentions cm"),
        ('{"mics": [[0.1, 0], [0, 0.1]], "talker": [1, 1]}', "line 1: .* begins another list at 'talker:'"),
        ('x (mm),y (mm)\n"1,200",0\n600,0\n', "line 2: .* holds 1,200, which could be thousands"),
        ("x,y,x\n0,0,0\n0.1,0,0\n", "line 1: more than one column is named x"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_ambiguous_or_implausible_is_named(path, text, message):
    path.write_text(text, "utf-8")
    with pytest.raises(ValueError, match=f"array.csv: .*{message}"):
        read_array(path, channels=2)


@pytest.mark.parametrize(
    "template",
    [
        "x,y\n0.75{0},0{0}\n-0.75{0},0{0}\n",
        "0.75{0} 0\n-0.75{0} 0\n",
        "0.75 {0} 0 {0}\n-0.75 {0} 0 {0}\n",
        "0,75{0};0\n-0,75{0};0\n",
        '"0.75{1}","0{1}"\n"-0.75{1}","0{1}"\n',
        '"0.75{1}" 0\n"-0.75{1}" 0\n',
        "# x ({0}) y ({0})\n0.75 0\n-0.75 0\n",
        '"x [{1}]","y [{1}]"\n0.75,0\n-0.75,0\n',
    ],
)
def test_inch_and_foot_marks_are_units(path, template):
    for mark, metres in {'"': 0.0254, "''": 0.0254, "″": 0.0254, "”": 0.0254, "'": 0.3048, "′": 0.3048}.items():
        path.write_text(template.format(mark, mark.replace('"', '""')), "utf-8")
        np.testing.assert_allclose(read_array(path), [[0.75 * metres, 0, 0], [-0.75 * metres, 0, 0]], err_msg=mark)


def test_a_wide_array_is_accepted_once_its_unit_is_stated(path):
    path.write_text("x (m), y (m)\n0, 0\n4, 0\n")
    assert read_array(path)[1, 0] == 4


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match="gone.csv: no such file"):
        read_array(tmp_path / "gone.csv")

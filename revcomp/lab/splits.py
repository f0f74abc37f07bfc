"""Which of the public recordings serve for training, for validation and for the test.

No person and no place is in two parts. The lists were fixed before any network met these recordings.
"""

from pathlib import Path
from typing import Literal

from . import corpus

Part = Literal["training", "validation", "test"]

VALIDATION_SPEAKERS = 15  # the last of the collection `training`
TEST_FOLD = "5"  # of ESC-10
# The people and places of each part; all others are for training.
HELD_OUT: dict[str, dict[Part, tuple[str, ...]]] = {
    "voices": {
        "validation": (
            *("vocalset-m2", "vocadito-14", "cantoria-alto", "vocobox-martin", "sdap-ian", "carmsie"),
            *("emodb-14", "ocean-1061"),
        ),
        "test": (
            *("vocalset-f5", "vocalset-m4", "vocalset-m7", "vocadito-10", "cantoria-tenor", "pvqd-sj5010"),
            *("berklee-m", "sdap-karen", "sdap-sean", "scratch-male1", "thorsten"),
            *("emodb-15", "emodb-16", "ocean-0001", "ocean-0131", "ocean-3014"),
        ),
    },
    "ambience": {
        "validation": ("road-berklee", "boat-berklee", "dryer-noixer", "train-blanket", "background-berklee"),
        "test": (
            *("bar-noixer", "crowd-berklee", "street-berklee", "train-noixer", "truck-berklee"),
            *("aircon-snsd", "hairdryer-berklee", "wind-blanket"),
        ),
    },
}
# Single talkers stand out in these, and a system that keeps them is not wrong. They are in no part.
WITH_TALKERS = ("airport-snsd_1", "babble-snsd_1", "cafe-soundpy_1", "restaurant-blanket_1", "subway-berklee_5")


def files(collection: Literal["training", "noise", "voices", "ambience"], part: Part) -> list[Path]:
    """The files of a collection that belong to that part, downloaded if need be.

    The speakers of `training` have no test part. The everyday sounds of `noise` are too few to spare any for
    validation, which therefore shares those of the training.
    """
    if collection == "training":
        paths = corpus.fetch(collection)
        return {"training": paths[:-VALIDATION_SPEAKERS], "validation": paths[-VALIDATION_SPEAKERS:], "test": []}[part]
    if collection == "noise":
        return corpus.fetch(collection, f"*_[{'' if part == 'test' else '!'}{TEST_FOLD}]-*")
    held_out = HELD_OUT[collection]
    if part == "training":
        others = {source for sources in held_out.values() for source in sources}
        paths = [path for path in corpus.fetch(collection) if source_of(path) not in others]
    else:
        paths = [path for source in held_out[part] for path in corpus.fetch(collection, f"{source}_*")]
    return [path for path in paths if path.stem not in WITH_TALKERS]


def source_of(path: Path) -> str:
    """The person or the place of a file of `voices` or `ambience`."""
    return path.stem.split("_")[0]


def kind_of(path: Path) -> str:
    """What a file of `voices` holds: "sing", "vowel", "laugh", "shout", "whisper", "emotion" or "child"."""
    return path.stem.split("_")[1]

"""`Setup`: a notebook's parameters, checked and frozen. Their types and limits are all here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, ValidationError

from ..lab.remarks import remark
from .batch import named_files
from .batch.parameters import explained

if TYPE_CHECKING:
    from ..lab.responses import Room

PAPER_MICS = 8
MAX_MIC_SECONDS = 4800  # about 1 GB of spectra in each worker


def as_list(value: Any) -> Any:
    """A lone value stands for a list of one. Text in brackets is a list that papermill's `-p` has not read."""
    lone = value is not None and not isinstance(value, list | tuple | range | np.ndarray)
    return [value] if lone and not str(value).startswith("[") else value


T = TypeVar("T")
Several = Annotated[list[T], Field(min_length=1, max_length=200), BeforeValidator(as_list)]
OneOrSeveral = Annotated[  # one value in some notebooks, the axis of a figure in others
    Annotated[T, Tag("one")] | Annotated[Several[T], Tag("several")],
    Discriminator(lambda value: "several" if isinstance(value, list) else "one"),
]
Decibels = Annotated[float, Field(ge=-300, le=300)]
Metres = Annotated[float, Field(gt=0, le=100)]
Text = Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class OrProfile:
    """For `Setup`: a parameter's value or, if that is None, the profile's."""

    value: Any
    quick: Any
    paper: Any

    def resolve(self, profile: str) -> Any:
        if self.value is None:
            return self.paper if profile == "paper" else self.quick
        return as_list(self.value) if isinstance(self.quick, list) else self.value


class Setup(BaseModel):
    """What a notebook varies. It passes each of its parameters by name; those that it leaves out keep these defaults.

    A name that is not listed here is the notebook's own, and is recorded as it is. Paths become absolute.
    """

    model_config = ConfigDict(frozen=True, strict=True, extra="allow", allow_inf_nan=False)

    profile: Literal["quick", "paper"] = "quick"
    seed: int = Field(0, ge=0, le=10**18)
    out_dir: Text | None = None
    jobs: int | None = Field(None, ge=1)

    # The estimators and their transform
    estimators: Several[Text] | None = None
    own_estimators: Annotated[list[Text], BeforeValidator(as_list)] = []
    beta: float | None = Field(None, ge=0, lt=1)
    window_ms: float = Field(32, gt=0, le=1000)
    hop_ms: float | None = Field(None, ge=0.25)

    # The array
    array: Text | None = None
    n_mics: OneOrSeveral[Annotated[int, Field(ge=2, le=64)]] | None = None
    radius_m: Metres = 0.1
    reference: int = Field(0, ge=0)
    field: Literal["auto", "free", "measured"] = "auto"

    # The rooms
    responses: Text | None = None
    t60: OneOrSeveral[Annotated[float, Field(gt=0, le=20)]] | None = None
    room_size_m: Annotated[list[Metres], Field(min_length=3, max_length=3)] = [7, 5.5, 3.2]
    distance_m: OneOrSeveral[Metres] | None = None
    azimuth_deg: float | None = None

    # The signals
    speech: Text | None = None
    n_speakers: int | None = Field(None, ge=1)
    duration_s: float | None = Field(None, gt=0, le=600)
    trials: int | None = Field(None, ge=1, le=1000)
    noise: Literal["pink", "diffuse"] = "pink"
    noise_file: Text | None = None
    rsnr_db: OneOrSeveral[Decibels] | None = None
    ddr_db: Several[Decibels] | None = None
    doa_offset_deg: OneOrSeveral[float] | None = None

    # Of one or two notebooks
    estimator: Text | None = None
    fixed_ddr_db: Decibels | None = None
    fixed_rsnr_db: Decibels | None = None
    rsnr_axis_db: Several[Decibels] | None = None
    vary_choices: bool | None = None
    fit_t60_s: Several[Annotated[float, Field(ge=0.12, le=1)]] | None = None
    transition: float | None = Field(None, ge=0.5, le=1)
    snr_db: Decibels | None = None
    long_minutes: float | None = Field(None, gt=0, le=120)
    length_s: Several[Annotated[float, Field(ge=0.5, le=400)]] | None = None
    rate_hz: Several[Annotated[int, Field(ge=8000, le=192000)]] | None = None
    max_suppression_db: float | None = Field(None, ge=0)
    recording: Text | None = None
    compare: Several[Text] | None = None
    against: Text | None = None
    tune_own: bool | None = None
    robustness: bool | None = None
    sweep_file: Text | None = None

    _given: dict[str, Any]

    def __init__(self, **given: Any) -> None:
        left_open = [name for name, value in given.items() if isinstance(value, OrProfile) and value.value is None]
        profile = given.get("profile", "quick")
        values = {name: _plain(v.resolve(profile) if isinstance(v, OrProfile) else v) for name, v in given.items()}
        try:
            super().__init__(**values)
            super().__init__(**named_files.absolute({name: getattr(self, name) for name in values}))
        except ValidationError as error:
            raise explained(error) from None
        self._given = {name: None if name in left_open else getattr(self, name) for name in values}
        self._check_signals()
        self._check_rooms()

    @property
    def given(self) -> dict[str, Any]:
        """The parameters as the user set them: None where that was left to the profile."""
        return dict(self._given)

    @property
    def used(self) -> dict[str, Any]:
        """The parameters with the profile's values filled in."""
        return {name: getattr(self, name) for name in self._given}

    @property
    def in_reverb_rooms(self) -> bool:
        """Whether a notebook that takes `responses` works in the paper's measured rooms."""
        others = self.responses or self.array or self.t60 or self.distance_m
        return self.profile == "paper" and "responses" in self._given and not others

    def mics(self, available: int, dead: Sequence[int] = ()) -> list[int]:
        """Which of so many microphones are used, the reference first: the first `n_mics`, or a smaller circle.

        Those that are `dead` keep their numbers, and are left out.
        """
        count = self.n_mics if isinstance(self.n_mics, int) else available
        if count > available:
            raise ValueError(f"parameter n_mics is {count}, but there are {available} microphones")
        if self.in_reverb_rooms and available % count:
            raise ValueError(
                f"parameter n_mics is {count}, but the measured rooms have circles of 2, 4 or 8; "
                "give t60 or distance_m to simulate rooms"
            )
        if self.reference >= count:
            raise ValueError(
                f"parameter reference is {self.reference}, but the microphones are numbered 0 to {count - 1}"
            )
        used = list(range(0, available, available // count) if self.in_reverb_rooms else range(count))
        return [mic for mic in [used.pop(self.reference), *used] if mic not in dead]

    def rows_in(self, room: "Room") -> list[int]:
        """The rows of a room's response that belong to `mics`."""
        working = [mic for mic in range(room.n_channels) if mic not in room.left_out]
        return [working.index(mic) for mic in self.mics(room.n_channels, room.left_out)]

    def check_responses(self, rooms: Sequence["Room"]) -> None:
        """Refuse the user's responses if they cannot offer the microphones that are asked for."""
        for room in rooms:
            mics, rows = self.mics(room.n_channels, room.left_out), self.rows_in(room)
            if len(mics) < 2:
                raise ValueError(f"{room.name}: the estimators need two working microphones, got {len(mics)}")
            if len(rows) != len(self.rows_in(rooms[0])):
                raise ValueError(f"{room.name} and {rooms[0].name} differ in their number of microphones; give n_mics")
            if mics[0] != self.reference:
                remark(f"the reference, channel {self.reference}, is dead, so channel {mics[0]} takes its place")
            if not room.hears_direct[rows[0]]:
                raise ValueError(
                    f"{room.name}: the direct sound does not reach channel {mics[0]}; give another reference"
                )
            if self.field == "free" and not room.hears_direct.all():
                raise ValueError(f"{room.name}: field is 'free', but the direct sound does not reach every microphone")

    def _check_signals(self) -> None:
        if self.hop_ms and self.hop_ms > self.window_ms / 2:
            raise ValueError(
                f"parameter hop_ms must be at most half of window_ms, got {self.hop_ms:g} and {self.window_ms:g}"
            )
        if isinstance(self.n_mics, int) and self.n_mics * (self.duration_s or 0) > MAX_MIC_SECONDS:
            raise ValueError(f"parameters n_mics and duration_s: their product must be at most {MAX_MIC_SECONDS}")

    def _check_rooms(self) -> None:
        for name in ("t60", "distance_m", "azimuth_deg"):
            if self.responses and self._given.get(name) is not None:
                raise ValueError(f"parameter {name} is for simulated rooms, and cannot be given with responses")
        if self.in_reverb_rooms and self.azimuth_deg is not None:
            raise ValueError(
                "parameter azimuth_deg cannot move the talker in the measured rooms; "
                "give t60 or distance_m to simulate rooms"
            )
        if not (self.responses or self.array or isinstance(self.n_mics, list)):
            self.mics(PAPER_MICS if self.in_reverb_rooms else self.n_mics or PAPER_MICS)
        if self.t60 and not self.responses:
            from ..lab.rooms import check_t60  # slow to import

            for t60 in as_list(self.t60):
                try:
                    check_t60(self.room_size_m, t60)
                except ValueError as error:
                    raise ValueError(f"parameter t60: {error}") from None


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value

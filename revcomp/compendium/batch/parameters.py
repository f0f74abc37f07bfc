"""A notebook's parameters: what its `parameters` cell declares, and whether a value suits the declaration.

The cell holds one annotated literal a line. A comment may limit the values, as in `# range (0, 1]` or
`# one of: pink | diffuse`; names such as `seed` and `t60` have limits without one.
"""

import ast
import difflib
import io
import math
import numbers
import re
import tokenize
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

PROFILES = ("quick", "paper")

_LIMITS_BY_NAME = {
    r"profile": f"one of: {' | '.join(PROFILES)}",
    r"seed": "range [0, 1e18]",
    r"t60|(.*_)?(radius|distance|size|spacing)_m|(duration|window|hop|time_constant)_m?s": "range (0, inf)",
    r"n_.*|trials|rate": "range [1, inf)",
    r"beta": "range [0, 1)",
    r"reference(_mic)?": "range [0, inf)",
}
_RANGE = re.compile(r"range ([\[(])([-+\d.e]+|-inf), *([-+\d.e]+|inf)([\])])")
_CHOICES = re.compile(r"one of: *([\w-]+(?: *\| *[\w-]+)*)")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text", NoneType: "None"}


@dataclass(frozen=True)
class Parameter:
    """One line of a `parameters` cell."""

    name: str
    kind: Any
    default: Any = None
    comment: str = ""

    @property
    def is_list(self) -> bool:
        return any(get_origin(kind) in (list, tuple) for kind in _alternatives(self.kind))

    def check(self, value: Any) -> Any:
        """The value in its declared type. A lone item stands for a list of one; text is never converted."""
        return self._accept(value, from_text=False)

    def parse(self, text: str) -> Any:
        """The value that a word of the command line stands for."""
        return self._accept(text, from_text=True)

    def _accept(self, given: Any, from_text: bool) -> Any:
        try:
            value = _convert(given, self.kind, from_text)
        except ValueError:
            raise ValueError(f"parameter {self.name} must be {_describe(self.kind)}, got {given!r}") from None
        if value == [] and self.default != [] and self.name != "own_estimators":
            raise ValueError(f"parameter {self.name} must hold at least one value")
        limits = [limit for pattern, limit in _LIMITS_BY_NAME.items() if re.fullmatch(pattern, self.name)]
        for item in _items(value):
            self._check_limits(item, " ".join([self.comment, *limits]))
        return value

    def _check_limits(self, item: Any, limits: str) -> None:
        if isinstance(item, str) and (match := _CHOICES.search(limits)):
            choices = [choice.strip() for choice in match[1].split("|")]
            if item not in choices:
                raise ValueError(f"parameter {self.name} cannot be {item!r}{suggestion(item, choices)}")
        elif isinstance(item, int | float) and not isinstance(item, bool) and (match := _RANGE.search(limits)):
            opening, low, high, closing = match.groups()
            above = item >= float(low) if opening == "[" else item > float(low)
            below = item <= float(high) if closing == "]" else item < float(high)
            if not (above and below):
                raise ValueError(f"parameter {self.name} must lie in the {match[0]}, got {item}")


def declared(source: str) -> dict[str, Parameter]:
    """The parameters in the source of a `parameters` cell."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string.lstrip("# ") for token in tokens if token.type == tokenize.COMMENT}
    parameters = {}
    for node in ast.parse(source).body:
        if not (isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value):
            raise ValueError(f"the parameters cell may hold only `name: type = literal`, not `{ast.unparse(node)}`")
        kind = eval(ast.unparse(node.annotation), {"Literal": Literal})
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        comment = " ".join(comments[line] for line in lines if line in comments)
        parameters[node.target.id] = Parameter(node.target.id, kind, ast.literal_eval(node.value), comment)
    return parameters


def declared_in_session(namespace: Mapping[str, Any]) -> dict[str, Parameter]:
    """The parameters of a running notebook, from the cells that it has executed so far.

    papermill only warns of a name that the notebook does not declare; here that is an error.
    """
    cells = namespace.get("In", [])
    found = [index for index, cell in enumerate(cells) if re.search(r"^profile *:", cell, re.MULTILINE)]
    if not found:  # a script, which has no cells
        kinds = namespace.get("__annotations__", {})
        return {name: Parameter(name, kind, namespace[name]) for name, kind in kinds.items()}
    parameters = declared(cells[found[-1]])
    for cell in cells[found[-1] + 1 : found[-1] + 2]:
        if cell.startswith("# Parameters\n"):
            for name in re.findall(r"^(\w+) = ", cell, re.MULTILINE):
                require_known(name, parameters)
    return parameters


def require_known(name: str, known: Iterable[str], where: str = "this notebook") -> None:
    if name not in known:
        raise ValueError(f"there is no parameter {name!r} in {where}{suggestion(name, known)}")


def check_together(values: Mapping[str, Any]) -> None:
    """Refuse values that are fine alone but not side by side, such as a T60 that the room cannot have."""
    for name in ("t60", "distance_m"):
        if values.get("responses") and values.get(name) is not None:
            raise ValueError(f"parameter {name} is for simulated rooms, and cannot be given with responses")
    if (
        isinstance(window := values.get("window_ms"), int | float)
        and max(_items(values.get("hop_ms") or 0)) > window / 2
    ):
        raise ValueError(f"parameter hop_ms must be at most half of window_ms, got {values['hop_ms']} and {window}")
    if values.get("room_size_m") is None:
        return
    if len(values["room_size_m"]) != 3:
        raise ValueError(f"parameter room_size_m must be a length, a width and a height, got {values['room_size_m']}")
    if values.get("t60") is not None:
        from ...lab.rooms import check_t60

        for t60 in _items(values["t60"]):
            try:
                check_t60(tuple(values["room_size_m"]), t60)
            except ValueError as error:
                raise ValueError(f"parameter t60: {error}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    by_lower_case = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[close[0]]!r}?"
    return f"; choose from {', '.join(by_lower_case.values())}"


def split(text: str) -> list[str]:
    """Split at the commas outside brackets: `1,[2,3]` has two parts."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[(") - (character in "])")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (UnionType, Union) else (kind,)


def _items(value: Any) -> list[Any]:
    return [item for part in value for item in _items(part)] if isinstance(value, list | tuple) else [value]


def _describe(kind: Any) -> str:
    if len(_alternatives(kind)) > 1:
        return ", or ".join(map(_describe, _alternatives(kind)))
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    if get_origin(kind) in (list, tuple):
        length = f" of {len(get_args(kind))}" if get_origin(kind) is tuple and ... not in get_args(kind) else ""
        return f"a list{length} (each item {_describe(get_args(kind)[0])})"
    return _KINDS.get(kind, str(kind))


def _convert(value: Any, kind: Any, from_text: bool) -> Any:
    """`value` as the first alternative of `kind` that it suits; text comes last, since any word is text."""
    for option in sorted(_alternatives(kind), key=lambda option: (option is not NoneType, option is str)):
        try:
            if get_origin(option) in (list, tuple):
                return _convert_list(value, option, from_text)
            return _convert_item(value, option, from_text)
        except ValueError:
            continue
    raise ValueError


def _convert_list(value: Any, kind: Any, from_text: bool) -> Any:
    if from_text:
        items: list[Any] = split(value)
        if len(items) == 1 and items[0][:1] + items[0][-1:] in ("[]", "()"):
            inner = items[0][1:-1].strip()
            items = [item.strip("'\"") for item in split(inner)] if inner else []
    elif isinstance(value, str) and value.startswith("["):
        raise ValueError
    else:
        items = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
    kinds = get_args(kind)
    if get_origin(kind) is list or ... in kinds:
        kinds = kinds[:1] * len(items)
    return get_origin(kind)(_convert(item, each, from_text) for item, each in zip(items, kinds, strict=True))


def _convert_item(value: Any, kind: Any, from_text: bool) -> Any:
    if get_origin(kind) is Literal:
        for choice in get_args(kind):
            if value == (str(choice) if from_text else choice):
                return choice
        raise ValueError
    if from_text and kind is NoneType and value.lower() in ("none", "null"):
        value = None
    elif from_text and kind is bool:
        value = _TRUTH.get(value.lower())
    elif from_text and kind in (int, float):
        value = kind(value)
    if isinstance(value, bool | np.bool_):
        suits = kind is bool
    elif kind is float:
        suits = isinstance(value, numbers.Real) and math.isfinite(value)
    else:
        suits = isinstance(value, numbers.Integral if kind is int else get_origin(kind) or kind)
    if not suits or value == "":
        raise ValueError
    return kind(value) if kind in (bool, int, float) else value

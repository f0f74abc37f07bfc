"""What a notebook's `parameters` cell declares, and reading values of those types from the command line.

The cell holds one annotated literal a line. A parameter whose default is None may be None, whatever its type says:
papermill cannot read `float | None`.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from ...algorithms.checks import suggestion


@dataclass(frozen=True)
class Parameter:
    """One line of a `parameters` cell."""

    name: str
    kind: Any
    default: Any = None

    def parse(self, text: str) -> Any:
        """The value that a word of the command line stands for."""
        kinds = [self.kind, *get_args(self.kind)]
        if text.lower() in ("none", "null") and (self.default is None or type(None) in kinds):
            return None
        is_list = any(get_origin(kind) in (list, tuple) for kind in kinds)
        adapter = TypeAdapter(self.kind, config=ConfigDict(allow_inf_nan=False, str_min_length=1))
        try:
            return adapter.validate_python(_as_items(text) if is_list else text)
        except ValidationError as error:
            raise explained(error, self.name) from None


def declared(source: str) -> dict[str, Parameter]:
    """The parameters in the source of a `parameters` cell."""
    parameters = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        if not (isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value):
            raise ValueError(f"the parameters cell may hold only `name: type = literal`, not `{ast.unparse(node)}`")
        kind = eval(ast.unparse(node.annotation), {"Annotated": Annotated, "Field": Field, "Literal": Literal})
        parameters[node.target.id] = Parameter(node.target.id, kind, ast.literal_eval(node.value))
    return parameters


def explained(error: ValidationError, name: str | None = None) -> ValueError:
    """The first of pydantic's complaints, in one line that names the parameter."""
    first = error.errors()[0]
    cause = first["msg"].replace(" after validation", "").partition(", unable to")[0]
    return ValueError(f"parameter {name or first['loc'][0]}: {cause[0].lower()}{cause[1:]}, got {first['input']!r}")


def require_known(name: str, known: Iterable[str], where: str) -> None:
    if name not in known:
        raise ValueError(f"there is no parameter {name!r} in {where}{suggestion(name, known)}")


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


def _as_items(text: str) -> list[Any]:
    """`a,b` or `[a, b]` as a list of words. An item in brackets is a list again."""
    items = split(text)
    if len(items) == 1 and _in_brackets(items[0]):
        inner = items[0][1:-1].strip()
        items = split(inner) if inner else []
    return [_as_items(item) if _in_brackets(item) else item.strip("'\"") for item in items]


def _in_brackets(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "()")

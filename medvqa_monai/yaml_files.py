"""YAML that people type: checked against a pydantic model, with errors that name the line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text

MAX_BYTES = 2**18
MAX_DEPTH = 16
_NUMBER_SIGN = re.compile(r"[ \t]+#\d")


class Strict(BaseModel):
    """A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Document:
    path: Path
    value: Any
    root: yaml.Node | None

    def where(self, location: Sequence[int | str]) -> str:
        """The file and the line of the deepest part of `location` that the file holds."""
        node, line = self.root, 0
        for step in location:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
        return f"{self.path}, line {line + 1}"


def read_yaml(path: Path, *, all_text: bool = False) -> Document:
    """With `all_text` every scalar stays a string, so that an unquoted no or 007 is kept as typed."""
    text = read_text(path, MAX_BYTES)
    try:
        _refuse_expansion(path, text)
        loader = yaml.BaseLoader(text) if all_text else yaml.SafeLoader(text)
        root = loader.get_single_node()
        _refuse_lost_text(path, root)
        return Document(path, loader.construct_document(root) if root else None, root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces, and put quotes round text that holds ': ' or starts with a symbol"
        raise MedVQAError(f"{path}, line {line}: {error.problem} ({hint})") from error
    except yaml.YAMLError as error:
        raise MedVQAError(f"{path}: {str(error).splitlines()[0]}; save the file as UTF-8 text") from error


def validate[Model: BaseModel](
    model: type[Model], value: Any, origin: Document | str, under: Sequence[int | str] = ()
) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        where = origin if isinstance(origin, str) else origin.where([*under, *problem["loc"]])
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise MedVQAError(f"{where}: unknown key {key!r}{_suggestion(model, problem['loc'])}") from error
        message = problem["msg"].removeprefix("Value error, ")
        raise MedVQAError(f"{where}: {key}: {message}" if key else f"{where}: {message}") from error


def _suggestion(model: Any, location: Sequence[int | str]) -> str:
    for step in location[:-1]:
        model = getattr(getattr(model, "model_fields", {}).get(step), "annotation", None)
    known = list(getattr(model, "model_fields", {}))
    close = get_close_matches(str(location[-1]).lower(), known, 1)
    return f"; did you mean {close[0]!r}?" if close else f"; the keys are {', '.join(known)}" if known else ""


def _refuse_expansion(path: Path, text: str) -> None:
    """Deep nesting and aliases let a small file cost unbounded time."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            cause = f"nested deeper than {MAX_DEPTH} levels" if depth > MAX_DEPTH else "aliases (*name) are not read"
            raise MedVQAError(f"{path}, line {event.start_mark.line + 1}: {cause}")  # type: ignore[union-attr]


def _refuse_lost_text(path: Path, node: yaml.Node | None) -> None:
    """PyYAML would silently drop the first of two equal keys, and the end of "Is rib #3 shown?" as a comment."""
    if isinstance(node, yaml.ScalarNode) and not node.style and node.value:
        if _NUMBER_SIGN.match(node.end_mark.buffer or "", node.end_mark.pointer or 0):
            raise MedVQAError(f"{path}, line {node.end_mark.line + 1}: # starts a comment; put quotes round the text")
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_lost_text(path, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise MedVQAError(f"{path}, line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
            seen.add(str(key.value))
            _refuse_lost_text(path, value)

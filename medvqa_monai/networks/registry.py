"""One registry for every part of a network that a config can name."""

from collections.abc import Callable
from typing import Any, Literal

from medvqa_monai.errors import MedVQAError

Role = Literal["question", "fusion", "head"]
_PARTS: dict[Role, dict[str, Callable[..., Any]]] = {"question": {}, "fusion": {}, "head": {}}


def register[Factory: Callable[..., Any]](role: Role, name: str) -> Callable[[Factory], Factory]:
    def add(factory: Factory) -> Factory:
        _PARTS[role][name] = factory
        return factory

    return add


def names(role: Role) -> list[str]:
    return list(_PARTS[role])


def lookup(role: Role, name: str) -> Callable[..., Any]:
    if name not in _PARTS[role]:
        raise MedVQAError(f"unknown {role} {name!r}: choose from {', '.join(names(role))}")
    return _PARTS[role][name]

"""One question about one image."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from medvqa_monai.errors import MedVQAError
from medvqa_monai.text import normalize_answer

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, slots=True)
class Example:
    image: Path
    question: str
    answers: tuple[str, ...]
    """Every accepted answer. Training uses the first."""
    category: str
    source: str
    split: Split = "train"
    labels: tuple[str, ...] = ()
    """What the publisher says of the image itself, such as its location."""
    group: str = ""
    """Examples of one group, such as a patient, stay on one side of every split. By default, the image."""

    @property
    def answer(self) -> str:
        return self.answers[0]

    @property
    def split_key(self) -> str:
        return self.group or str(self.image)


def rename(answer: str, names: Mapping[str, str]) -> str:
    """A set's answer in the project's spelling. Each set's `names` is one-to-one, so scoring stays as strict."""
    answer = normalize_answer(answer)
    return names.get(answer, answer)


def find_one(folder: Path, pattern: str) -> Path:
    found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
    if not found:
        raise MedVQAError(f"{folder} has no {pattern.removeprefix('**/')}; see docs/training.md for the layout")
    return found[0]

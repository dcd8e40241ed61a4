"""Questions: the built-in ones, and those of a user's file."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator
from pydicom.datadict import keyword_dict

from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text
from medvqa_monai.schema.attributes import ATTRIBUTES, BODY_REGION, IV_CONTRAST, MODALITY, MR_WEIGHTING, PLANE
from medvqa_monai.schema.intents import AttributeValue, HasLabel, QuestionIntent
from medvqa_monai.schema.question_parser import parse_question
from medvqa_monai.text import MAX_QUESTION_CHARACTERS, tokenize
from medvqa_monai.yaml_files import MAX_BYTES, Strict, read_yaml, validate

MAX_QUESTIONS = 500
_MAX_ID = 64
_LIST_MARK = re.compile(r"([-*\u2022]|\d+[.)])\s+")


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    is_built_in: bool = False
    when: Mapping[str, Sequence[str]] = field(default_factory=dict)
    min_confidence: float | None = None

    @property
    def answers(self) -> tuple[str, ...]:
        """The possible answers of a built-in question. Empty for any other."""
        return ATTRIBUTES[self.id].label_names if self.is_built_in else ()

    @property
    def intent(self) -> QuestionIntent | None:
        """The meaning of a question about attributes. None for any other."""
        if not self.is_built_in:
            return parse_question(self.text)
        return QuestionIntent(HasLabel(self.id, "yes") if "yes" in self.answers else AttributeValue(self.id))


BUILT_IN = {
    spec.id: Question(spec.id, spec.question, is_built_in=True)
    for spec in (MODALITY, PLANE, BODY_REGION, IV_CONTRAST, MR_WEIGHTING)
}


class _Entry(Strict):
    id: str | None = Field(None, min_length=1, max_length=_MAX_ID)
    question: str | None = None
    when: dict[str, list[str]] = {}
    min_confidence: float | None = Field(None, ge=0, le=1)

    @field_validator("when", mode="before")
    @classmethod
    def _as_lists_by_keyword(cls, when: Any) -> Any:
        if not isinstance(when, dict):
            raise ValueError("give DICOM keywords and their values, such as {Modality: [CT, MR]}")
        keywords = {keyword.lower(): keyword for keyword in keyword_dict if keyword}
        for name, wanted in when.items():
            if name.lower() not in keywords:
                close = get_close_matches(name.lower(), keywords, 1)
                hint = f"; did you mean {keywords[close[0]]}?" if close else ""
                raise ValueError(f"{name!r} is not a DICOM keyword{hint}")
            if not wanted:
                raise ValueError(f"{name} has no value; several go in brackets, as in {{Modality: [CT, MR]}}")
            if isinstance(wanted, str) and "," in wanted:
                raise ValueError(f'write {name}: [{wanted}] for several values, or ["{wanted}"] for one')
        return {
            keywords[name.lower()]: [wanted] if isinstance(wanted, str) else wanted for name, wanted in when.items()
        }


class _File(Strict):
    questions: list[Any]


def as_questions(texts: Sequence[str]) -> list[Question]:
    """Each text is a question or the id of a built-in one."""
    _check_count(len(texts), "the call")
    return [_question(_Entry(question=text), f"question {number}") for number, text in enumerate(texts, 1)]


def load_questions(path: Path | None) -> list[Question]:
    """From YAML, or from plain text with one question a line. Without a file, the built-in questions."""
    if path is None:
        return list(BUILT_IN.values())
    text = read_text(path, MAX_BYTES)
    is_yaml = path.suffix.lower() in (".yaml", ".yml") or re.search(r"(?mi)^\W*questions\W*:\s*(\[|#|$)", text)
    questions: dict[str, Question] = {}
    for entry, where in _yaml_entries(path) if is_yaml else _text_entries(path, text):
        question = _question(entry, where)
        if question.id in questions:
            raise MedVQAError(f"{where}: {question.id!r} is asked twice; remove one, or give each its own id")
        questions[question.id] = question
        _check_count(len(questions), str(path))
    if not questions:
        raise MedVQAError(f"{path} holds no questions")
    return list(questions.values())


def _text_entries(path: Path, text: str) -> Iterator[tuple[_Entry, str]]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            mark = _LIST_MARK.match(line)
            yield _Entry(question=line[mark.end() :] if mark else line), f"{path}, line {number}"


def _yaml_entries(path: Path) -> Iterator[tuple[_Entry, str]]:
    document = read_yaml(path, all_text=True)
    if not document.value:
        return
    if isinstance(document.value, str):
        raise MedVQAError(f"{path}, line 1: expected 'questions:' and a list; for one question a line, name it .txt")
    under = [] if isinstance(document.value, list) else ["questions"]
    entries = validate(_File, document.value, document).questions if under else document.value
    for number, entry in enumerate(entries):
        where = document.where([*under, number])
        if isinstance(entry, list):
            raise MedVQAError(f"{where}: a question cannot be a list; put quotes round it")
        if (
            isinstance(entry, dict)
            and len(entry) == 1
            and not get_close_matches(next(iter(entry)), _Entry.model_fields)
        ):
            hint = "put quotes round a question that holds a colon, or use the keys id, question, when, min_confidence"
            raise MedVQAError(f"{where}: unknown key {next(iter(entry))!r}; {hint}")
        fields = {"question": entry} if isinstance(entry, str) else entry
        yield validate(_Entry, fields, document, [*under, number]), where


def _question(entry: _Entry, where: str) -> Question:
    given = entry.id if entry.question is None else entry.question
    if len(given or "") > MAX_QUESTION_CHARACTERS:
        raise MedVQAError(f"{where}: the question is longer than the limit of {MAX_QUESTION_CHARACTERS} characters")
    text = " ".join((given or "").split())
    if not text:
        raise MedVQAError(f"{where}: the question is empty")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text + (entry.id or "")):
        raise MedVQAError(f"{where}: the text holds a control character; save or type it as UTF-8")
    name = text.lower().replace(" ", "_").replace("-", "_")
    if name in BUILT_IN:
        if entry.question and entry.id and entry.id != name:
            raise MedVQAError(f"{where}: the built-in question {name} keeps its own id")
        return replace(BUILT_IN[name], when=entry.when, min_confidence=entry.min_confidence)
    close = get_close_matches(name, BUILT_IN, 1, 0.8) if re.fullmatch(r"\w+", text) else []
    if entry.question is None or close:
        hint = f"did you mean {close[0]}?" if close else f"add a question, or choose from {', '.join(BUILT_IN)}"
        raise MedVQAError(f"{where}: {text!r} is not a built-in question; {hint}")
    return Question(entry.id or _id_for(text), text, when=entry.when, min_confidence=entry.min_confidence)


def _id_for(text: str) -> str:
    words = "_".join(tokenize(text))
    if 0 < len(words) <= _MAX_ID and words not in BUILT_IN:
        return words
    return f"{words[: _MAX_ID - 9]}_{zlib.crc32(text.encode()):08x}"


def _check_count(count: int, origin: str) -> None:
    if count > MAX_QUESTIONS:
        raise MedVQAError(f"{origin} has more than the limit of {MAX_QUESTIONS} questions")

"""What the product gives back."""

from dataclasses import dataclass
from typing import Literal

from medvqa_monai.errors import ImageError, NotAnImage
from medvqa_monai.facts.schema import Reading
from medvqa_monai.schema.estimates import FrameRef, ReasonCode, Verdict

Status = Literal["answered", "unsure", "not_applicable", "unsupported"]
Audit = Literal["disagreement", "gap"]
NOTICE = "Research software, not a medical device."
UNREADABLE = "cannot be read"
"""Starts the reason of a file that the system would not give, and may give next time."""
BELOW_THRESHOLD_PREFIX = "the confidence is under"
"""Starts the reason of ReasonCode.BELOW_THRESHOLD. It identifies that code in rows of format 1, which have none."""


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's answer to one question, from the pixels alone."""

    question: str
    text: str | None
    """The best answer, even when unsure. None when the question is unsupported."""
    confidence: float
    """The calibrated probability that `text` is right."""
    status: Status
    reason: str | None = None
    """Why the status is not "answered"."""
    kind: str | None = None
    """The kind of question that the model took this for."""
    frames: tuple[FrameRef, ...] = ()
    """The DICOM frames that the answer rests on."""
    reading: Reading | None = None
    """The kind and the labels of a parsed question without a negation."""
    interpretation: str | None = None
    """How the question was read, such as "iv_contrast = no". None if it was neither parsed nor validated."""
    reason_code: ReasonCode | None = None

    @property
    def has_meaningful_text(self) -> bool:
        """False if `text` answers a question that was misread, or that does not apply to the modality."""
        return self.text is not None and self.reason_code not in (ReasonCode.NOT_UNDERSTOOD, ReasonCode.OTHER_MODALITY)


@dataclass(frozen=True, slots=True)
class Row:
    """One line of answers.jsonl: one question about one series. docs/reports.md describes the fields."""

    study_uid: str
    series_uid: str
    question_id: str
    question: str
    status: Status
    answer: str | None = None
    source: Literal["pixels", "header"] | None = None
    pixel_answer: str | None = None
    confidence: float | None = None
    header_answer: str | None = None
    audit: Audit | None = None
    reason: str | None = None
    frames: tuple[FrameRef, ...] = ()
    interpretation: str | None = None
    reason_code: ReasonCode | None = None


@dataclass(frozen=True, slots=True)
class Skipped:
    """One line of skipped.jsonl. `failed` is false for a sound file that simply is not an image."""

    path: str
    reason: str
    failed: bool = False

    @staticmethod
    def because(path: object, error: ImageError | NotAnImage) -> "Skipped":
        return Skipped(str(path), str(error), failed=isinstance(error, ImageError))


def get_status(verdict: Verdict) -> Status:
    if verdict.abstention is None:
        return "answered"
    return "unsupported" if verdict.abstention.code is ReasonCode.NOT_TRAINED else "unsure"


def percent(confidence: float) -> str:
    """Rounded down, so that nothing seems to reach a bar that it missed, or to be certain."""
    return f"{min(int(round(100 * confidence, 4)), 99)}%"

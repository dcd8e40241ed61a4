"""What is known about the attributes of one series. The listener's spool stores these types as JSON."""

from dataclasses import dataclass, field
from enum import StrEnum


class ReasonCode(StrEnum):
    """Why an answer is not stated. docs/reports.md describes each value."""

    BELOW_THRESHOLD = "below_threshold"
    NOT_VALIDATED = "not_validated"
    NOT_UNDERSTOOD = "not_understood"
    NOT_TRAINED = "not_trained"
    OUT_OF_DISTRIBUTION = "out_of_distribution"
    NOT_EXCLUDED = "not_excluded"
    AMBIGUOUS = "ambiguous"
    PREMISE_NOT_CONFIRMED = "premise_not_confirmed"
    CONFLICT = "conflict"
    OTHER_MODALITY = "other_modality"
    CONDITION_NOT_MET = "condition_not_met"


@dataclass(frozen=True)
class Abstention:
    code: ReasonCode
    message: str


@dataclass(frozen=True, slots=True)
class FrameRef:
    """One frame of a DICOM image. `frame` counts from 1, and is None in an image that has only one."""

    sop_class_uid: str
    sop_instance_uid: str
    frame: int | None = None


@dataclass(frozen=True)
class LabelEstimate:
    """Whether a series has one label of a multi-label attribute.

    Attributes:
        abstention: Set if `is_present` must not be stated at any confidence.
    """

    is_present: bool
    confidence: float
    frames: tuple[FrameRef, ...] = ()
    abstention: Abstention | None = None


@dataclass(frozen=True)
class AttributeEstimate:
    """The series-level prediction from which every question about an attribute is answered.

    Attributes:
        labels: The most probable label, or the labels of a multi-label attribute.
        confidence: The calibrated probability that `labels` is correct.
        threshold: The confidence from which an answer is stated. None if no confidence was precise enough.
        abstention: Set if no answer may be stated at any confidence.
        frames: The frames that support `labels`.
        probabilities: For a single-label attribute, the uncalibrated probability of each label.
        label_estimates: For a multi-label attribute, the estimate of each label.
    """

    labels: tuple[str, ...]
    confidence: float = 1.0
    threshold: float | None = 0.0
    abstention: Abstention | None = None
    frames: tuple[FrameRef, ...] = ()
    probabilities: dict[str, float] = field(default_factory=dict)
    label_estimates: dict[str, LabelEstimate] = field(default_factory=dict)
    is_from_header: bool = False


@dataclass(frozen=True)
class Verdict:
    """The best answer to a question. It is stated unless `abstention` is set."""

    text: str | None
    confidence: float = 0.0
    abstention: Abstention | None = None
    frames: tuple[FrameRef, ...] = ()
    is_from_header: bool = False


@dataclass(frozen=True)
class Acquisition:
    """What identifies the reformats of one acquisition.

    Attributes:
        frame_of_reference: A hash of the modality and the FrameOfReferenceUID.
        time_seconds: The AcquisitionTime, since midnight.
    """

    frame_of_reference: str = ""
    time_seconds: float | None = None
    plane: str | None = None


@dataclass(frozen=True)
class SeriesEvidence:
    """Everything from which the rows of parsed questions are computed.

    Attributes:
        pixel_estimates: By attribute id, from the pixels alone.
        header_estimates: By attribute id, from the header alone.
        reliable_header_ids: The attributes for which the header takes precedence, because the scanner wrote them.
        is_ct_localizer: Whether the series is a radiograph from a CT scanner.
    """

    pixel_estimates: dict[str, AttributeEstimate]
    header_estimates: dict[str, AttributeEstimate] = field(default_factory=dict)
    reliable_header_ids: tuple[str, ...] = ()
    is_ct_localizer: bool = False
    acquisition: Acquisition = Acquisition()

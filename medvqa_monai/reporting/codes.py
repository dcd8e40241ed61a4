"""The coded concepts of a report. docs/reports.md lists them."""

import hashlib

from medvqa_monai.schema.attributes import ATTRIBUTES, Code

SCHEME = "99MEDVQA"
_MAX_VALUE, _MAX_MEANING = 16, 64

ANSWERS = {label.name: label.code for spec in ATTRIBUTES.values() for label in spec.labels if label.code}
UNDETERMINED = Code("373068000", "SCT", "Undetermined")
NOT_APPLICABLE = Code("385432009", "SCT", "Not applicable")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
CERTAINTY, PERCENT = Code("111012", "DCM", "Certainty of Finding"), Code("%", "UCUM", "percent")
COMMENT, SUMMARY = Code("121106", "DCM", "Comment"), Code("121111", "DCM", "Summary")
SERIES_UID = Code("112002", "DCM", "Series Instance UID")
TRACKING_IDENTIFIER = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
REPORT = Code("126000", "DCM", "Imaging Measurement Report")
LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en-US", "RFC5646", "English (United States)")
OBSERVER_TYPE, DEVICE = Code("121005", "DCM", "Observer Type"), Code("121007", "DCM", "Device")
DEVICE_UID, DEVICE_NAME = Code("121012", "DCM", "Device Observer UID"), Code("121013", "DCM", "Device Observer Name")
PROCEDURE, MEASUREMENTS = Code("121058", "DCM", "Procedure reported"), Code("126010", "DCM", "Imaging Measurements")
ALGORITHM_NAME, ALGORITHM_VERSION = Code("111001", "DCM", "Algorithm Name"), Code("111003", "DCM", "Algorithm Version")
SOURCE_IMAGE = Code("121112", "DCM", "Source of Measurement")
GROUP = Code("125007", "DCM", "Measurement Group")
SERIES = Code("series", SCHEME, "Series")
# The fields of a row that are written as text, if they have a value.
TEXT_FIELDS = {
    "question": Code("question", SCHEME, "Question"),
    "interpretation": Code("interpretation", SCHEME, "Interpretation"),
    "answer": Code("answer", SCHEME, "Answer"),
    "status": Code("status", SCHEME, "Status"),
    "source": Code("source", SCHEME, "Source of the answer"),
    "header_answer": Code("header_answer", SCHEME, "The header says"),
    "pixel_answer": Code("pixel_answer", SCHEME, "The pixels say"),
    "audit": Code("audit", SCHEME, "Header audit"),
    "reason": COMMENT,
    "reason_code": Code("reason_code", SCHEME, "Reason code"),
}


def private_code(text: str, value: str | None = None) -> Code:
    """Equal texts get equal codes. A meaning holds 64 bytes, and a backslash would split it in two."""
    meaning = text.replace("\\", "/").encode()
    if len(meaning) > _MAX_MEANING:
        meaning = meaning[: _MAX_MEANING - 3] + b"..."
    return Code(
        value or hashlib.sha256(text.encode()).hexdigest()[:_MAX_VALUE], SCHEME, meaning.decode(errors="ignore")
    )


def answer_codes(answer: str) -> list[Code]:
    """Several, for a series that spans several regions."""
    parts = answer.split(", ")
    return [ANSWERS[part] for part in parts] if all(part in ANSWERS for part in parts) else [private_code(answer)]

"""A report's answers, read back."""

import os
from collections.abc import Iterator
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from medvqa_monai.dicom.files import MANUFACTURER
from medvqa_monai.errors import MedVQAError
from medvqa_monai.reporting import codes
from medvqa_monai.results import Row
from medvqa_monai.schema.estimates import FrameRef, ReasonCode


def read_report(path: str | os.PathLike[str]) -> list[Row]:
    """The rows of an SR that this program wrote. `pixel_answer` and `confidence` are None unless it states them."""
    try:
        report = pydicom.dcmread(path)
        if report.get("Manufacturer") != MANUFACTURER or report.get("Modality") != "SR":
            raise MedVQAError(f"{path} is not a structured report written by {MANUFACTURER}")
        groups = [group for part in report.ContentSequence for group in _named(part, codes.GROUP)]
        return [_row(report.StudyInstanceUID, group) for group in groups]
    except OSError as error:
        raise MedVQAError(f"cannot read {path}: {error.strerror or 'it is truncated'}") from error
    except InvalidDicomError as error:
        raise MedVQAError(f"{path} is not a DICOM file") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise MedVQAError(f"{path} is damaged: part of its content is missing") from error


def _row(study_uid: str, group: Dataset) -> Row:
    (identifier,), (series,) = _named(group, codes.TRACKING_IDENTIFIER), _named(group, codes.SERIES_UID)
    fields: dict[str, Any] = {
        field: item.TextValue for field, name in codes.TEXT_FIELDS.items() for item in _named(group, name)
    }
    if "reason_code" in fields:
        fields["reason_code"] = ReasonCode(fields["reason_code"])
    for item in _named(group, codes.CERTAINTY):
        fields["confidence"] = round(float(item.MeasuredValueSequence[0].NumericValue) / 100, 4)
    images = [item.ReferencedSOPSequence[0] for item in group.ContentSequence if item.ValueType == "IMAGE"]
    frames = tuple(
        FrameRef(
            image.ReferencedSOPClassUID,
            image.ReferencedSOPInstanceUID,
            int(image.get("ReferencedFrameNumber", 0)) or None,
        )
        for image in images
    )
    return Row(study_uid, series.UID, identifier.TextValue, frames=frames, **fields)


def _named(parent: Dataset, name: codes.Code) -> Iterator[Dataset]:
    for item in parent.get("ContentSequence", []):
        concept = item.ConceptNameCodeSequence[0]
        if (concept.CodeValue, concept.CodingSchemeDesignator) == (name.value, name.scheme_designator):
            yield item

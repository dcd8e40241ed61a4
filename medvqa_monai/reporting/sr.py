"""A study's answers as an Enhanced SR that follows TID 1500, with one measurement group for each row."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.charset import convert_encodings

from medvqa_monai import __version__
from medvqa_monai.dicom.files import MANUFACTURER
from medvqa_monai.reporting import codes, content
from medvqa_monai.reporting.findings import SeriesFindings, StudyFindings, uid_of
from medvqa_monai.reporting.identity import CHARACTER_SET, copy_identity
from medvqa_monai.reporting.wording import sentence
from medvqa_monai.results import NOTICE, Row
from medvqa_monai.schema.estimates import FrameRef

SERIES_NUMBER = 9001
# Some writers put several frames in these, and a reference may still not name one.
_SINGLE_FRAME_CLASSES = (uid.SecondaryCaptureImageStorage, uid.CTImageStorage, uid.MRImageStorage)


def make_report(findings: StudyFindings) -> bytes:
    """With the modules of DICOM PS3.3 A.35.2. highdicom's class would first load 140 MB of the standard's tables."""
    own, now = findings.report, datetime.now()
    attributes: Any = {
        "SpecificCharacterSet": CHARACTER_SET,
        "SOPClassUID": uid.EnhancedSRStorage,
        "SOPInstanceUID": own.sop_instance_uid,
        "InstanceNumber": own.number,
        **dict.fromkeys(["ContentDate", "InstanceCreationDate"], f"{now:%Y%m%d}"),
        **dict.fromkeys(["ContentTime", "InstanceCreationTime"], f"{now:%H%M%S.%f}"),
        "Modality": "SR",
        "SeriesInstanceUID": own.series_uid,
        "SeriesNumber": SERIES_NUMBER,
        "SeriesDescription": "Image questions (research)",
        "Manufacturer": MANUFACTURER,
        "SoftwareVersions": __version__,
        "CompletionFlag": "COMPLETE",
        "VerificationFlag": "UNVERIFIED",
        "PreliminaryFlag": "PRELIMINARY",
        "ValueType": "CONTAINER",
        "ContinuityOfContent": "CONTINUOUS",
    }
    scheme = content.item(CodingSchemeDesignator=codes.SCHEME, CodingSchemeName=f"{MANUFACTURER} questions and answers")
    sequences = {
        "CodingSchemeIdentificationSequence": [scheme],
        "ReferencedPerformedProcedureStepSequence": [],
        "PerformedProcedureCodeSequence": [],
        "CurrentRequestedProcedureEvidenceSequence": _references(findings, _evidence(findings)),
        "ConceptNameCodeSequence": [content.code(codes.REPORT)],
        "ContentTemplateSequence": [content.template("1500")],
        "ContentSequence": _tree(findings),
    }
    if earlier := findings.predecessor:
        replaced = {earlier.series_uid: [FrameRef(uid.EnhancedSRStorage, earlier.sop_instance_uid)]}
        sequences["PredecessorDocumentsSequence"] = _references(findings, replaced)
    report = Dataset()
    report.update(attributes)
    copy_identity(findings.header, report)
    for keyword, items in sequences.items():
        report[keyword] = content.sequence(keyword, items)
    # So that pydicom writes the sequences as they are.
    report.set_original_encoding(False, True, convert_encodings(CHARACTER_SET))
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return encode(report)


def encode(dataset: Dataset) -> bytes:
    dataset.save_as(stream := io.BytesIO(), enforce_file_format=True)
    return stream.getvalue()


def _evidence(findings: StudyFindings) -> dict[str, Iterable[FrameRef]]:
    """The images that the answers rest on, and at least one of each series."""
    return {each.uid: {ref for row in each.rows for ref in row.frames} or each.images[:1] for each in findings.series}


def _references(findings: StudyFindings, by_series: Mapping[str, Iterable[FrameRef]]) -> list[bytes]:
    series = []
    for series_uid, frames in by_series.items():
        images = sorted({content.reference(replace(frame, frame=None)) for frame in frames})
        series.append(content.item(SeriesInstanceUID=series_uid, ReferencedSOPSequence=images))
    return [content.item(StudyInstanceUID=findings.study.uid, ReferencedSeriesSequence=series)]


def _tree(findings: StudyFindings) -> list[bytes]:
    model = [
        content.text(codes.ALGORITHM_NAME, findings.model_name, content.MODIFIER),
        content.text(codes.ALGORITHM_VERSION, findings.model_version, content.MODIFIER),
    ]
    key = findings.key
    return [
        content.coded(codes.LANGUAGE, codes.ENGLISH, content.MODIFIER),
        content.coded(codes.OBSERVER_TYPE, codes.DEVICE, content.CONTEXT),
        content.uid(codes.DEVICE_UID, uid_of(MANUFACTURER), content.CONTEXT),
        content.text(codes.DEVICE_NAME, MANUFACTURER, content.CONTEXT),
        content.coded(codes.PROCEDURE, codes.IMAGING_PROCEDURE, content.MODIFIER),
        _summary(findings),
        content.container(codes.MEASUREMENTS, model + [_group(key, s, row) for s in findings.series for row in s.rows]),
    ]


def _summary(findings: StudyFindings) -> bytes:
    """For a reader, ahead of the groups, which are for programs."""
    parts = [content.text(codes.COMMENT, f"{NOTICE} No person has checked these answers.")]
    for each in findings.series:
        lines = [each.title, *(sentence(row) for row in each.rows if row.status != "not_applicable")]
        parts.append(content.text(codes.SERIES, "\r\n".join(lines)))
    return content.container(codes.SUMMARY, parts, is_prose=True)


def _group(study_key: str, series: SeriesFindings, row: Row) -> bytes:
    unanswered = codes.NOT_APPLICABLE if row.status == "not_applicable" else codes.UNDETERMINED
    asked, answers = codes.private_code(row.question), codes.answer_codes(row.answer) if row.answer else [unanswered]
    # A guess that the model would not state stays out of the patient's record.
    states_pixels = row.source == "pixels" or row.audit is not None
    items = [
        content.text(codes.TRACKING_IDENTIFIER, row.question_id, content.CONTEXT),
        content.uid(codes.TRACKING_UID, uid_of(repr((study_key, row.series_uid, row.question_id))), content.CONTEXT),
    ]
    if states_pixels:
        items.append(content.number(codes.CERTAINTY, round(100 * (row.confidence or 0.0), 2), codes.PERCENT))
    items += [content.coded(asked, answer) for answer in answers]
    for ref in row.frames:
        can_name_frame = ref.frame is None or ref.sop_class_uid not in _SINGLE_FRAME_CLASSES
        items.append(content.image(codes.SOURCE_IMAGE, ref if can_name_frame else replace(ref, frame=None)))
    items += [content.text(codes.SERIES, series.title), content.uid(codes.SERIES_UID, row.series_uid)]
    for field, name in codes.TEXT_FIELDS.items():
        if (value := getattr(row, field)) and (field != "pixel_answer" or states_pixels):
            items.append(content.text(name, value))
    return content.container(codes.GROUP, items, template_id="1501")

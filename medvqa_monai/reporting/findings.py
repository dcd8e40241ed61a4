"""Everything that a study's report is made from."""

import uuid
from dataclasses import dataclass

from PIL import Image
from pydicom import Dataset

from medvqa_monai import __version__
from medvqa_monai.dicom.attributes import numbers, values
from medvqa_monai.dicom.studies import Study, study_key
from medvqa_monai.results import Row
from medvqa_monai.schema.estimates import FrameRef, SeriesEvidence


@dataclass(frozen=True)
class SeriesFindings:
    """Plain data: the listener's spool stores it as JSON."""

    uid: str
    name: str
    """Without the description, which someone may have typed a name into."""
    title: str
    images: list[FrameRef]
    rows: list[Row]
    evidence: SeriesEvidence | None = None
    """None in a spool record of format 1."""


@dataclass(frozen=True)
class ReportRef:
    series_uid: str
    sop_instance_uid: str
    number: int


@dataclass(frozen=True)
class StudyFindings:
    study: Study
    header: Dataset
    """Of one of its images, for the patient and study attributes."""
    series: list[SeriesFindings]
    key_pictures: dict[str, Image.Image]
    model_name: str
    model_version: str
    questions: str
    """Any text that changes when the questions do."""
    predecessor: ReportRef | None = None

    @property
    def key(self) -> str:
        return study_key(self.study.uid, self.study.patient)

    @property
    def report(self) -> ReportRef:
        if self.predecessor:
            return ReportRef(self.predecessor.series_uid, self.uid("later report"), self.predecessor.number + 1)
        return ReportRef(self.uid("report series"), self.uid("report"), 1)

    def uid(self, purpose: str) -> str:
        """The same for the same images, model, questions and answers, so that a retry is no second report."""
        images = [[image.sop_instance_uid for image in each.images] for each in self.series]
        stated = [(row.series_uid, row.status, row.answer, row.audit) for each in self.series for row in each.rows]
        return uid_of(repr((purpose, self.key, __version__, self.model_version, self.questions, images, stated)))


def name_and_title(header: Dataset) -> tuple[str, str]:
    number = numbers(header, "SeriesNumber", 1)
    name = f"Series {number[0]:.0f}" if number else "Unnumbered series"
    description = "/".join(map(str, values(header, "SeriesDescription")))
    return name, ", ".join(filter(None, [name, " ".join(filter(str.isprintable, description.split()))]))


def uid_of(text: str) -> str:
    """PS3.5 B.2: a UUID under the root 2.25 needs no registered root."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, text).int}"

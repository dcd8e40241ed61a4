"""What the tables, the page and `medvqa select` know of a series."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from medvqa_monai.dicom.studies import Series
from medvqa_monai.reporting.findings import StudyFindings
from medvqa_monai.reporting.output import rows_of

_THUMBNAIL_SIDE = 96


@dataclass(frozen=True)
class SeriesRecord:
    """Plain data: a batch stores it as JSON."""

    study_uid: str
    uid: str
    patient: str
    title: str
    image: str
    """The series' folder if it has one to itself, or else its middle file."""
    file_count: int
    rows: list[dict[str, Any]]
    """As in answers.jsonl."""


def records_of(findings: StudyFindings, report: str | None) -> list[SeriesRecord]:
    study = findings.study
    images = {series.uid: _image_of(series) for series in study.series}
    return [
        SeriesRecord(study.uid, s.uid, study.patient, s.title, images[s.uid], len(s.images), rows_of(s, report))
        for s in findings.series
    ]


def pictured_records(findings: StudyFindings, report: str) -> list[tuple[SeriesRecord, str]]:
    return [(record, thumbnail(findings.key_pictures[record.uid])) for record in records_of(findings, report)]


def thumbnail(picture: Image.Image) -> str:
    """WebP in base 64, about a kilobyte."""
    ImageOps.contain(picture, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).save(stream := io.BytesIO(), "WEBP", quality=50)
    return base64.b64encode(stream.getvalue()).decode()


def _image_of(series: Series) -> str:
    middle = series.instances[len(series.instances) // 2].path
    if isinstance(middle, Path):
        own = {each.path for each in series.instances}
        if all(path in own or path.suffix == ".json" for path in middle.parent.iterdir()) and len(own) > 1:
            return str(middle.parent)
    return str(middle)

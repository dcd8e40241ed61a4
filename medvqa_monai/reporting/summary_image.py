"""A Secondary Capture of each series' key image with its answers, for viewers that show SR poorly."""

from collections.abc import Iterator

import numpy as np
from highdicom.sc import SCImage
from pydicom import Dataset

from medvqa_monai import __version__
from medvqa_monai.dicom.files import MANUFACTURER
from medvqa_monai.reporting.findings import StudyFindings
from medvqa_monai.reporting.identity import CHARACTER_SET, copy_identity
from medvqa_monai.reporting.sr import SERIES_NUMBER
from medvqa_monai.reporting.wording import sentence
from medvqa_monai.results import NOTICE
from medvqa_monai.sheet import Panel, draw_sheet

_PANELS_A_PAGE, _ROWS_A_PANEL = 8, 12


def make_summary_images(findings: StudyFindings) -> Iterator[Dataset]:
    panels = []
    for each in findings.series:
        lines = [sentence(row) for row in each.rows if row.status != "not_applicable"]
        for start in range(0, len(lines) or 1, _ROWS_A_PANEL):
            panels.append(Panel(findings.key_pictures[each.uid], [each.title, *lines[start : start + _ROWS_A_PANEL]]))
    footer = f"{NOTICE} Model {findings.model_name} {findings.model_version}."
    for page, start in enumerate(range(0, len(panels), _PANELS_A_PAGE), 1):
        image = SCImage(
            np.asarray(draw_sheet(panels[start : start + _PANELS_A_PAGE], footer)),
            photometric_interpretation="RGB",
            coordinate_system="PATIENT",
            patient_orientation=("L", "F"),
            study_instance_uid=findings.study.uid,
            series_instance_uid=findings.uid("summary series"),
            series_number=SERIES_NUMBER + 1,
            sop_instance_uid=findings.uid(f"summary {page}"),
            instance_number=page,
            series_description="Image questions, summary (research)",
            manufacturer=MANUFACTURER,
            software_versions=__version__,
            specific_character_set=CHARACTER_SET,
        )
        # A sheet of several pictures has no one orientation or side, and its pictures may show burned-in names.
        image.PatientOrientation, image.Laterality, image.BurnedInAnnotation = [], "", "YES"
        copy_identity(findings.header, image)
        yield image

"""DICOM files and data sets, made for the tests."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw
from pydicom import Dataset, uid

from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.pipeline.study import answer_study
from medvqa_monai.questions import load_questions
from medvqa_monai.reporting.findings import SeriesFindings
from medvqa_monai.results import Row
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.estimates import AttributeEstimate, FrameRef, LabelEstimate, SeriesEvidence

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_dicoms"
CAPTURE = SAMPLES / "capture" / "01.dcm"
AXIAL, CORONAL = [1, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, -1]
RAMP = np.arange(32 * 32, dtype=np.uint16).reshape(32, 32)


def tool(name):
    """Not from Python's own folder, where pynetdicom puts programs with dcmtk's names."""
    folders = [each for each in (*os.get_exec_path(), "/usr/sbin") if Path(each) != Path(sys.executable).parent]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def command(*arguments, program="medvqa", **options):
    script = Path(sys.executable).with_name(program)
    return subprocess.run([script, *map(str, arguments)], capture_output=True, text=True, **options)


def run_isolated(cases):
    """The tests of this file, in a network that has only loopback."""
    if subprocess.run([ROOT / "scripts/isolated", "true"]).returncode:
        pytest.skip("needs iproute2 and network namespaces")
    call = [ROOT / "scripts/isolated", sys.executable, "-m", "pytest", "--tb=short", cases]
    done = subprocess.run(call, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "skipped" not in done.stdout.splitlines()[-1]


def make_archive(folder, studies, files=2):
    """Studies of one small series, each in its own folder."""
    for study in range(studies):
        for number in range(files):
            uids = {"StudyInstanceUID": f"1.2.{study}", "SeriesInstanceUID": f"1.2.{study}.1"}
            image = make_image(SOPInstanceUID=f"1.2.{study}.1.{number}", InstanceNumber=number, **uids)
            save(image, folder / f"{study:03}/{number}.dcm")
    return folder


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def make_image(pixels=RAMP, photometric="MONOCHROME2", bits=None, **attributes):
    image = Dataset()
    image.SOPClassUID, image.SOPInstanceUID, image.Modality = uid.MRImageStorage, uid.generate_uid(), "MR"
    image.StudyInstanceUID, image.SeriesInstanceUID, image.PatientID = "1.2.3", "1.2.3.1", "P1"
    image.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize, generate_instance_uid=False)
    image.update(attributes)
    return image


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def copy_sample(name, folder, **attributes):
    """A sample series, with attributes changed; None removes one."""
    for path in sorted((SAMPLES / name).glob("*.dcm")):
        image = pydicom.dcmread(path)
        for keyword, value in attributes.items():
            image.pop(keyword, None) if value is None else setattr(image, keyword, value)
        save(image, folder / path.name)
    return folder


def findings_of(model, folder, questions=None):
    asked = questions or load_questions(None)
    studies, _ = find_studies(folder)
    return [answer_study(model, study, [render_series(each) for each in study.series], asked) for study in studies]


def rows_of(model, folder, questions=None):
    return [row for study in findings_of(model, folder, questions) for each in study.series for row in each.rows]


def validator_errors(path):
    output = subprocess.run([tool("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    assert "EnhancedSR" in output or "SCImage" in output
    return [line for line in output.splitlines() if line.startswith("Error")]


def make_shapes(folder, count=40):
    """A table in which the answer needs both the picture and the question."""
    folder.mkdir(parents=True, exist_ok=True)
    chance, lines = np.random.default_rng(0), ["image,question,answer"]
    for number in range(count):
        is_bright, is_large = number % 2, number // 2 % 2
        picture = Image.fromarray(chance.integers(0, 40, (32, 32), np.uint8))
        inset = 2 if is_large else 10
        ImageDraw.Draw(picture).rectangle((inset, inset, 31 - inset, 31 - inset), fill=250 if is_bright else 110)
        picture.save(folder / f"{number}.png")
        lines.append(f"{number}.png,Is the square bright?,{'yes' if is_bright else 'no'}")
        lines.append(f"{number}.png,What size is it?,{'very large' if is_large else 'small'}")
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


TINY = {
    "image": {"name": "test_convnext", "size": 32, "pretrained": False, "grid": 1},
    "question": {"embedding": 8, "width": 16},
    "fusion": {"name": "concat", "width": 32, "hidden": 32, "dropout": 0},
    "data": {"validation_share": 0.3},
    "training": {"epochs": 12, "batch_size": 8, "learning_rate": 0.01, "amp": False},
}


def make_estimates(confidence=0.99, **labels):
    """Build estimates with a threshold of 0.9 from labels such as modality="ct" or body_region="chest abdomen"."""
    estimates = {}
    for attribute_id, text in labels.items():
        spec, names = ATTRIBUTES[attribute_id], tuple(text.split())
        presences = {name: LabelEstimate(name in names, confidence) for name in spec.label_names}
        estimates[attribute_id] = AttributeEstimate(
            names, confidence, 0.9, label_estimates=presences if spec.is_multi_label else {}
        )
    return estimates


def make_series_findings(questions, estimates, *, uid="2", image_count=1, **evidence):
    """Build a series whose rows are not yet computed."""
    rows = [Row("1", uid, question.id, question.text, "unsure") for question in questions]
    return SeriesFindings(uid, "", "", [FrameRef("3", "4")] * image_count, rows, SeriesEvidence(estimates, **evidence))


def write_ct_series(directory, vessel_hu, slice_count=1):
    rng = np.random.default_rng(int(directory.name))
    for index in range(slice_count):
        values = np.full((48, 48), -1000.0)
        values[4:44, 4:44] = 40
        values[16:32, 16:32] = vessel_hu
        geometry = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, 10 * index]}
        rescale = {"RescaleIntercept": -1024, "RescaleSlope": 1, "PixelSpacing": [1.5, 1.5]}
        pixels = (values + 1024 + rng.normal(0, 4, values.shape)).astype(np.uint16)
        save(make_image(pixels, Modality="CT", **geometry, **rescale), directory / f"{index:03}.dcm")

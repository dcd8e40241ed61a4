"""Public DICOM files of every encoding. These tests skip without them."""

import subprocess

import numpy as np
import pydicom
import pytest
from PIL import Image

from medvqa_monai.dicom.files import open_image
from medvqa_monai.dicom.render import decode, render
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.reporting.output import OutputFolder
from tests.builders import findings_of, tool, validator_errors


@pytest.fixture(scope="module")
def formats(shared):
    return shared / "dicom" / "formats"


def rendered(path):
    with open_image(path) as image:
        return render(decode(image, 0), image.header).astype(int), image.header


def test_every_image_gets_a_valid_report_with_the_name_intact(model, formats, tmp_path):
    problems = {}
    for path in sorted(formats.glob("images/*")):
        source = pydicom.dcmread(path)
        if "PixelData" not in source and "FloatPixelData" not in source:
            continue
        (findings,) = findings_of(model, path)
        report = tmp_path / OutputFolder(tmp_path, path).add(findings)
        assert pydicom.dcmread(report).PatientName == source.get("PatientName", "")
        subprocess.run([tool("dsrdump"), report], check=True, capture_output=True)
        in_source = subprocess.run([tool("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
        # A faulty UID is reported again, under the attribute that refers to it.
        if errors := [error for error in validator_errors(report) if error.split(" in (")[0] not in in_source]:
            problems[path.name] = errors
    assert problems == {}


def test_the_pixels_of_a_test_pattern_give_no_answer(model, formats):
    patterns = [*formats.glob("images/SC_*"), *formats.glob("images/?lut_*"), *formats.glob("images/chr[AFGHIRX]*")]
    rows = [(path.name, row) for path in patterns for row in findings_of(model, path)[0].series[0].rows]
    assert len(rows) > 50
    assert [name for name, row in rows if row.source == "pixels"] == []


def test_frames_agree_with_dcmtk(shared, formats, tmp_path):
    gaps = {}
    for path in [*formats.glob("images/*"), *(min(folder.iterdir()) for folder in shared.glob("dicom/anatomy/*/"))]:
        if not find_studies(path)[0]:
            continue
        ours, header = rendered(path)
        voi = ["+Wl", "1"] if "VOILUTSequence" in header else ["+Wi", "1"] if header.get("WindowWidth") else []
        has_own_range = ours.ndim == 2 and not voi  # Without a window, each viewer chooses its own.
        program = "dcml2pnm" if "JPEG-LS" in header.file_meta.TransferSyntaxUID.name else "dcmj2pnm"
        done = subprocess.run([tool(program), "-O", "+on", *voi, path, tmp_path / "theirs.png"], capture_output=True)
        if done.returncode == 0 and not has_own_range:
            gaps[f"{path.parent.name}/{path.name}"] = np.abs(
                ours - np.asarray(Image.open(tmp_path / "theirs.png"))
            ).max()
    assert len(gaps) > 25
    assert {name: gap for name, gap in gaps.items() if gap > 1} == {}


@pytest.mark.parametrize("group", ["MR_small*", "emri_small*", "color-p*"])
def test_one_picture_in_several_encodings_renders_alike(formats, group):
    first, *others = (rendered(path)[0] for path in formats.glob(f"images/{group}"))
    assert others
    assert all((first == other).all() for other in others)


@pytest.mark.parametrize(("folder", "failed"), [("not-images", False), ("damaged", True), ("no-uids", True)])
def test_what_cannot_be_reported_is_listed(formats, folder, failed):
    studies, skipped = find_studies(formats / folder)
    assert studies == []
    assert [each.failed for each in skipped] == [failed] * len(list((formats / folder).iterdir()))


def test_ask_needs_no_uids(model, formats):
    assert [bool(model.ask(path, "modality")[0].text) for path in formats.glob("no-uids/*")] == [True, True]

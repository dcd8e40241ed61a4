import os
import subprocess
import sys
import zlib

import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from medvqa_monai.dicom import files
from medvqa_monai.dicom.studies import find_studies
from tests.builders import SAMPLES, copy_sample, make_image, save, tool


def only_skip(folder):
    studies, (skipped,) = find_studies(folder)
    assert not studies
    return skipped


def test_a_folder_as_it_comes(tmp_path):
    first = save(make_image(), tmp_path / "a" / "b" / "IM0001")
    (tmp_path / "copy.dcm").write_bytes(first.read_bytes())
    (tmp_path / "copy.dcm.json").write_text("{}")
    (tmp_path / "bare").write_bytes(save(make_image(), tmp_path / "bare").read_bytes()[132:])
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "pipe")
    (study,), skipped = find_studies(tmp_path)
    assert len(study.series[0].instances) == 2
    assert sorted(each.path.rsplit("/", 1)[1] for each in skipped) == ["copy.dcm", "copy.dcm.json", "pipe", "self"]
    assert not any(each.failed for each in skipped)


def test_a_dicomdir_is_skipped_as_no_image(tmp_path):
    (tmp_path / "IM1").write_bytes((SAMPLES / "capture" / "01.dcm").read_bytes())
    subprocess.run([tool("dcmmkdir"), "IM1"], cwd=tmp_path, check=True)
    studies, (skipped,) = find_studies(tmp_path)
    assert (len(studies), skipped.failed) == (1, False)
    assert "Directory" in skipped.reason


@pytest.mark.parametrize("other", [{"PatientID": "P2"}, {"PatientName": "Other^Person"}])
def test_two_patients_who_share_a_study_uid_are_kept_apart(tmp_path, other):
    save(make_image(), tmp_path / "1.dcm")
    save(make_image(**other), tmp_path / "2.dcm")
    assert [len(study.series[0].instances) for study in find_studies(tmp_path)[0]] == [1, 1]


@pytest.mark.parametrize(
    "kind",
    [
        uid.EnhancedSRStorage,
        uid.SegmentationStorage,
        uid.RTDoseStorage,
        uid.TwelveLeadECGWaveformStorage,
        uid.EncapsulatedPDFStorage,
    ],
)
def test_other_objects_are_skipped_by_name(tmp_path, kind):
    skipped = only_skip(save(make_image(SOPClassUID=kind), tmp_path / "object.dcm"))
    assert (skipped.reason, skipped.failed) == (f"not an image: {kind.name}", False)


def test_a_video_is_skipped_with_its_reason(tmp_path):
    video = make_image(PixelData=encapsulate([b"\0" * 64]))
    video.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    assert "video" in only_skip(save(video, tmp_path / "video.dcm")).reason


@pytest.mark.parametrize("claim", [{"Rows": 65535, "Columns": 65535}, {"NumberOfFrames": 10**9}])
def test_an_image_past_a_limit_is_refused_from_its_header(tmp_path, claim):
    skipped = only_skip(save(make_image(**claim), tmp_path / "huge.dcm"))
    assert skipped.failed
    assert "past the limit" in skipped.reason


def test_a_deflated_file_is_not_inflated_past_the_limit(tmp_path, monkeypatch):
    image = make_image(np.zeros((1024, 1024), np.uint16))
    image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    monkeypatch.setattr(files, "MAX_INFLATED_BYTES", 2**20)
    path = save(image, tmp_path / "bomb.dcm")
    monkeypatch.setattr(zlib, "decompress", None)
    assert "inflates past the limit" in only_skip(path).reason


def test_an_image_without_uids_cannot_be_reported(tmp_path):
    assert "no SeriesInstanceUID" in only_skip(copy_sample("capture", tmp_path, SeriesInstanceUID=None)).reason


def test_a_two_gigabyte_file_is_answered_in_little_memory(tmp_path):
    frames, side = 1000, 1024
    path = save(make_image(Rows=side, Columns=side, NumberOfFrames=frames, PixelData=b""), tmp_path / "large.dcm")
    with path.open("r+b") as stream:
        stream.seek(-4, os.SEEK_END)
        stream.write((2 * frames * side * side).to_bytes(4, "little"))
        stream.truncate(stream.tell() + 2 * frames * side * side)  # Sparse: it takes no room on disk.
    # The peak is read from /proc, because getrusage would include this process, which the child is forked from.
    script = (
        "import atexit\n"
        "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))\n"
        "from medvqa_monai.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "-i", path, "-o", tmp_path / "out"], capture_output=True
    )
    assert done.returncode == 0
    assert int(done.stdout.split()[-1]) < 600_000

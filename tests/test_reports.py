import subprocess
from dataclasses import replace

import highdicom
import pydicom
import pytest

from medvqa_monai import MedVQAError, read_report
from medvqa_monai.files import open_atomically
from medvqa_monai.questions import as_questions, load_questions
from medvqa_monai.reporting.output import OutputFolder
from tests.builders import CAPTURE, SAMPLES, copy_sample, findings_of, item, tool, validator_errors

AWKWARD = ["Is there a pulmonary embolism?", "asdf", "Ist das ein CT, \\ <b>größer</b> als 放射線 " + "très long " * 30]


def write(model, source, folder, questions=None, **options):
    (findings,) = findings_of(model, source, questions)
    output = OutputFolder(folder, source, **options)
    name = output.add(findings)
    output.close()
    return folder / name, [row for each in findings.series for row in each.rows]


@pytest.fixture(scope="module")
def chest(model, tmp_path_factory):
    questions = load_questions(None) + as_questions(AWKWARD)
    return write(model, SAMPLES / "chest", tmp_path_factory.mktemp("chest"), questions, summary_image=True)


def test_the_report_and_the_summary_image_are_valid(chest):
    files = sorted(chest[0].parent.glob("*.dcm"))
    assert [validator_errors(path) for path in files] == [[], []]
    assert pydicom.dcmread(files[1]).pixel_array.std() > 20


def test_dcmtk_makes_a_page_that_a_reader_can_follow(chest):
    page = subprocess.run([tool("dsr2html"), chest[0]], capture_output=True, text=True, check=True).stdout
    assert all(text in page for text in ("Plane: axial (header)", "not a medical device", "UNVERIFIED", "&lt;b&gt;"))


def test_highdicom_finds_a_coded_answer_in_each_group(chest):
    groups = highdicom.sr.srread(chest[0]).content.get_image_measurement_groups()
    coded = [(each.tracking_identifier, each.get_qualitative_evaluations()[0].value.value) for each in groups]
    assert len(groups) == len(chest[1])
    assert {("modality", "CT"), ("plane", "81654009"), ("mr_weighting", "385432009"), ("asdf", "373068000")} <= set(
        coded
    )


def test_reading_back_gives_the_rows_without_the_models_guesses(chest):
    expected = [
        row if row.source == "pixels" or row.audit else replace(row, pixel_answer=None, confidence=None)
        for row in chest[1]
    ]
    assert read_report(chest[0]) == expected
    assert any(row.status == "unsure" and row.reason for row in expected)


def test_another_file_is_not_read_as_a_report():
    with pytest.raises(MedVQAError, match="not a structured report"):
        read_report(CAPTURE)


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^José"),
        ("ISO_IR 144", "Иванов^Иван"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
    ],
)
def test_text_survives_in_any_character_set(model, tmp_path, character_set, name):
    word = name.split("^")[-1]
    texts = {"PatientName": name, "StudyDescription": word, "OtherPatientIDsSequence": [item(PatientID=word)]}
    source = copy_sample("capture", tmp_path / "in", SpecificCharacterSet=character_set, **texts)
    report = pydicom.dcmread(write(model, source, tmp_path)[0])
    assert (report.PatientName, report.StudyDescription, report.OtherPatientIDsSequence[0].PatientID) == (
        name,
        word,
        word,
    )


def test_an_anonymised_study_still_gets_a_valid_report(model, tmp_path):
    absent = ["PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate"]
    source = copy_sample("capture", tmp_path / "in", **dict.fromkeys([*absent, "StudyTime", "SeriesNumber"]))
    assert validator_errors(write(model, source, tmp_path)[0]) == []


@pytest.mark.filterwarnings("ignore")
def test_faulty_values_are_copied_and_a_uid_is_never_a_path(model, tmp_path):
    faulty = {
        "StudyInstanceUID": "../../escape",
        "PatientSex": "unknown",
        "StudyDate": "2020.01.02",
        "SOPClassUID": "1.3.9",
    }
    path, _ = write(model, copy_sample("capture", tmp_path / "in", **faulty), tmp_path / "a" / "b")
    report = pydicom.dcmread(path)
    assert path.parent == tmp_path / "a" / "b"
    assert (report.StudyInstanceUID, report.PatientSex, report.StudyDate) == ("../../escape", "unknown", "2020.01.02")


def test_a_retry_keeps_the_uid_and_any_change_gets_a_new_one(model, tmp_path):
    def uid_for(source, questions=None):
        return pydicom.dcmread(write(model, source, tmp_path / "out", questions)[0]).SOPInstanceUID

    source = copy_sample("chest/coronal", tmp_path / "in")
    first = uid_for(source)
    assert uid_for(SAMPLES / "chest/coronal") == first
    assert uid_for(source, as_questions(["plane"])) != first
    (source / "01.dcm").unlink()
    assert uid_for(source) != first


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "report").write_text("earlier")
    with pytest.raises(OSError, match="full"), open_atomically(tmp_path / "report") as stream:
        stream.write(b"half")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

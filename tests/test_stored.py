"""What users stored in format 1 must open in every later release. A new format gets a new folder of samples."""

import json
import shutil

import pytest

from medvqa_monai import load_model, read_report
from medvqa_monai.pacs.settings_digest import compute_settings_digest
from medvqa_monai.questions import load_questions
from tests.builders import ROOT, SAMPLES, command, make_archive, read_lines, write_ct_series
from tests.pacs import Service, StandInPacs, wait_for


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/1", tmp_path / "stored")


def test_a_model_folder(stored, shapes):
    model, asked = load_model(stored / "model", "cpu"), ["Is the square bright?", "How light is it?"]
    answers = [[each.text for each in model.ask(shapes.parent / f"{number}.png", asked)] for number in (0, 1)]
    assert answers == [["no", "dim"], ["yes", "light"]]


def test_format_1_facts_model_answers_attributes_with_its_fusion_network(model, tmp_path):
    directory = shutil.copytree(model.folder, tmp_path / "model", ignore=shutil.ignore_patterns("attributes"))
    manifest = model.manifest.model_dump(exclude={"attributes", "validated_questions"}) | {"format_version": 1}
    (directory / "model.json").write_text(json.dumps(manifest))
    questions = [
        "modality",
        "Is this not axial?",
        "Is this the chest?",
        "Is the lung visible?",
        "Is this chest CT okay?",
    ]
    answers = load_model(directory, "cpu").ask(SAMPLES / "chest/axial", questions)
    stated = [answer.text if answer.status == "answered" else None for answer in answers]
    assert stated == ["ct", "no", "yes", "yes", None]


def test_settings_digest_matches_format_1_spool(stored):
    questions = load_questions(stored / "questions.yaml")
    assert compute_settings_digest(load_model(stored / "model").manifest.version, questions) == "00f717da5a8faca8"
    assert compute_settings_digest("7dc0a08f10e2", load_questions(None)) == "b3551f8d682e555e"


def test_a_questions_file(stored):
    questions = load_questions(stored / "questions.yaml")
    assert [each.id for each in questions] == ["modality", "is_the_square_bright", "light"]
    assert (questions[2].when, questions[2].min_confidence) == ({"Modality": ["CT", "MR"]}, 0.6)


def test_a_batch_can_be_selected_from_and_added_to(stored, tmp_path):
    output, rows = stored / "batch", read_lines(stored / "batch/answers.jsonl")
    found = map(json.loads, command("select", output, "modality=mr", "--json").stdout.splitlines())
    assert sorted(each["paths"][0] for each in found) == ["/archive/000/0.dcm", "/archive/001/0.dcm"]
    assert sum(len(read_report(each)) for each in output.glob("*.dcm")) == len(rows) == 6
    assert command("batch", "-i", make_archive(tmp_path / "in", 3) / "002", "-o", output).returncode == 0
    assert [row for row in read_lines(output / "answers.jsonl") if row["study_uid"] != "1.2.2"] == rows
    assert [row["path"] for row in read_lines(output / "skipped.jsonl")] == ["/archive/notes.txt"]


def test_a_spool_with_an_undelivered_report_and_an_unanswered_study(stored):
    settings = ("-m", stored / "model", "-q", stored / "questions.yaml")
    with StandInPacs() as pacs, Service(stored, pacs.address, *settings) as service:
        wait_for(lambda: len(pacs.reports) == 2 and not service.files())
    assert sorted(each.StudyInstanceUID for each in pacs.reports) == ["1.2.0", "1.2.1"]


def test_format_2_model_answers_with_attribute_networks(tmp_path):
    for name, vessel_hu in (("0", 45), ("1", 220)):
        write_ct_series(tmp_path / name, vessel_hu)
    model = load_model(ROOT / "tests/stored/2/model", "cpu")
    answers = [model.ask(tmp_path / name, "Is this unenhanced?")[0] for name in "01"]
    assert [(answer.text, answer.status) for answer in answers] == [("yes", "answered"), ("no", "answered")]

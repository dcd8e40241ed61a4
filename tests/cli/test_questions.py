import json

import pytest

from medvqa_monai import read_report
from tests.builders import CAPTURE, SAMPLES, command, read_lines

UNANSWERABLE = "Is this chest CT okay?"


@pytest.fixture
def questions_file(tmp_path):
    (tmp_path / "questions.txt").write_text(f"Is this a non-CT image?\n{UNANSWERABLE}\nIs there a pneumothorax?\n")
    return tmp_path / "questions.txt"


def test_check_shows_interpretations_and_fails_for_unanswerable_question(questions_file):
    result = command("questions", "--check", questions_file, "--json")
    assert result.returncode == 1
    checks = [(check["interpretation"], check["reason"] is None) for check in json.loads(result.stdout)]
    assert checks == [("modality != ct", True), (None, False), (None, False)]


def test_check_succeeds_if_every_question_is_answerable(tmp_path):
    (tmp_path / "questions.txt").write_text("iv_contrast\nWhat organ is this?")
    result = command("questions", "--check", tmp_path / "questions.txt")
    assert result.returncode == 0
    assert "iv_contrast = yes" in result.stdout


def test_check_fails_if_premise_excludes_every_validated_image_type(tmp_path):
    (tmp_path / "questions.txt").write_text("Was gadolinium given?")
    assert command("questions", "--check", tmp_path / "questions.txt").returncode == 1


def test_questions_lists_regions_and_organs():
    output = command("questions").stdout
    assert "head, neck, chest, breast, abdomen, pelvis, spine, extremity" in output
    assert "brain, lung, heart, liver, spleen, kidney" in output


@pytest.mark.parametrize("name", ["run", "batch"])
def test_command_warns_once_and_writes_interpretation(name, questions_file, tmp_path):
    output_directory = tmp_path / "output"
    result = command(name, "-i", SAMPLES / "chest", "-o", output_directory, "-q", questions_file)
    assert result.stderr.count(f"{UNANSWERABLE!r} can never be answered") == 1
    assert "non-CT" not in result.stderr
    expected = [("no", "modality != ct", None), (None, None, "not_understood"), (None, None, "not_validated")] * 2
    rows = read_lines(output_directory / "answers.jsonl")
    assert [(row["answer"], row["interpretation"], row["reason_code"]) for row in rows] == expected
    assert rows[1]["pixel_answer"] is None
    (report,) = output_directory.glob("report-*.dcm")
    assert [(row.answer, row.interpretation, row.reason_code) for row in read_report(report)] == expected


def test_ask_shows_guess_only_for_question_that_was_understood():
    lines = command("ask", CAPTURE, UNANSWERABLE, "Is there a pneumothorax?").stdout.splitlines()
    assert ["%" in line for line in lines if "?" in line] == [False, True]

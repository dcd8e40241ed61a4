import pytest

from medvqa_monai.dicom.header_facts import header_facts
from medvqa_monai.questions import as_questions, load_questions
from medvqa_monai.reporting.wording import sentence
from tests.builders import CORONAL, SAMPLES, copy_sample, item, rows_of


def by_id(model, folder, questions=None):
    return {row.question_id: row for row in rows_of(model, folder, questions)}


def test_pixels_fill_the_gaps_of_a_header_that_says_nothing(model):
    rows = by_id(model, SAMPLES / "capture")
    assert [(rows[name].answer, rows[name].source, rows[name].audit) for name in ("modality", "plane")] == [
        ("ct", "pixels", "gap"),
        ("axial", "pixels", "gap"),
    ]
    assert rows["mr_weighting"].status == "not_applicable"


def test_a_scanners_header_gives_the_answer_and_the_pixels_dispute_it(model, tmp_path):
    row = by_id(model, copy_sample("chest/axial", tmp_path, Modality="MR"))["modality"]
    assert (row.answer, row.source, row.pixel_answer, row.audit) == ("mr", "header", "ct", "disagreement")
    assert "CHECK: the pixels say ct" in sentence(row)


def test_a_typed_header_gives_way_to_the_pixels(model, tmp_path):
    typed = {"Modality": "MR", "ImageOrientationPatient": CORONAL, "BodyPartExamined": "KNEE"}
    rows = by_id(model, copy_sample("capture", tmp_path, **typed))
    seen = [(rows[name].answer, rows[name].header_answer, rows[name].audit) for name in ("modality", "body_region")]
    assert seen == [("ct", "mr", "disagreement"), ("chest", "extremity", "disagreement")]
    assert rows["plane"].source == "pixels"


def test_a_header_that_agrees_is_not_flagged(model, tmp_path):
    rows = by_id(model, copy_sample("chest/axial", tmp_path, BodyPartExamined="CHEST"))
    assert [rows[name].audit for name in ("modality", "plane", "body_region")] == [None] * 3


def test_typed_questions_agree_with_the_header_too(model):
    questions = as_questions(["Is this an MRI?", "Is this an axial CT?", "Is this axial or coronal?"])
    rows = rows_of(model, SAMPLES / "chest/coronal", questions)
    assert [(row.answer, row.source) for row in rows] == [("no", "header"), ("no", "header"), ("coronal", "header")]


@pytest.mark.parametrize(
    ("agent", "route", "expected"),
    [
        *((agent, "", "no") for agent in ("NONE", "No", "no contrast")),
        *((agent, "", None) for agent in ("", "N/A", "Oral", "-")),
        ("Omnipaque 350", "", "yes"),
        ("Oral & IV", "", "yes"),
        ("Gastrografin", "ORAL", None),
    ],
)
def test_the_contrast_attributes(agent, route, expected):
    fact = header_facts(item(ContrastBolusAgent=agent, ContrastBolusRoute=route), None).get("iv_contrast")
    assert (fact and fact.answers[0]) == expected


def test_a_ct_localiser_has_the_planes_of_a_radiograph():
    assert header_facts(item(Modality="CT", ImageType=["ORIGINAL", "LOCALIZER"]), "coronal")["plane"].answers == (
        "frontal",
    )


def test_when_and_min_confidence_apply(model, tmp_path):
    (tmp_path / "q.yaml").write_text(
        "- {id: a, question: 'Is this a CT?', when: {Modality: [ct, ot], SeriesNumber: 1.0}}\n"
        "- {id: b, question: 'Is this a CT?', when: {Modality: MR}}\n"
        "- {id: c, question: 'Is this a CT?', min_confidence: 1}\n"
        "- {id: d, question: 'Is this image normal?', min_confidence: 0}\n"
    )
    rows = rows_of(model, SAMPLES / "capture", load_questions(tmp_path / "q.yaml"))
    assert [row.status for row in rows] == ["answered", "not_applicable", "unsure", "unsure"]
    assert (rows[2].answer, rows[2].source, rows[2].pixel_answer) == (None, None, "yes")

"""What the model that ships must do, on the sample studies. None of them was trained on."""

import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_images

from medvqa_monai.questions import BUILT_IN, as_questions
from tests.builders import CAPTURE, SAMPLES, rows_of

SERIES = {
    "capture": ("ct", "axial", "chest"),
    "chest/axial": ("ct", "axial", "chest"),
    "chest/coronal": ("ct", "coronal", "chest"),
    "brain/axial": ("mr", "axial", "head"),
    "brain/coronal": ("mr", "coronal", "head"),
    "brain/sagittal": ("mr", "sagittal", "head"),
}


def texts(model, series, *questions):
    return tuple(answer.text for answer in model.ask(SAMPLES / series, questions))


def test_the_weights_stay_under_50_mb(model):
    assert sum(path.stat().st_size for path in model.folder.rglob("*")) < 50e6


@pytest.mark.parametrize("series", SERIES)
def test_the_pixels_alone_tell_modality_plane_and_region(model, series):
    modality, plane, regions = texts(model, series, "modality", "plane", "body_region")
    assert (modality, plane) == SERIES[series][:2]
    assert SERIES[series][2] in regions.split(", ")


@pytest.mark.parametrize(
    ("series", "expected"), [("chest/axial", ("yes", "no", "ct", "no")), ("brain/axial", ("no", "yes", "mr", "yes"))]
)
def test_questions_on_one_fact_agree(model, series, expected):
    assert texts(model, series, "Is this a CT?", "IS THIS AN MR?", "CT or MRI?", "Is this a brain MRI?") == expected


@pytest.mark.parametrize("series", ["chest/axial", "brain/axial"])
def test_with_contrast_and_non_contrast_are_opposites(model, series):
    assert set(texts(model, series, "Is this a scan with contrast?", "Is this a non-contrast scan?")) == {"yes", "no"}


def test_ask_states_organs_and_negated_questions(model):
    answers = model.ask(SAMPLES / "brain/axial", ["What organ is this?", "Is there no liver in this image?"])
    assert [(answer.text, answer.status) for answer in answers] == [("brain", "answered"), ("yes", "answered")]


def test_run_states_no_wrong_answer_to_misread_questions(model, shared):
    cases = list(csv.DictReader((shared / "dicom/cases/questions.tsv").read_text().splitlines(), delimiter="\t"))
    answers = [
        rows_of(model, shared / "dicom/anatomy" / case["series"], as_questions([case["question"]]))[0].answer
        for case in cases
    ]
    assert [case for case, answer in zip(cases, answers, strict=True) if answer not in (None, case["expected"])] == []
    assert sum(answer is not None for answer in answers) >= 6


def test_ask_finds_every_region_in_reformat_of_whole_trunk(model, shared):
    (answer,) = model.ask(shared / "dicom/anatomy/ct_trunk_cor_A027284_0925", "body_region")
    assert answer.text == "chest, abdomen, pelvis"


def test_a_t1_image_is_t1_however_it_is_asked(model):
    asked = ("mr_weighting", "Is this a T1-weighted image?", "Is this a T2-weighted image?", "T2 or T1?")
    assert texts(model, "brain/axial", *asked) == ("t1", "yes", "no", "t1")


def test_t2_images_are_called_t2(model, shared):
    """In the published pairs, this question's answer is always no."""
    (pairs,) = shared.glob("data/vqa-med-2019/**/C1_Modality_val.txt")
    (folder,) = shared.glob("data/vqa-med-2019/**/Val_images")
    names = [line.split("|")[0] for line in pairs.read_text().splitlines() if line.endswith("|t2")][:30]
    said = [model.ask(folder / f"{name}.jpg", "Is this a T2-weighted image?")[0].text for name in names]
    assert said.count("yes") > 0.7 * len(said) > 10


@pytest.mark.parametrize(
    "question",
    [
        *("How old is the patient?", "Is there a pulmonary embolism?", "asdf", "Is this image normal?"),
        *("What is the primary abnormality in this image?", "Is there a lung nodule?", "Isn't this a CT?"),
        *("Does this image show the pancreas?", "Is the heart enlarged?", "Ist das ein CT?"),
    ],
)
def test_what_it_cannot_know_is_not_stated(model, question):
    assert model.ask(CAPTURE, question)[0].status in ("unsure", "unsupported")


def form():
    page = Image.new("L", (600, 800), "white")
    pen = ImageDraw.Draw(page)
    for line in range(20):
        pen.text((40, 30 + 36 * line), f"Field {line}: consent to the procedure ____", 0, ImageFont.load_default(18))
        pen.rectangle((520, 30 + 36 * line, 540, 50 + 36 * line), outline=0)
    return page


def photograph(number):
    return Image.fromarray(load_sample_images().images[number])


NOT_RADIOLOGY = {
    "black": lambda: Image.new("L", (256, 256)),
    "grey": lambda: Image.new("L", (256, 256), 128),
    "noise": lambda: Image.fromarray(np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)),
    "form": form,
    "photograph": lambda: photograph(0),
    "grey photograph": lambda: photograph(1).convert("L"),
}


@pytest.mark.parametrize("name", NOT_RADIOLOGY)
def test_a_picture_that_is_not_radiology_gets_no_answers(model, tmp_path, name):
    NOT_RADIOLOGY[name]().save(tmp_path / "picture.png")
    answers = model.ask(tmp_path / "picture.png", list(BUILT_IN))
    assert {(answer.status, answer.confidence) for answer in answers} == {("unsure", 0)}


def test_an_echocardiogram_is_not_called_an_abdomen(model, shared):
    answers = model.ask(shared / "dicom/anatomy/us_heart_still", ["modality", "body_region", "Is the heart shown?"])
    assert [answer.status for answer in answers] == ["answered", "unsure", "unsure"]


def test_an_answer_names_the_frames_that_it_rests_on(model):
    (answer,) = model.ask(SAMPLES / "chest/axial", "plane")
    assert 3 < len(set(answer.frames)) <= 7

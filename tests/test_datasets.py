import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from medvqa_monai import MedVQAError
from medvqa_monai.config import load_config
from medvqa_monai.datasets.catalog import read_examples
from medvqa_monai.datasets.example import Example
from medvqa_monai.datasets.splits import cross_validation, published_split
from medvqa_monai.datasets.table import read_table
from medvqa_monai.datasets.vqa_med import accepted_answers
from medvqa_monai.training.folds import make_folds


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content), newline="")
    return root


def said(examples):
    return [(each.image.name, each.question, each.answer, each.split) for each in examples]


def test_the_2018_layout(tmp_path):
    for name in ("Train", "Valid"):
        part = f"vqa-med-2018/VQAMed2018{name}/VQAMed2018{name}"
        write(tmp_path, {f"{part}-QA.csv": f"1\t{name}\twhat is seen?\tA Mass\r\n", f"{part}-images/{name}.jpg": ""})
    assert said(read_examples(tmp_path, ["vqa-med-2018"])) == [
        ("Train.jpg", "what is seen?", "a mass", "train"),
        ("Valid.jpg", "what is seen?", "a mass", "validation"),
    ]


def test_slake_leaves_out_chinese_and_empty_answers_and_names_what_is_missing(tmp_path):
    record = {"img_name": "a.jpg", "question": "Q", "answer": "MRI", "q_lang": "en"}
    record |= {"content_type": "Modality", "modality": "MRI", "location": "Brain"}
    files = {"train.json": [record, record | {"q_lang": "zh"}, record | {"answer": ""}], "validate.json": []}
    write(tmp_path, files | {"test.json": []})
    with pytest.raises(MedVQAError, match=r"missing.*a\.jpg"):
        read_examples(tmp_path, ["slake"])
    assert said(read_examples(write(tmp_path, {"imgs/a.jpg": ""}), ["slake"])) == [("a.jpg", "Q", "mr", "train")]
    with pytest.raises(MedVQAError, match="no 'img_name' field"):
        read_examples(write(tmp_path, {"test.json": [{}]}), ["slake"])


def test_vqa_rad_has_numbers_and_stray_spaces(tmp_path):
    record = {"image_name": "a.jpg", "question": "Q", "answer": 4, "answer_type": "CLOSED "}
    record |= {"phrase_type": "test_para", "image_organ": "HEAD"}
    write(tmp_path, {"VQA_RAD Dataset Public.json": [record], "VQA_RAD Image Folder/a.jpg": ""})
    (example,) = read_examples(tmp_path, ["vqa-rad"])
    assert (example.answer, example.category, example.split) == ("4", "closed", "test")


def test_a_test_reference_accepts_each_alternative_with_or_without_its_optional_words():
    assert set(accepted_answers("(left) PE#embolus")) == {"(left) pe", "left pe", "pe", "embolus"}


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffImage,Question,Answer\r\na.png,"CT, or not?", Yes \r\n,,\r\n',
        "answer;note;image;question\nyes;;a.png;CT, or not?",
        "Our labels\n\nimage\tquestion\tanswer\na.png\tCT, or not?\tYES\n",
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, text):
    write(tmp_path, {"t.csv": text, "a.png": ""})
    assert said(read_table(tmp_path / "t.csv")) == [("a.png", "CT, or not?", "yes", "train")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,question\n", "no 'answer' column"),
        ("image,question,answer\nb.png,Q,yes", r"line 2: the image .*b\.png does not exist"),
        ("image,question,answer\na.png,CT, or not?,yes", "line 2: more cells"),
        ("image,question,answer\na.png,Q,", "line 2: the answer is empty"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(MedVQAError, match=cause):
        read_examples(write(tmp_path, {"t.csv": text, "a.png": ""}) / "t.csv", [])


@given(repeats=st.lists(st.integers(0, 19), max_size=40), folds=st.integers(2, 5), seed=st.integers(0, 9))
def test_folds_share_no_image_and_score_each_pair_once(repeats, folds, seed):
    examples = [Example(Path(str(i)), f"q{n}", ("a",), "", "own") for n, i in enumerate([*range(20), *repeats])]
    extra = [replace(each, question="extra") for each in examples]
    made = list(cross_validation(examples, extra, folds, 0.2, seed))
    for fold in made:
        parts = [{each.image for each in part} for part in (fold.train, fold.validation, fold.held_out)]
        assert sum(map(len, parts)) == len(set().union(*parts)) == 20
    assert sorted(e.question for fold in made for e in fold.held_out) == sorted(e.question for e in examples)


def test_a_copy_of_another_sets_test_image_is_not_trained_on(tmp_path):
    for number in range(3):
        noise = np.random.default_rng(number).integers(0, 255, (16, 16), np.uint8)
        Image.fromarray(noise).resize((256, 256)).save(tmp_path / f"{number}.png")
    Image.open(tmp_path / "0.png").resize((200, 200)).save(tmp_path / "copy.jpg", quality=95)
    rows = [("0.png", "vqa-med-2019", "test"), ("1.png", "vqa-med-2019", "validation")]
    rows += [("1.png", "slake", "validation"), ("2.png", "slake", "train"), ("copy.jpg", "slake", "train")]
    fold = published_split([Example(tmp_path / name, "Q", ("a",), "", *rest) for name, *rest in rows], 0.1, 0)
    assert [each.image.name for each in fold.train] == ["2.png"]


@pytest.mark.parametrize(("name", "count"), [("vqa-med-2019", 500), ("slake", 1061), ("vqa-rad", 451)])
def test_the_published_test_splits_are_whole(shared, name, count):
    assert sum(each.split == "test" for each in read_examples(shared / "data", [name])) == count


def test_the_first_papers_folds_hold_its_1560_pairs(shared):
    held = [each for fold in make_folds(load_config("fusion-matrix-cpu"), shared / "data") for each in fold.held_out]
    assert (len(held), {each.category for each in held}) == (1560, {"contrast", "image type", "normality"})

"""The ImageCLEF VQA-Med sets of 2018 and 2019."""

import re
from collections.abc import Iterator
from pathlib import Path

from medvqa_monai.datasets.example import Example, Split, find_one, rename
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text

NAMES = {
    "xr - plain film": "x-ray",
    "us - ultrasound": "ultrasound",
    "an - angiogram": "angiography",
    "mammograph": "mammography",
    "nm - nuclear medicine": "nuclear",
}
_CATEGORIES = ("Modality", "Plane", "Organ", "Abnormality")


def read_vqa_med_2019(folder: Path) -> Iterator[Example]:
    """Rows are `image|question|answer`, in a file for each category; test rows name their category."""
    source = "vqa-med-2019"
    splits: dict[Split, str] = {"train": "Train", "validation": "Val"}
    for split, name in splits.items():
        images = find_one(folder, f"**/{name}_images")
        for number, category in enumerate(_CATEGORIES, 1):
            pairs = find_one(images.parent, f"*/C{number}_{category}_*.txt")
            for image, question, answer in _rows(pairs, "|", 3):
                answers = (rename(answer, NAMES),)
                yield Example(images / f"{image}.jpg", question, answers, category.lower(), source, split)
    images = find_one(folder, "**/VQAMed2019_Test_Images")
    for image, category, question, answer in _rows(find_one(folder, "**/*_w_Ref_Answers.txt"), "|", 4):
        yield Example(images / f"{image}.jpg", question, accepted_answers(answer), category, source, "test")


def read_vqa_med_2018(folder: Path) -> Iterator[Example]:
    """Rows are tab-separated: number, image, question, answer. Test answers were not released with the set."""
    splits: dict[Split, str] = {"train": "Train", "validation": "Valid"}
    for split, name in splits.items():
        images = find_one(folder, f"**/VQAMed2018{name}-images")
        for _, image, question, answer in _rows(find_one(folder, f"**/VQAMed2018{name}-QA.csv"), "\t", 4):
            yield Example(images / f"{image}.jpg", question, (rename(answer, {}),), "all", "vqa-med-2018", split)


def accepted_answers(reference: str) -> tuple[str, ...]:
    """In test references, `#` separates accepted answers and parentheses mark optional words."""
    forms = (
        form
        for answer in reference.split("#")
        for form in (answer, re.sub(r"[()]", "", answer), re.sub(r"\(.*?\)", "", answer))
    )
    return tuple(dict.fromkeys(rename(form, NAMES) for form in forms if form.strip()))


def _rows(path: Path, separator: str, width: int) -> Iterator[list[str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            fields = line.split(separator, width - 1)
            if len(fields) != width:
                raise MedVQAError(f"{path}, line {number}: expected {width} fields separated by {separator!r}")
            yield [field.strip() for field in fields]

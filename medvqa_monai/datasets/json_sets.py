"""SLAKE and VQA-RAD, which both come as JSON lists."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medvqa_monai.datasets.example import Example, Split, find_one, rename
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text

SLAKE_NAMES = {"mri": "mr", "transverse plane": "axial", "coronal plane": "coronal", "pelvic cavity": "pelvis"}
VQA_RAD_NAMES = {"mri": "mr"}


def read_slake(folder: Path) -> Iterator[Example]:
    """The English questions."""
    splits: dict[Split, str] = {"train": "train", "validation": "validate", "test": "test"}
    fields = ("img_name", "question", "answer", "q_lang", "content_type", "modality", "location")
    for split, name in splits.items():
        path = find_one(folder, f"**/{name}.json")
        for image, question, answer, language, category, *labels in _records(path, fields):
            if language == "en" and answer:
                answers = (rename(answer, SLAKE_NAMES),)
                image_path = path.parent / "imgs" / image
                yield Example(image_path, question, answers, category.lower(), "slake", split, tuple(labels))


def read_vqa_rad(folder: Path) -> Iterator[Example]:
    """The published protocol splits by question: every test image has training questions too."""
    images = find_one(folder, "**/VQA_RAD Image Folder")
    fields = ("image_name", "question", "answer", "answer_type", "phrase_type", "image_organ")
    for image, question, answer, category, phrase, organ in _records(find_one(folder, "**/VQA_RAD*.json"), fields):
        split: Split = "test" if phrase.startswith("test") else "train"
        answers = (rename(answer, VQA_RAD_NAMES),)
        yield Example(images / image, question, answers, category.lower(), "vqa-rad", split, (organ,))


def _records(path: Path, fields: tuple[str, ...]) -> list[list[str]]:
    try:
        records: list[dict[str, Any]] = json.loads(read_text(path))
        return [[str(record[field]).strip() for field in fields] for record in records]
    except KeyError as error:
        raise MedVQAError(f"{path}: a record has no {error} field") from error
    except (TypeError, ValueError) as error:
        raise MedVQAError(f"{path} is not a JSON list of records: {error}") from error

"""A user's own table of image, question and answer, as a spreadsheet saves it."""

from collections.abc import Iterator
from pathlib import Path

from medvqa_monai.datasets.csv_rows import iter_csv_rows
from medvqa_monai.datasets.example import Example, Split, rename
from medvqa_monai.errors import MedVQAError

_REQUIRED = ("image", "question", "answer")
_OPTIONAL = ("category", "split", "patient")
_SPLITS: dict[str, Split] = {
    "": "train",
    "train": "train",
    "val": "validation",
    "validation": "validation",
    "test": "test",
}


def read_table(path: Path) -> Iterator[Example]:
    """Image paths are relative to the table's folder. Columns other than the known ones are ignored."""
    return (_example(path, location, row) for location, row in iter_csv_rows(path, _REQUIRED, _OPTIONAL))


def _example(path: Path, where: str, row: dict[str, str]) -> Example:
    if (split := _SPLITS.get(row["split"].casefold())) is None:
        raise MedVQAError(f"{where}: split is {row['split']!r}, and must be train, validation or test")
    image = path.parent / row["image"].replace("\\", "/")
    if not image.exists():
        raise MedVQAError(f"{where}: the image {image} does not exist")
    answers = (rename(row["answer"], {}),)
    return Example(image, row["question"], answers, row["category"] or "all", path.stem, split, group=row["patient"])

"""Data sets by name."""

from collections.abc import Sequence
from pathlib import Path

from medvqa_monai.datasets.example import Example
from medvqa_monai.datasets.json_sets import read_slake, read_vqa_rad
from medvqa_monai.datasets.table import read_table
from medvqa_monai.datasets.vqa_med import read_vqa_med_2018, read_vqa_med_2019
from medvqa_monai.errors import MedVQAError

READERS = {
    "vqa-med-2019": read_vqa_med_2019,
    "vqa-med-2018": read_vqa_med_2018,
    "slake": read_slake,
    "vqa-rad": read_vqa_rad,
}


def read_examples(root: Path, names: Sequence[str]) -> list[Example]:
    """Each name is a published set or a table under `root`. A table given as `root` stands for itself."""
    examples: list[Example] = []
    for path in [root] if root.is_file() else [root / name for name in names]:
        if path.name in READERS:
            own_folder = not path.is_dir() and len(names) == 1
            examples += READERS[path.name](root if own_folder else path)
        elif path.is_file():
            examples += read_table(path)
        else:
            raise MedVQAError(f"no data set {path}: name a table, or one of {', '.join(READERS)}")
    if not examples:
        raise MedVQAError(f"{root} holds no questions")
    if missing := sorted(image for image in {example.image for example in examples} if not image.exists()):
        raise MedVQAError(f"{len(missing)} of the images are missing; the first is {missing[0]}")
    return examples

"""A new model folder appears whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medvqa_monai.errors import MedVQAError
from medvqa_monai.model_folder import list_weight_files


def copy_weight_files(source_directory: Path, target_directory: Path) -> None:
    for path in list_weight_files(source_directory):
        (target_directory / path).parent.mkdir(exist_ok=True)
        shutil.copyfile(source_directory / path, target_directory / path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise MedVQAError(f"{path} already holds something; choose another folder, or delete it")
    partial = path.resolve().with_name(f".{uuid.uuid4().hex}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.replace(path.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)

"""Splits by image, with copies of held-out images kept out of training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from medvqa_monai.datasets.catalog import READERS
from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError

_SAME_PICTURE_BITS = 8  # Of 256. The known copies among the published sets differ by 2 at most.


@dataclass(frozen=True)
class Fold:
    train: list[Example]
    validation: list[Example]
    """Chooses the checkpoint and calibrates it."""
    held_out: list[Example]
    """Scored when training is over. Without cross-validation, these are the validation examples."""


def published_split(examples: Sequence[Example], share: float, seed: int) -> Fold:
    """Each set's own split. A set without a validation split gives `share` of its training images for one."""
    train: list[Example] = []
    validation: list[Example] = []
    test = [example for example in examples if example.split == "test"]
    tested = {example.image for example in test}
    for source in dict.fromkeys(example.source for example in examples):
        own = [example for example in examples if example.source == source and example.split != "test"]
        if any(example.split == "validation" for example in own):
            validation += [example for example in own if example.split == "validation"]
        else:
            untested = without_copies([example for example in own if example.image not in tested], test)
            validation += _hold_out(untested, share, seed)
        held = {example.split_key for example in validation}
        train += [example for example in own if example.split == "train" and example.split_key not in held]
    return Fold(without_copies(train, validation + test), validation, validation)


def cross_validation(
    scored: Sequence[Example], extra: Sequence[Example], folds: int, share: float, seed: int
) -> Iterator[Fold]:
    """Folds of `scored`, each with its own inner validation split. `extra` examples only ever train."""
    groups = [example.split_key for example in scored]
    if len(set(groups)) < 2 * folds:
        raise MedVQAError(f"{folds} folds need at least {2 * folds} images, and there are {len(set(groups))}")
    for kept, held in GroupKFold(folds, shuffle=True, random_state=seed).split(groups, groups=groups):
        held_out = [scored[index] for index in held]
        validation = _hold_out([scored[index] for index in kept], share, seed)
        barred = {example.split_key for example in held_out + validation}
        train = [example for example in (*scored, *extra) if example.split_key not in barred]
        yield Fold(without_copies(train, held_out), validation, held_out)


def without_copies(examples: Sequence[Example], held_out: Sequence[Example]) -> list[Example]:
    """Drop the examples whose picture is a held-out one under another name. The published sets overlap so."""
    theirs = sorted({example.image for example in held_out if example.source in READERS})
    if not theirs:
        return list(examples)
    hashes = np.stack([_perceptual_hash(image) for image in theirs])
    copies = set()
    for image in {example.image for example in examples if example.source in READERS}:
        near = np.flatnonzero((hashes != _perceptual_hash(image)).sum(1) <= _SAME_PICTURE_BITS)
        if any(theirs[index] != image for index in near):
            copies.add(image)
    return [example for example in examples if example.image not in copies]


@cache
def _perceptual_hash(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        picture.draft("L", (128, 128))
        return imagehash.phash(picture, hash_size=16).hash.ravel()


def _hold_out(examples: Sequence[Example], share: float, seed: int) -> list[Example]:
    groups = [example.split_key for example in examples]
    if len(set(groups)) < 2:
        raise MedVQAError("training needs at least two images (or patients), so that one can be held out")
    _, held = next(GroupShuffleSplit(1, test_size=share, random_state=seed).split(groups, groups=groups))
    return [replace(examples[index], split="validation") for index in held]

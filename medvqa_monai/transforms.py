"""MONAI transforms for question answering. They wrap the functions that serving calls."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai import transforms as mt
from monai.config import KeysCollection

from medvqa_monai import augmentation
from medvqa_monai.pictures import middle_picture
from medvqa_monai.preprocessing import Preprocessing, preprocess
from medvqa_monai.text import Vocabulary


class LoadFrame(mt.Transform):
    """A DICOM file, series folder, PNG or JPEG, as the [3, size, size] tensor that an image encoder takes."""

    def __init__(self, size: int = 224, crop: bool = False) -> None:
        self.settings = Preprocessing(size=size, crop=crop)

    def __call__(self, path: str | Path) -> torch.Tensor:
        return torch.from_numpy(preprocess(middle_picture(Path(path)), self.settings))


class Tokenize(mt.Transform):
    """A question, as token ids padded to `length`."""

    def __init__(self, words: Sequence[str], length: int = 32) -> None:
        self.vocabulary, self.length = Vocabulary(words), length

    def __call__(self, question: str) -> torch.Tensor:
        return torch.from_numpy(self.vocabulary.encode([question], self.length)[0])


class Augment(mt.Randomizable, mt.Transform):
    """Random changes, chosen by name, to a [3, size, size] picture from 0 to 1, or to each of a batch of them.

    The fusion-matrix paper uses shift, rotation, contrast, blur and distortion. The others imitate the ways in which
    scanner data differs from published pictures.
    """

    def __init__(self, names: Sequence[str]) -> None:
        augmentation.check_names(names)
        self.names = list(names)

    def __call__(self, pictures: torch.Tensor) -> torch.Tensor:
        batch = pictures.reshape(-1, *pictures.shape[-3:])
        return augmentation.augment(batch, self.names, self.R).reshape(pictures.shape)


class _OverKeys(mt.MapTransform):
    def __init__(self, keys: KeysCollection, transform: Callable[[Any], Any], allow_missing_keys: bool) -> None:
        super().__init__(keys, allow_missing_keys)
        self.transform = transform

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.transform(data[key]) for key in self.key_iterator(data)}}


class LoadFramed(_OverKeys):
    """Dictionary twin of `LoadFrame`."""

    def __init__(
        self, keys: KeysCollection, size: int = 224, crop: bool = False, allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, LoadFrame(size, crop), allow_missing_keys)


class Tokenized(_OverKeys):
    """Dictionary twin of `Tokenize`."""

    def __init__(
        self, keys: KeysCollection, words: Sequence[str], length: int = 32, allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, Tokenize(words, length), allow_missing_keys)


class Augmentd(_OverKeys, mt.Randomizable):
    """Dictionary twin of `Augment`."""

    def __init__(self, keys: KeysCollection, names: Sequence[str], allow_missing_keys: bool = False) -> None:
        self.augment = Augment(names)
        super().__init__(keys, self.augment, allow_missing_keys)

    def set_random_state(self, seed: int | None = None, state: np.random.RandomState | None = None) -> "Augmentd":
        self.augment.set_random_state(seed, state)
        return self

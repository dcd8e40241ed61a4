"""Batches of pairs in which each image and each question appears once."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from medvqa_monai.datasets.example import Example
from medvqa_monai.networks.heads import Head, Tensors
from medvqa_monai.text import PADDING, Vocabulary, plain_wording
from medvqa_monai.training.images import CachedViews, Pictures

Batch = dict[str, Any]
Images = CachedViews | Pictures


def distinct_images(examples: Sequence[Example]) -> list[Path]:
    return list(dict.fromkeys(example.image for example in examples))


class Pairs(Dataset[Batch]):
    """Indexed by a whole batch of pair numbers, which spares a collation of single pairs."""

    def __init__(self, examples: Sequence[Example], images: Images, vocabulary: Vocabulary, head: Head) -> None:
        self.examples, self.images, self.vocabulary = examples, images, vocabulary
        self.paths = distinct_images(examples)
        asked = [plain_wording(example.question) for example in examples]
        self.wordings = list(dict.fromkeys(asked))
        self.image_of = _numbers([example.image for example in examples], self.paths)
        self.wording_of = _numbers(asked, self.wordings)
        self.tokens = vocabulary.encode(self.wordings)
        self.targets = head.targets([example.answer for example in examples])

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, pairs: Tensor) -> Batch:
        images, image_index = self.image_of[pairs].unique(return_inverse=True)
        wordings, question_index = self.wording_of[pairs].unique(return_inverse=True)
        tokens, targets = self.lessons(images, wordings)
        tokens = tokens[:, : int((tokens != PADDING).sum(1).max())]
        targets |= {name: values[pairs] for name, values in self.targets.items()}
        return {"inputs": (self.images(images), tokens, question_index, image_index), "targets": targets}

    def by_image(self) -> tuple[Tensor, ...]:
        """The numbers of each image's pairs."""
        return self.image_of.argsort(stable=True).split(self.image_of.bincount().tolist())

    def lessons(self, images: Tensor, wordings: Tensor) -> tuple[Tensor, Tensors]:
        """The batch's tokens, and any targets that belong to its images or questions rather than its pairs."""
        return torch.from_numpy(self.tokens)[wordings], {}


class ShuffledBatches(Sampler[Tensor]):
    """Batches of `size` groups of pair numbers. Each process of a distributed run takes an equal share.

    The order depends on the seed and the epoch alone.
    """

    def __init__(self, groups: Sequence[Tensor], size: int, seed: int, rank: int = 0, processes: int = 1) -> None:
        self.groups, self.size, self.seed, self.rank, self.processes = groups, size, seed, rank, processes
        self.share, self.epoch = -(-len(groups) // processes), 0

    def __len__(self) -> int:
        return -(-self.share // self.size)

    def __iter__(self) -> Iterator[Tensor]:
        order = random.Random(f"{self.seed} {self.epoch}").sample(self.groups, len(self.groups))
        own = (order * self.processes)[self.rank :: self.processes][: self.share]
        return (torch.cat(own[start : start + self.size]) for start in range(0, self.share, self.size))


def prepare_batch(
    batch: Batch, device: torch.device, non_blocking: bool = False
) -> tuple[Tensor, Tensors, tuple[Tensor, ...], dict[str, Any]]:
    """In the form that MONAI's engines take: input, label, further arguments of the network."""
    images, *rest = (tensor.to(device, non_blocking=non_blocking) for tensor in batch["inputs"])
    return images, {name: tensor.to(device) for name, tensor in batch["targets"].items()}, tuple(rest), {}


def _numbers(items: Sequence[Any], distinct: Sequence[Any]) -> Tensor:
    number_of = {item: number for number, item in enumerate(distinct)}
    return torch.tensor([number_of[item] for item in items])

"""Predictions for samples that a network was not trained on, with patients or whole collections held out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from medvqa_monai.errors import MedVQAError
from medvqa_monai.networks.attribute_net import AttributeNet
from medvqa_monai.training.attributes.features import EncodedSample
from medvqa_monai.training.attributes.trainer import NetworkSpec

Scheme = Literal["patient", "collection"]
SCHEMES: tuple[Scheme, ...] = ("patient", "collection")


def predict_held_out(
    spec: NetworkSpec,
    samples: Sequence[EncodedSample],
    scheme: Scheme,
    fold_count: int,
    train: Callable[[Sequence[EncodedSample]], AttributeNet],
) -> dict[int, np.ndarray]:
    """Return, by sample index, the probabilities of the served frames: [frames, groups, classes]."""
    predictions = {}
    for held_out in _iter_folds(spec, samples, scheme, fold_count):
        network = train([encoded for index, encoded in enumerate(samples) if index not in held_out])
        for index in held_out:
            features = spec.get_features(samples[index])
            if features is not None:
                with torch.inference_mode():
                    logits = network(torch.from_numpy(features[0, samples[index].served_indices]).float())
                predictions[index] = logits.softmax(-1).numpy()
    return predictions


def _iter_folds(
    spec: NetworkSpec, samples: Sequence[EncodedSample], scheme: Scheme, fold_count: int
) -> Iterator[set[int]]:
    """Published images are always split by image. Labelled series are balanced across the folds."""
    folds: list[set[int]] = [set() for _ in range(fold_count)]
    groups_by_part: dict[tuple[bool, bool], dict[int, str]] = {}
    labelled_groups = set()
    groups = {}
    for index, encoded in enumerate(samples):
        sample = encoded.sample
        groups[index] = sample.collection if scheme == "collection" and sample.origin != "published" else sample.patient
        if spec.get_features(encoded) is not None and not sample.targets[spec.attribute.id].all():
            labelled_groups.add(groups[index])
    if len(labelled_groups) < 2:
        raise MedVQAError(
            f"{spec.attribute.id} is labelled in fewer than two {scheme}s, so it cannot be cross-validated"
        )
    for index, group in groups.items():
        part = (samples[index].sample.origin == "published", group in labelled_groups)
        groups_by_part.setdefault(part, {})[index] = group
    for part_groups in groups_by_part.values():
        indices, names = np.array(list(part_groups)), list(part_groups.values())
        split_count = min(fold_count, len(set(names)))
        splits = GroupKFold(split_count).split(names, groups=names) if split_count > 1 else [(None, slice(None))]
        for fold, (_, held_out) in zip(folds, splits, strict=False):
            fold.update(indices[held_out].tolist())
    return (fold for fold in folds if fold)

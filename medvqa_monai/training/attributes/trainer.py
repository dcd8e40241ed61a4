"""Training of one `AttributeNet` on cached features, with MONAI's trainer."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from monai.engines import SupervisedTrainer
from monai.handlers import LrScheduleHandler
from monai.utils import set_determinism
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader, TensorDataset, WeightedRandomSampler

from medvqa_monai.config import AttributeConfig, TrainingConfig
from medvqa_monai.errors import MedVQAError
from medvqa_monai.io.hounsfield import HISTOGRAM_DIM
from medvqa_monai.networks.attribute_net import AttributeNet, compute_partial_label_loss
from medvqa_monai.schema.attributes import AttributeSpec
from medvqa_monai.training.attributes.features import EncodedSample
from medvqa_monai.training.attributes.targets import get_target_shape

_STANDARDIZATION_ROW_COUNT = 4096


@dataclass(frozen=True)
class NetworkSpec:
    """The input and the output of one network. `summary_dim` and `region_shape` are those of the image encoder."""

    attribute: AttributeSpec
    is_hounsfield: bool
    summary_dim: int
    region_shape: tuple[int, int]

    def create_network(self, config: AttributeConfig) -> AttributeNet:
        statistics_dim = HISTOGRAM_DIM if self.is_hounsfield else 0
        output_shape = get_target_shape(self.attribute)
        return AttributeNet(self.summary_dim, self.region_shape, statistics_dim, output_shape, config.hidden_dim)

    def get_features(self, encoded: EncodedSample) -> np.ndarray | None:
        """Return [views, frames, feature_dim], or None if the network does not apply to the sample."""
        return encoded.hounsfield_features if self.is_hounsfield else encoded.features


def train_network(
    spec: NetworkSpec,
    samples: Sequence[EncodedSample],
    config: AttributeConfig,
    training: TrainingConfig,
    device: torch.device,
) -> AttributeNet:
    """Train a network on the labelled frames of `samples`.

    Raises:
        MedVQAError: If no frame is labelled, or the weights are not finite after training.
    """
    set_determinism(training.seed)
    features, targets, weights = _collect_rows(spec, samples)
    network = spec.create_network(config)
    network.fit_standardization(features[torch.multinomial(weights, _STANDARDIZATION_ROW_COUNT, True)].float())
    sampler = WeightedRandomSampler(weights.tolist(), config.rows_per_epoch)
    batches = BatchSampler(sampler, training.batch_size, drop_last=False)
    optimizer = torch.optim.AdamW(
        network.to(device).parameters(), training.learning_rate, weight_decay=training.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, training.learning_rate, training.epochs * len(batches), pct_start=0.1, cycle_momentum=False
    )
    trainer = SupervisedTrainer(
        device,
        training.epochs,
        DataLoader(TensorDataset(features, targets), batch_size=None, sampler=batches),
        network,
        optimizer,
        compute_partial_label_loss,
        prepare_batch=lambda batch, *_, **__: (batch[0].to(device).float(), batch[1].to(device)),
        train_handlers=[LrScheduleHandler(schedule, print_lr=False, epoch_level=False)],
        decollate=False,
        optim_set_to_none=True,
    )
    trainer.logger.setLevel(logging.WARNING)
    trainer.run()
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise MedVQAError(f"training of {spec.attribute.id} diverged; lower training.learning_rate")
    return network.cpu().eval()


def _collect_rows(spec: NetworkSpec, samples: Sequence[EncodedSample]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the features, the target and the sampling weight of every view of every labelled frame.

    A collection counts as the square root of its series count, and a series as the square root of its frame count,
    so that no scanner or volume dominates. The published images together count as much as the scanner series.
    """
    features, targets, groups = [], [], []
    for encoded in samples:
        views, target = spec.get_features(encoded), encoded.sample.targets[spec.attribute.id]
        is_used = ~target.all((1, 2)) & (encoded.foreground_fractions > 0)
        if views is not None and is_used.any():
            features.append(views[:, is_used].reshape(-1, views.shape[2]))
            targets.append(np.tile(target[is_used], (len(views), 1, 1)))
            groups.append((encoded.sample.origin, encoded.sample.collection))
    if not features:
        raise MedVQAError(f"no training image has a label for {spec.attribute.id}; leave it out of attributes.ids")
    row_counts = np.array([len(rows) for rows in features])
    group_indices = np.unique(groups, axis=0, return_inverse=True)[1]
    series_counts = Counter(groups)
    weights = np.sqrt(row_counts) / np.bincount(group_indices, np.sqrt(row_counts))[group_indices]
    weights *= np.sqrt([series_counts[group] for group in groups])
    is_published = np.array([origin == "published" for origin, _ in groups], int)
    weights /= np.bincount(is_published, weights)[is_published]
    row_weights = np.repeat(weights / row_counts, row_counts)
    return (
        torch.from_numpy(np.concatenate(features)),
        torch.from_numpy(np.concatenate(targets)),
        torch.tensor(row_weights),
    )

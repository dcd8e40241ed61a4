"""From an image's features to the probability of each class of each fact."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from medvqa_monai.facts.schema import FACTS
from medvqa_monai.networks.heads import HeadWidths

_HIDDEN, _PER_REGION, _MOST_MIXED = 384, 32, 0.3


class FactClassifier(nn.Module):
    """The technique shows in texture, and is read from the summary alone. View and anatomy also show in the layout."""

    def __init__(self, widths: HeadWidths) -> None:
        super().__init__()
        self.sizes = [len(classes) for classes in FACTS.values()]
        self.layout_shape = [widths.region_count, widths.region]
        self.region = nn.Linear(widths.region, _PER_REGION)
        self.technique = _layers(widths.image, self.sizes[0])
        self.anatomy = _layers(widths.image + widths.region_count * _PER_REGION, sum(self.sizes[1:]))

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """An image comes up once for each of its pairs, so the facts would soon be learned by heart."""
        rate, layers = 0.3 * learning_rate, [*self.technique.parameters(), *self.anatomy.parameters()]
        return [
            {"params": layers, "lr": rate, "weight_decay": 1.5},
            {"params": list(self.region.parameters()), "lr": rate},
        ]

    def forward(self, summaries: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the share of its neighbour in the batch that mixup gave each image in training."""
        features, mixed = summaries, summaries.new_zeros(())
        if regions.shape[2]:
            # What all regions share is in the summary already.
            layout = functional.layer_norm(regions - regions.mean(1, keepdim=True), self.layout_shape)
            features = torch.cat([summaries, self.region(layout).flatten(1).to(summaries)], 1)
        if self.training:
            mixed = _MOST_MIXED * torch.rand_like(features[:, :1])
            features = features.lerp(features.roll(1, 0), mixed)
        logits = torch.cat([self.technique(features[:, : summaries.shape[1]]), self.anatomy(features)], 1).float()
        return torch.cat([each.softmax(1) for each in logits.split(self.sizes, 1)], 1), mixed


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(0.3), nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Dropout(0.3), nn.Linear(_HIDDEN, outputs)
    )

"""The network of one attribute: the image encoder's features of a frame in, class logits out."""

import torch
from monai.networks.nets import FullyConnectedNet
from torch import Tensor, nn
from torch.nn import functional

_PROJECTED_REGION_DIM = 16
_STATISTICS_GAIN = 4.0
"""The linear path has few inputs, so it needs larger steps than the learning rate of the perceptron gives."""


class AttributeNet(nn.Module):
    """A multilayer perceptron on the summary features and on a projection of the region grid.

    A feature row holds the summary, the regions and then any intensity statistics, which have a linear path of their
    own so that the far more numerous image features do not outweigh them.

    Args:
        summary_dim: The width of the summary.
        region_shape: The number of grid regions, and the width of each.
        statistics_dim: The number of intensity statistics.
        output_shape: The number of softmax groups, and the number of classes in each.
        hidden_dim: The width of the hidden layer.
        dropout: The dropout probability of the inputs and of the hidden layer.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        summary_dim: int,
        region_shape: tuple[int, int],
        statistics_dim: int,
        output_shape: tuple[int, int],
        hidden_dim: int = 128,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        region_count, region_dim = region_shape
        self.split_sizes = [summary_dim, region_count * region_dim, statistics_dim]
        self.region_shape, self.output_shape = region_shape, output_shape
        self.register_buffer("mean", torch.zeros(sum(self.split_sizes)))
        self.register_buffer("std", torch.ones(sum(self.split_sizes)))
        output_dim = output_shape[0] * output_shape[1]
        self.region_projection = nn.Linear(region_dim, _PROJECTED_REGION_DIM) if region_count else None
        self.statistics_head = nn.Linear(statistics_dim, output_dim) if statistics_dim else None
        if self.statistics_head:
            nn.init.zeros_(self.statistics_head.weight)
        self.input_dropout = nn.Dropout(dropout)
        input_dim = summary_dim + region_count * _PROJECTED_REGION_DIM
        self.mlp = FullyConnectedNet(input_dim, output_dim, [hidden_dim], dropout, act="GELU")

    def fit_standardization(self, features: Tensor) -> None:
        """Set the mean and the standard deviation by which inputs are standardized."""
        self.mean.copy_(features.mean(0))
        std = features.std(0, correction=0)
        self.std.copy_(std + 0.05 * std.mean() + 1e-6)

    def forward(self, features: Tensor) -> Tensor:
        """Return logits of shape [frames, groups, classes].

        In training, the logits of the two paths are stacked along a new first axis, so that each has its own loss.
        """
        inputs, regions, statistics = ((features - self.mean) / self.std).split(self.split_sizes, 1)
        if self.region_projection:
            regions = regions.reshape(-1, *self.region_shape)
            # The summary already holds what all regions share.
            layout = functional.layer_norm(regions - regions.mean(1, keepdim=True), self.region_shape)
            inputs = torch.cat([inputs, self.region_projection(layout).flatten(1)], 1)
        logits = self.mlp(self.input_dropout(inputs)).reshape(-1, *self.output_shape)
        if self.statistics_head is None:
            return logits
        paths = torch.stack([logits, _STATISTICS_GAIN * self.statistics_head(statistics).reshape(logits.shape)])
        return paths if self.training else paths.mean(0)


def compute_partial_label_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Return the negative log probability of the classes that `allowed` marks, summed over the groups."""
    allowed_logits = logits.masked_fill(~allowed, -1e4)
    return (logits.logsumexp(-1) - allowed_logits.logsumexp(-1)).sum(-1).mean()

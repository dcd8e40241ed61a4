"""Fusion of one image vector v and one question vector t, as in the two papers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from medvqa_monai.networks.question import EncodedQuestion
from medvqa_monai.networks.registry import register


class EncodedImage(NamedTuple):
    summary: Tensor
    """[batch, width]"""
    regions: Tensor
    """[batch, regions, region width]"""


class Widths(NamedTuple):
    summary: int
    region: int
    question: int


class Fusion(nn.Module):
    """Projects both inputs to `width`, combines them, and passes the result through one dense layer.

    A new fusion overrides `combine`, and `combined_width` if it changes the width.
    """

    needs_regions = False

    def __init__(self, widths: Widths, *, width: int = 352, hidden: int = 512, dropout: float = 0.2) -> None:
        super().__init__()
        self.widths, self.width, self.hidden = widths, width, hidden
        self.dropout = nn.Dropout(dropout)
        self.image = nn.Linear(widths.summary, width)
        self.text = nn.Linear(widths.question, width)
        self.dense, self.out_width = self.make_dense()
        self.make_layers()

    def combined_width(self) -> int:
        return self.width

    def make_dense(self) -> tuple[nn.Module, int]:
        return nn.Sequential(nn.Linear(self.combined_width(), self.hidden), nn.ReLU()), self.hidden

    def make_layers(self) -> None:
        """Create any further layers that `vectors` and `combine` use."""

    def vectors(self, image: EncodedImage, question: EncodedQuestion) -> tuple[Tensor, Tensor]:
        return self.image(self.dropout(image.summary)).relu(), self.text(question.summary).relu()

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, image: EncodedImage, question: EncodedQuestion) -> Tensor:
        return self.dropout(self.dense(self.combine(*self.vectors(image, question))))


@register("fusion", "add")
class Add(Fusion):
    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return v + t


@register("fusion", "multiply")
class Multiply(Fusion):
    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return v * t


@register("fusion", "concat")
class Concatenate(Fusion):
    def combined_width(self) -> int:
        return 2 * self.width

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return torch.cat([v, t], 1)


@register("fusion", "concat-two-layers")
class ConcatenateTwoLayers(Concatenate):
    """The second paper's fusion."""

    def make_dense(self) -> tuple[nn.Module, int]:
        first, width = super().make_dense()
        return nn.Sequential(first, nn.Linear(width, width), nn.ReLU()), width


@register("fusion", "image-only")
class ImageOnly(Fusion):
    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return v


@register("fusion", "question-only")
class QuestionOnly(Fusion):
    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return t


def fusion_matrix(v: Tensor, t: Tensor) -> Tensor:
    """Equation 25 of the first paper: [batch, n, 6], with columns v, t, v * t, v + t, t reversed, v reversed."""
    return torch.stack([v, t, v * t, v + t, t.flip(1), v.flip(1)], 2)


@register("fusion", "matrix")
class Matrix(Fusion):
    """Two 3x3 convolutions with pooling over the fusion matrix. As in the paper, the classifier follows directly."""

    def make_dense(self) -> tuple[nn.Module, int]:
        return nn.Identity(), 8 * (self.width // 4)

    def make_layers(self) -> None:
        # Pooling first gives the same values as ReLU first, for a quarter of the work.
        self.convolutions = nn.Sequential(
            *(nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(16, 8, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
            nn.Flatten(),
        )

    def weigh(self, matrix: Tensor) -> Tensor:
        return matrix

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        # Made channels-last, in which layout a CPU pools several times faster.
        return self.convolutions(self.weigh(fusion_matrix(v, t)[..., None].permute(0, 3, 1, 2)))


@register("fusion", "weighted-matrix")
class WeightedMatrix(Matrix):
    """The matrix, multiplied by learned weights from 0 to 1. They cost 177 parameters."""

    def make_layers(self) -> None:
        super().make_layers()
        self.weights = nn.Sequential(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 1, 1), nn.Sigmoid())

    def weigh(self, matrix: Tensor) -> Tensor:
        return matrix * self.weights(matrix)

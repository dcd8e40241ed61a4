"""Fusions that attend to image regions, and the bilinear poolings that the papers compare with."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from medvqa_monai.networks.fusion import EncodedImage, Fusion, Matrix
from medvqa_monai.networks.question import EncodedQuestion
from medvqa_monai.networks.registry import register


class Attention(nn.Module):
    """The mean of `items`, weighted by how well each one fits a query."""

    def __init__(self, item_width: int, query_width: int, width: int = 128) -> None:
        super().__init__()
        self.item, self.query = nn.Linear(item_width, width), nn.Linear(query_width, width)
        self.score = nn.Linear(width, 1)

    def forward(self, items: Tensor, query: Tensor, mask: Tensor | None = None) -> Tensor:
        scores = self.score(torch.tanh(self.item(items) + self.query(query)[:, None]))
        if mask is not None:
            scores = scores.masked_fill(~mask[..., None], -1e4)
        return (scores.softmax(1) * items).sum(1)


class _RegionGuided(Fusion):
    """v is the whole-image vector plus the regions that the question attends to."""

    needs_regions = True

    def make_layers(self) -> None:
        super().make_layers()
        self.region_norm = nn.LayerNorm(self.widths.region)
        self.attention = Attention(self.widths.region, self.width)
        self.attended = nn.Linear(self.widths.region, self.width)

    def vectors(self, image: EncodedImage, question: EncodedQuestion) -> tuple[Tensor, Tensor]:
        t = self.text(question.summary).relu()
        attended = self.attended(self.attention(self.region_norm(image.regions), t))
        return (self.image(self.dropout(image.summary)) + attended).relu(), t


@register("fusion", "attention-matrix")
class AttentionMatrix(_RegionGuided, Matrix):
    """The first paper's future work: attention over regions feeds the fusion matrix."""


@register("fusion", "attention-gated")
class AttentionGated(_RegionGuided):
    """The question gates the image's features, and both go on to the dense layer."""

    def combined_width(self) -> int:
        return 2 * self.width

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return torch.cat([v * t, t], 1)


@register("fusion", "stacked-attention")
class StackedAttention(Fusion):
    """Two hops, each adding the regions that it attends to onto the query (Yang et al. 2016)."""

    needs_regions = True

    def make_layers(self) -> None:
        self.image = nn.Sequential(nn.LayerNorm(self.widths.region), nn.Linear(self.widths.region, self.width))  # type: ignore[assignment]
        self.hops = nn.ModuleList(Attention(self.width, self.width) for _ in range(2))

    def vectors(self, image: EncodedImage, question: EncodedQuestion) -> tuple[Tensor, Tensor]:
        return self.image(image.regions).tanh(), self.text(question.summary)

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        for hop in self.hops:
            t = t + hop(v, t)
        return t


def _power_normalize(values: Tensor) -> Tensor:
    """Signed square root, then unit root mean square. The offset keeps the gradient at zero finite."""
    values = values.float()
    return functional.normalize(values / (values.abs() + 1e-4).sqrt(), dim=1) * math.sqrt(int(values.shape[1]))


@register("fusion", "compact-bilinear")
class CompactBilinear(Fusion):
    """The count sketch of the outer product: the circular convolution of two sketches (Fukui et al. 2016)."""

    buckets: Tensor
    signs: Tensor

    def combined_width(self) -> int:
        return 4 * self.width

    def make_layers(self) -> None:
        self.register_buffer("buckets", torch.randint(self.combined_width(), (2, self.width)))
        self.register_buffer("signs", torch.randint(2, (2, self.width)) * 2.0 - 1)

    def sketch_product(self, v: Tensor, t: Tensor) -> Tensor:
        size = self.combined_width()
        v, t = v.float() * self.signs[0], t.float() * self.signs[1]
        if torch.onnx.is_in_onnx_export():
            # The exporter has no Fourier transform; this is the definition that the transform speeds up.
            buckets = ((self.buckets[0, :, None] + self.buckets[1]) % size).flatten()
            outer = (v[:, :, None] * t[:, None]).flatten(1)
            return v.new_zeros(v.shape[0], size).scatter_add(1, buckets.expand_as(outer), outer)
        first, second = (
            torch.fft.rfft(values.new_zeros(len(values), size).index_add(1, buckets, values))
            for values, buckets in zip((v, t), self.buckets, strict=True)
        )
        return torch.fft.irfft(first * second, size)

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        return _power_normalize(self.sketch_product(v, t))


@register("fusion", "coattention-mfb")
class CoattentionFactorizedBilinear(_RegionGuided):
    """Attention over words, then over regions, then factorised bilinear pooling (Yu et al. 2017)."""

    _FACTORS = 5

    def make_layers(self) -> None:
        super().make_layers()
        self.word_attention = Attention(self.widths.question, self.widths.question)
        self.image_factors, self.text_factors = (nn.Linear(self.width, self._FACTORS * self.width) for _ in range(2))

    def vectors(self, image: EncodedImage, question: EncodedQuestion) -> tuple[Tensor, Tensor]:
        attended = self.word_attention(question.words, question.summary, question.mask)
        return super().vectors(image, question._replace(summary=attended))

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        product = self.dropout(self.image_factors(v) * self.text_factors(t))
        return _power_normalize(product.reshape(-1, self.width, self._FACTORS).sum(2))

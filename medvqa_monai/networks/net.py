"""The whole network: image encoder, question encoder, fusion and answer head."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from medvqa_monai.errors import MedVQAError
from medvqa_monai.networks.fusion import EncodedImage, Fusion, Widths
from medvqa_monai.networks.heads import Head, HeadInputs, HeadWidths, Tensors
from medvqa_monai.networks.image import ImageEncoder
from medvqa_monai.networks.question import EncodedQuestion
from medvqa_monai.networks.registry import lookup

Part = str | Mapping[str, Any]


class VQANet(nn.Module):
    """Each part is a name from the registry, or a mapping of `name` and that part's settings."""

    summary_mean: Tensor
    summary_std: Tensor

    def __init__(
        self,
        *,
        vocabulary_size: int,
        answers: Sequence[str],
        image: Part | ImageEncoder = "dinov2-s",
        question: Part = "lstm",
        fusion: Part = "matrix",
        head: str = "classifier",
    ) -> None:
        super().__init__()
        self.image_encoder = encoder = image if isinstance(image, ImageEncoder) else ImageEncoder(**_settings(image))
        question, fusion = _settings(question), _settings(fusion)
        self.question_encoder = lookup("question", question.pop("name"))(vocabulary_size, **question)
        widths = Widths(encoder.summary_width, encoder.region_width, self.question_encoder.width)
        self.fusion: Fusion = lookup("fusion", fusion_name := fusion.pop("name"))(widths, **fusion)
        if self.fusion.needs_regions and not encoder.grid:
            raise MedVQAError(f"the {fusion_name} fusion attends to regions: set the image's grid, for example to 4")
        head_widths = HeadWidths(self.fusion.out_width, widths.summary, widths.question, widths.region, encoder.grid**2)
        self.head: Head = lookup("head", head)(head_widths, answers)
        self.register_buffer("summary_mean", torch.zeros(widths.summary))
        self.register_buffer("summary_std", torch.ones(widths.summary))

    def standardize_by(self, features: Tensor) -> None:
        """Scale image summaries by the statistics of these training features. Suits a frozen encoder."""
        summary = self.image_encoder.split(features)[0].float()
        spread = summary.std(0, correction=0)
        self.summary_mean.copy_(summary.mean(0))
        self.summary_std.copy_(spread + 0.1 * spread.mean() + 1e-4)

    def encoded_image(self, features: Tensor) -> EncodedImage:
        summary, regions = self.image_encoder.split(features.float())
        return EncodedImage((summary - self.summary_mean) / self.summary_std, regions)

    def forward(
        self, images: Tensor, tokens: Tensor, question_index: Tensor | None = None, image_index: Tensor | None = None
    ) -> Tensors:
        """The head's outputs for each pair; a classifier gives `logits`.

        `images` are pictures, or the image encoder's features of them. Pair i is image i with question i, unless the
        indices say otherwise, which lets one encoding serve many pairs.
        """
        distinct = self.encoded_image(self.image_encoder(images) if images.ndim == 4 else images)
        questions = self.question_encoder(tokens)
        if question_index is None or image_index is None:
            question_index = image_index = torch.arange(len(tokens), device=tokens.device)
        image = EncodedImage(*(part.index_select(0, image_index) for part in distinct))
        question = EncodedQuestion(*(part.index_select(0, question_index) for part in questions))
        fused = self.fusion(image, question)
        asked = questions.summary, question_index, questions.words, tokens
        return self.head(HeadInputs(fused, distinct.summary, image_index, *asked, distinct.regions))


def _settings(part: Part) -> dict[str, Any]:
    return {"name": part} if isinstance(part, str) else dict(part)

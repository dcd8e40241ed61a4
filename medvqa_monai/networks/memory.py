"""Answers by likeness to training pairs, for answers that have too few images each to train a class well."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH, _VOTERS = 192, 32
_IMAGE_SHARPNESS, _QUESTION_SHARPNESS = 25, 8


class ExemplarMemory(nn.Module):
    """The pairs most like a new one, in image and in question, vote for their answers."""

    projection: Tensor
    image_keys: Tensor
    usual_question: Tensor
    question_keys: Tensor
    pairs: Tensor
    """Three rows: each pair's image key, question key and answer."""

    def __init__(self, image_width: int, question_width: int, label_count: int) -> None:
        super().__init__()
        self.label_count = label_count
        self.register_buffer("projection", torch.zeros(image_width, 1))
        self.register_buffer("image_keys", torch.zeros(1, 1))
        self.register_buffer("usual_question", torch.zeros(question_width))
        self.register_buffer("question_keys", torch.zeros(1, question_width + 1))
        self.register_buffer("pairs", torch.zeros(3, 1, dtype=torch.long))
        self.register_load_state_dict_pre_hook(fit_buffers_to_checkpoint)

    def remember_images(self, summaries: Tensor) -> None:
        """Half-whitened principal components keep the rarer directions that tell one case from its like."""
        width = min(_WIDTH, len(summaries))
        variances, directions = torch.linalg.eigh(summaries.T @ summaries)
        self.projection = directions[:, -width:] * (variances[-1] / variances[-width:].clamp(min=1e-3)) ** 0.25
        self.image_keys = self._image_keys(summaries)

    def remember_questions(self, summaries: Tensor, for_diagnosis: Tensor, pairs: Tensor) -> None:
        self.usual_question, self.pairs = summaries.mean(0), pairs
        self.question_keys = self._question_keys(summaries, for_diagnosis)

    def forward(
        self, images: Tensor, questions: Tensor, for_diagnosis: Tensor, image_index: Tensor, question_index: Tensor
    ) -> Tensor:
        """Each pair's share of the votes for each label."""
        by_image = _IMAGE_SHARPNESS * self._image_keys(images) @ self.image_keys.T
        by_question = _QUESTION_SHARPNESS * self._question_keys(questions, for_diagnosis) @ self.question_keys.T
        likeness = by_image[:, self.pairs[0]][image_index] + by_question[:, self.pairs[1]][question_index]
        nearest, voters = likeness.float().topk(min(_VOTERS, int(self.pairs.shape[1])))
        votes = nearest.softmax(1)
        return votes.new_zeros(votes.shape[0], self.label_count).scatter_add(1, self.pairs[2][voters], votes)

    def _image_keys(self, summaries: Tensor) -> Tensor:
        return functional.normalize(summaries @ self.projection, dim=1)

    def _question_keys(self, summaries: Tensor, for_diagnosis: Tensor) -> Tensor:
        """Every way to ask for a diagnosis is one question, and far from all others."""
        wording = functional.normalize(summaries - self.usual_question, dim=1)
        return torch.cat([(1 - for_diagnosis) * wording, 4 * for_diagnosis - 2], 1)


def fit_buffers_to_checkpoint(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A hook for modules whose buffers take their size from the training data."""
    for name, buffer in module.named_buffers(recurse=False):
        setattr(module, name, torch.empty_like(state[prefix + name], device=buffer.device))

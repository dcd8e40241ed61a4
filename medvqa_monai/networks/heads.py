"""Answer heads: from the fused vector to a loss in training, and to answers in serving."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from medvqa_monai.networks.registry import register

Tensors = dict[str, Tensor]
IGNORED = -100


class HeadInputs(NamedTuple):
    fused: Tensor
    """One row for each pair."""
    images: Tensor
    """One summary for each distinct image."""
    image_index: Tensor
    """Each pair's row in `images`."""
    questions: Tensor
    """One row for each distinct question."""
    question_index: Tensor
    """Each pair's row in `questions`."""
    words: Tensor
    """For each distinct question, the state at each word."""
    tokens: Tensor
    regions: Tensor
    """For each distinct image, its grid of regions."""


class HeadWidths(NamedTuple):
    fused: int
    image: int
    question: int
    region: int
    region_count: int


class Head(nn.Module):
    """`labels` names what `scores` returns: answers, or the words that make them up."""

    labels: list[str]

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Parameters that need optimiser settings of their own."""
        return []

    def targets(self, answers: Sequence[str]) -> Tensors:
        raise NotImplementedError

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensor:
        raise NotImplementedError

    def scores(self, outputs: Tensors) -> Tensors:
        """`probabilities` over `labels`; or generated `words` and their one probability."""
        raise NotImplementedError


@register("head", "classifier")
class Classifier(Head):
    """One class for each answer seen in training."""

    def __init__(self, widths: HeadWidths, answers: Sequence[str]) -> None:
        super().__init__()
        self.labels = list(answers)
        self.output = nn.Linear(widths.fused, len(answers))

    def forward(self, inputs: HeadInputs) -> Tensors:
        return {"logits": self.output(inputs.fused)}

    def targets(self, answers: Sequence[str]) -> Tensors:
        ids = {answer: index for index, answer in enumerate(self.labels)}
        return {"answer": torch.tensor([ids.get(answer, IGNORED) for answer in answers])}

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensor:
        return functional.cross_entropy(outputs["logits"], targets["answer"], reduction="none").mean()

    def scores(self, outputs: Tensors) -> Tensors:
        return {"probabilities": outputs["logits"].float().softmax(1)}


@register("head", "decoder")
class Decoder(Head):
    """An LSTM that writes the answer word by word: the second paper's future work. Label 0 ends an answer."""

    _WIDTH, _MAX_WORDS = 256, 16

    def __init__(self, widths: HeadWidths, answers: Sequence[str]) -> None:
        super().__init__()
        self.labels = ["", *sorted({word for answer in answers for word in answer.split()})]
        self.length = min(self._MAX_WORDS, max(len(answer.split()) for answer in answers)) + 1
        self.context = nn.Linear(widths.fused, self._WIDTH)
        self.embedding = nn.Embedding(len(self.labels), self._WIDTH)
        self.cell = nn.LSTMCell(self._WIDTH, self._WIDTH)
        self.output = nn.Linear(self._WIDTH, len(self.labels))

    def forward(self, inputs: HeadInputs) -> Tensors:
        return {"context": self.context(inputs.fused)}

    def targets(self, answers: Sequence[str]) -> Tensors:
        ids = {word: index for index, word in enumerate(self.labels)}
        words = torch.full((len(answers), self.length), IGNORED)
        for row, answer in zip(words, answers, strict=True):
            known = [*(ids[word] for word in answer.split() if word in ids), 0][: self.length]
            row[: len(known)] = torch.tensor(known)
        return {"words": words}

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensor:
        context, words = outputs["context"], targets["words"]
        state, previous = (context.tanh(), torch.zeros_like(context)), torch.zeros_like(words[:, 0])
        states, wanted = [], []
        for step in range(self.length):
            unfinished = words[:, step] != IGNORED
            if not unfinished.any():
                break
            context, words, previous = context[unfinished], words[unfinished], previous[unfinished]
            state = self.cell(context + self.embedding(previous), (state[0][unfinished], state[1][unfinished]))
            previous = words[:, step]
            states.append(state[0])
            wanted.append(previous)
        return functional.cross_entropy(self.output(torch.cat(states)), torch.cat(wanted))

    def scores(self, outputs: Tensors) -> Tensors:
        context = outputs["context"].float()
        state, probability = (context.tanh(), torch.zeros_like(context)), torch.ones_like(context[:, 0])
        word, writing, words = torch.zeros_like(probability).long(), probability > 0, []
        for _ in range(self.length):
            state = self.cell(context + self.embedding(word), state)
            chance, word = self.output(state[0]).softmax(1).max(1)
            word, probability = word * writing.long(), torch.where(writing, probability * chance, probability)
            writing = word > 0
            words.append(word)
        return {"probabilities": probability[:, None], "words": torch.stack(words, 1)}

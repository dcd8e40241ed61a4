"""The second paper's head: a sigmoid for each answer word in training, then a multi-label decision tree."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from medvqa_monai.networks.heads import Head, HeadInputs, HeadWidths, Tensors
from medvqa_monai.networks.memory import fit_buffers_to_checkpoint
from medvqa_monai.networks.registry import register

_TREE_BUFFERS = ("feature", "threshold", "children_of", "answer_of")


@register("head", "word-tree")
class WordTree(Head):
    """The tree is kept as plain tensors, so it needs no pickle and exports with the rest.

    A leaf is a set of words, which has no order. It is given as the training answer nearest to that set.
    """

    feature: Tensor
    threshold: Tensor
    children_of: Tensor
    answer_of: Tensor

    def __init__(self, widths: HeadWidths, answers: Sequence[str]) -> None:
        super().__init__()
        self.labels = list(answers)
        words = sorted({word for answer in answers for word in answer.split()})
        self.word_ids = {word: index for index, word in enumerate(words)}
        self.output = nn.Linear(widths.fused, len(words))
        nn.init.constant_(self.output.bias, -math.log(max(len(words), 2)))  # Most words are absent from most answers.
        for name in _TREE_BUFFERS:
            self.register_buffer(name, torch.zeros(0))
        self.register_load_state_dict_pre_hook(fit_buffers_to_checkpoint)

    def forward(self, inputs: HeadInputs) -> Tensors:
        return {"fused": inputs.fused, "logits": self.output(inputs.fused)}

    def targets(self, answers: Sequence[str]) -> Tensors:
        bags = torch.zeros(len(answers), len(self.word_ids), dtype=torch.uint8)
        for bag, answer in zip(bags.numpy(), answers, strict=True):
            bag[[self.word_ids[word] for word in answer.split() if word in self.word_ids]] = 1
        return {"bag": bags}

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensor:
        return functional.binary_cross_entropy_with_logits(outputs["logits"], targets["bag"].float())

    def fit_tree(self, fused: Tensor, answers: Sequence[str], max_features: int | None, seed: int) -> Any:
        from sklearn.tree import DecisionTreeRegressor  # Training only: serving on a GPU has no scikit-learn.

        # On labels of 0 and 1, squared error ranks splits exactly as Gini impurity does, with half the counts.
        estimator = DecisionTreeRegressor(max_features=max_features, random_state=seed)
        tree = estimator.fit(fused.numpy(), self.targets(answers)["bag"].numpy()).tree_
        nodes = np.arange(tree.node_count)
        children = np.where(tree.children_left < 0, nodes, np.stack([tree.children_left, tree.children_right]))
        bags = self.targets(self.labels)["bag"].float()
        agreement = (2 * torch.tensor(tree.value[:, :, 0], dtype=torch.float32) - 1) @ bags.T
        self.feature = torch.tensor(tree.feature.clip(min=0))
        self.threshold = torch.tensor(tree.threshold, dtype=torch.float32)
        self.children_of, self.answer_of = torch.tensor(children), agreement.argmax(1)
        return estimator

    def scores(self, outputs: Tensors) -> Tensors:
        if not len(self.feature):
            # Before there is a tree: the training answer that is likeliest under the word sigmoids.
            bags = self.targets(self.labels)["bag"].to(outputs["logits"])
            return {"probabilities": (outputs["logits"] @ bags.T).float().softmax(1)}
        goes_left = outputs["fused"].index_select(1, self.feature) <= self.threshold
        reached = torch.where(goes_left, self.children_of[0], self.children_of[1])
        # Each round doubles the steps taken from every node, so a deep tree needs no deep graph.
        for _ in range(len(self.feature).bit_length()):
            reached = reached.gather(1, reached)
        return {"probabilities": functional.one_hot(self.answer_of[reached[:, 0]], len(self.labels)).float()}

"""Batches for the fact head: the pairs, each image's facts, and many generated wordings with what they ask."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from medvqa_monai.datasets.example import Example
from medvqa_monai.facts.derive import derive_facts
from medvqa_monai.facts.published import read_wordings
from medvqa_monai.facts.schema import CONCEPTS, DIAGNOSIS, KINDS, OPEN_KINDS
from medvqa_monai.facts.wording import generate_wordings
from medvqa_monai.networks.fact_head import FactHead
from medvqa_monai.networks.heads import IGNORED, Tensors
from medvqa_monai.networks.memory import ExemplarMemory
from medvqa_monai.text import Vocabulary, plain_wording
from medvqa_monai.training.batches import Images, Pairs

_GENERATED_PER_BATCH = 192


class FactPairs(Pairs):
    def __init__(
        self, examples: Sequence[Example], images: Images, vocabulary: Vocabulary, head: FactHead, seed: int
    ) -> None:
        super().__init__(examples, images, vocabulary, head)
        by_wording = read_wordings(examples)
        facts = derive_facts(examples, by_wording)
        self.likelihood = torch.from_numpy(np.stack([facts[path].likelihood() for path in self.paths]))

        kinds = [by_wording[plain_wording(example.question)].kind for example in examples]
        remembered = torch.tensor([kind in (*OPEN_KINDS, DIAGNOSIS) for kind in kinds])
        self.remembered_images, image_rows = self.image_of[remembered].unique(return_inverse=True)
        self.remembered_wordings, wording_rows = self.wording_of[remembered].unique(return_inverse=True)
        self.remembered_pairs = torch.stack([image_rows, wording_rows, self.targets["answer"][remembered]])
        self.targets["answer"][torch.tensor([kind not in OPEN_KINDS for kind in kinds])] = IGNORED

        generated = generate_wordings(examples, vocabulary.words, seed)
        # Where a published wording is generated too, it keeps the reading that its answers gave it.
        self.generated = [(text, reading) for text, reading in generated if plain_wording(text) not in by_wording]
        readings = [by_wording[wording] for wording in self.wordings] + [reading for _, reading in self.generated]
        self.tokens = vocabulary.encode(self.wordings + [text for text, _ in self.generated])
        self.kinds = torch.tensor([KINDS.index(reading.kind) for reading in readings])
        self.concepts = torch.tensor([[name in reading.concepts for name in CONCEPTS] for reading in readings])

    @torch.no_grad()
    def remember_questions(self, encoder: nn.Module, memory: ExemplarMemory) -> None:
        """As `encoder` now reads them."""
        rows, device = self.remembered_wordings, memory.pairs.device
        summaries = encoder.eval()(torch.from_numpy(self.tokens)[rows].to(device)).summary
        for_diagnosis = self.kinds[rows, None] == KINDS.index(DIAGNOSIS)
        memory.remember_questions(summaries, for_diagnosis.to(summaries), self.remembered_pairs.to(device))

    def lessons(self, images: Tensor, wordings: Tensor) -> tuple[Tensor, Tensors]:
        generated = len(self.wordings) + torch.randint(len(self.generated), (_GENERATED_PER_BATCH,))
        rows = torch.cat([wordings, generated])
        targets = {"likelihood": self.likelihood[images], "kind": self.kinds[rows]}
        return torch.from_numpy(self.tokens)[rows], targets | {"concepts": self.concepts[rows].float()}

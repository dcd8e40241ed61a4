"""The default model's head: facts from the image alone, and from the question alone which of them it asks for."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from medvqa_monai.facts import schema
from medvqa_monai.networks.fact_classifier import FactClassifier
from medvqa_monai.networks.heads import Classifier, HeadInputs, HeadWidths, Tensors
from medvqa_monai.networks.memory import ExemplarMemory
from medvqa_monai.networks.quotes import Quotes
from medvqa_monai.networks.registry import register
from medvqa_monai.text import PADDING

_SPOTTING, _UNNAMED = 4.0, -10.0
_UNVOTED = 0.02  # The weight of an answer that no training pair votes for.
_NEGLIGIBLE = 1e-3


@register("head", "facts")
class FactHead(Classifier):
    """Answers are a mixture over the kinds of question.

    Topic, yes/no and either/or questions are worked out from the facts, so they cannot contradict each other. Open
    questions go to the classifier over the fused vector, weighted by the votes of the most similar training pairs. A
    diagnosis comes from those votes alone.
    """

    fact_of_class: Tensor
    concept_classes: Tensor
    concept_excludes: Tensor
    topic_answers: Tensor
    fact_labels: Tensor
    families: Tensor

    def __init__(self, widths: HeadWidths, answers: Sequence[str]) -> None:
        super().__init__(widths, list(dict.fromkeys([*schema.FACT_ANSWERS, *answers])))
        self.facts = FactClassifier(widths)
        self.reader = nn.Sequential(
            nn.Linear(widths.question, 256), nn.GELU(), nn.Linear(256, len(schema.KINDS) + len(schema.CONCEPTS))
        )
        # A question names one or two of many concepts.
        nn.init.constant_(self.reader.get_parameter("2.bias")[len(schema.KINDS) :], -3.5)
        self.spotter = nn.Linear(widths.question, len(schema.CONCEPTS))
        self.quotes = Quotes(widths.question)
        self.memory = ExemplarMemory(widths.image, widths.question, len(self.labels))
        for name, table in _tables().items():
            self.register_buffer(name, table, persistent=False)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        return self.facts.parameter_groups(learning_rate)

    def forward(self, inputs: HeadInputs) -> Tensors:
        reading = self.reader(inputs.questions).float()
        # One word may name a concept, however many others the question lists.
        spotted = (
            (_SPOTTING * self.spotter(inputs.words).float())
            .masked_fill(inputs.tokens[..., None] == PADDING, -1e4)
            .amax(1)
        )
        quoted = self.quotes(inputs.tokens, inputs.words)[inputs.question_index]
        facts, mixed = self.facts(inputs.images, inputs.regions)
        return {
            "logits": super().forward(inputs)["logits"] + quoted,
            "facts": facts,
            "mixed": mixed,
            "kind_logits": reading[:, : len(schema.KINDS)],
            "concept_logits": reading[:, len(schema.KINDS) :] + spotted,
            "images": inputs.images,
            "questions": inputs.questions,
            "image_index": inputs.image_index,
            "question_index": inputs.question_index,
        }

    def loss(self, outputs: Tensors, targets: Tensors) -> Tensor:
        """Besides `answer`, needs each image's `likelihood`, and each question's `kind` and `concepts`."""
        with torch.autocast(outputs["facts"].device.type, enabled=False):
            own, neighbours = (
                self._surprise(outputs["facts"], targets["likelihood"].roll(shift, 0)) for shift in (0, 1)
            )
            facts = own.lerp(neighbours, outputs["mixed"]).mean()
        kind = functional.cross_entropy(outputs["kind_logits"], targets["kind"])
        concepts = functional.binary_cross_entropy_with_logits(
            outputs["concept_logits"], targets["concepts"], reduction="none"
        )
        # Other kinds may mention concepts too, and hiding those would blunt the reading of the rest.
        on_concepts = targets["concepts"].amax(1)
        return super().loss(outputs, targets) + facts + kind + (on_concepts * concepts.sum(1)).mean()

    def _surprise(self, odds: Tensor, likelihood: Tensor) -> Tensor:
        chances = ((odds * likelihood) @ self.fact_of_class) / (odds @ self.fact_of_class)
        return -(chances + 1e-7).log().sum(1, keepdim=True)

    def scores(self, outputs: Tensors) -> Tensors:
        """For each question, also gives its probability of each of KINDS, and its logit for each of CONCEPTS."""
        images, questions = outputs["image_index"], outputs["question_index"]
        kinds = outputs["kind_logits"].softmax(1)
        facts, named = outputs["facts"][images], (outputs["concept_logits"] > 0).float()[questions]
        understood = functional.logsigmoid(outputs["concept_logits"].abs()).sum(1, keepdim=True).exp()[questions]
        families = kinds @ self.families
        yes_no, either_or, open_ended, diagnosis = families[questions].split(1, 1)

        allowed = (named @ self.concept_excludes < 0.5).float()
        yes = ((facts * allowed) @ self.fact_of_class + 1e-9).log().sum(1, keepdim=True).exp().clamp(max=1)
        concepts = facts @ self.concept_classes * named
        # The options may overlap, as "ct or cta" do.
        concepts = concepts / concepts.sum(1, keepdim=True).clamp(min=1)
        closed = understood * torch.cat([yes_no * yes, yes_no * (1 - yes), either_or * concepts], 1)
        topics = (kinds[questions, : len(schema.TOPICS), None] * facts[:, None]).flatten(1) @ self.topic_answers
        from_facts = functional.pad(closed @ self.fact_labels + topics, (0, len(self.labels) - topics.shape[1]))

        for_diagnosis = (families[:, 3:] > 0.5).float()
        # A question on facts has no use for the vote, which searches every remembered pair.
        rows = ((open_ended + diagnosis)[:, 0] > _NEGLIGIBLE).nonzero()[:, 0]
        cast = self.memory(outputs["images"], outputs["questions"], for_diagnosis, images[rows], questions[rows])
        votes = torch.zeros_like(from_facts).index_put((rows,), cast)
        weighted = super().scores(outputs)["probabilities"] * (votes + _UNVOTED)
        probabilities = from_facts + open_ended * weighted / weighted.sum(1, keepdim=True) + diagnosis * votes
        on_concepts = families[:, :2].sum(1, keepdim=True) > 0.5
        logits = outputs["concept_logits"].masked_fill(~on_concepts, _UNNAMED)
        return {"probabilities": probabilities, "kinds": kinds, "concepts": logits}


def _tables() -> Tensors:
    classes, concepts = schema.CLASSES, schema.CONCEPTS.values()
    families = (schema.YES_NO.values(), schema.EITHER_OR.values(), schema.OPEN_KINDS, [schema.DIAGNOSIS])
    tables = {
        "fact_of_class": [[fact == each for each in schema.FACTS] for fact, _ in classes],
        "concept_classes": [[concept.covers(fact, name) for concept in concepts] for fact, name in classes],
        "concept_excludes": [[c.fact == fact and name not in c.classes for fact, name in classes] for c in concepts],
        "topic_answers": [
            [answer in topic and topic[answer].covers(fact, name) for answer in schema.FACT_ANSWERS]
            for topic in schema.TOPICS.values()
            for fact, name in classes
        ],
        "fact_labels": [[name == each for each in schema.FACT_ANSWERS] for name in ("yes", "no", *schema.CONCEPTS)],
        "families": [[kind in family for family in families] for kind in schema.KINDS],
    }
    return {name: torch.tensor(table, dtype=torch.float32) for name, table in tables.items()}

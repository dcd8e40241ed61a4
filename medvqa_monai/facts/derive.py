"""Each image's facts, gathered from all its pairs, and balanced questions made from those facts."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from medvqa_monai.datasets.example import Example
from medvqa_monai.facts.examples import EXAMPLES
from medvqa_monai.facts.model_labels import model_labels
from medvqa_monai.facts.published import REGION_ALIASES, named_concepts, read_wordings
from medvqa_monai.facts.schema import (
    ATTRIBUTES,
    CONCEPTS,
    EITHER_OR,
    FACTS,
    ORGANS,
    REGIONS,
    TOPICS,
    YES_NO,
    Concept,
    Reading,
)
from medvqa_monai.facts.wording import concepts_of
from medvqa_monai.text import plain_wording

_LABEL_ERROR, _OVERRULED = 0.02, 0.15
_POSSIBLE = 0.2

# SLAKE's modality and location, and VQA-RAD's image_organ, as the concepts that they imply.
_CONCEPTS_OF_LABEL = {
    "CT": ["ct"],
    "MRI": ["mr"],
    "X-Ray": ["x-ray", "frontal"],
    "Abdomen": ["abdomen"],
    "Pelvic Cavity": ["pelvis"],
    "Neck": ["neck"],
    **dict.fromkeys(["Lung", "Chest_lung", "Chest_heart", "Chest_mediastinal", "CHEST"], ("chest",)),
    **dict.fromkeys(["Brain", "Brain_Tissue", "HEAD"], ("head", "brain")),
    "Brain_Face": ["head"],
}


class ImageFacts:
    """How likely the image's labels are under each class of each fact. Labels are partial and sometimes wrong."""

    def __init__(self) -> None:
        self._likelihood = {fact: np.ones(len(classes)) for fact, classes in FACTS.items()}

    def observe(self, concept: Concept, holds: bool = True, error: float = _LABEL_ERROR) -> None:
        likelihood = self._likelihood[concept.fact]
        likelihood *= [1 if (name in concept.classes) == holds else error for name in FACTS[concept.fact]]
        likelihood /= likelihood.max()

    def observe_concept(self, name: str, holds: bool = True) -> None:
        self.observe(CONCEPTS[name], holds)

    def fill_in(self, name: str, holds: bool) -> None:
        """A model's label. Where it contradicts the labels so far, it only weakens them."""
        self.observe(CONCEPTS[name], holds, _OVERRULED if self.holds(name) is (not holds) else _LABEL_ERROR)

    def possible(self, fact: str) -> set[str]:
        return {name for name, weight in zip(FACTS[fact], self._likelihood[fact], strict=True) if weight >= _POSSIBLE}

    def holds(self, name: str) -> bool | None:
        """None where the labels do not settle it."""
        verdicts = {each in CONCEPTS[name].classes for each in self.possible(CONCEPTS[name].fact)}
        return verdicts.pop() if len(verdicts) == 1 else None

    def likelihood(self) -> np.ndarray:
        """In the order of CLASSES."""
        return np.concatenate(list(self._likelihood.values()), dtype=np.float32)


def derive_facts(examples: Sequence[Example], readings: Mapping[str, Reading]) -> dict[Path, ImageFacts]:
    by_image: dict[Path, list[Example]] = defaultdict(list)
    for example in examples:
        by_image[example.image].append(example)
    return {image: _facts_of(pairs, readings) for image, pairs in by_image.items()}


def _facts_of(pairs: Sequence[Example], readings: Mapping[str, Reading]) -> ImageFacts:
    facts = ImageFacts()
    for label in set(pairs[0].labels):
        for name in _CONCEPTS_OF_LABEL.get(label, ()):
            facts.observe(CONCEPTS[name], error=_LABEL_ERROR**3)
    for pair in pairs:
        wording = plain_wording(pair.question)
        _observe_pair(facts, pair, wording, readings[wording])
    for name, holds in model_labels(pairs[0]):
        facts.fill_in(name, holds)
    if any(map(facts.holds, REGIONS)):
        # A table names the regions that an image shows, and leaves out the others.
        for name in (name for name in REGIONS if facts.holds(name) is None):
            facts.observe_concept(name, holds=False)
    return facts


def _observe_pair(facts: ImageFacts, pair: Example, wording: str, reading: Reading) -> None:
    names = list(reading.concepts)
    if pair.source == "vqa-med-2019":
        # "What plane is this MRI in?" and "Is this a noncontrast CT?" take the modality for granted.
        named = named_concepts(wording)[0]
        if reading.kind != YES_NO["modality"]:
            for name in named:
                if CONCEPTS[name].attribute == "modality":
                    facts.observe_concept(name)
            names = [name for name in names if CONCEPTS[name].attribute != "modality"]
        if any(CONCEPTS[name].attribute == "weighting" for name in named):
            facts.observe_concept("mr")
    if reading.kind in TOPICS:
        # VQA-Med answers in detail even to a plain wording.
        in_detail = TOPICS["technique"] | TOPICS["view"] if pair.source == "vqa-med-2019" else {}
        answer = REGION_ALIASES.get(pair.answer, pair.answer)
        if concept := in_detail.get(answer) or TOPICS[reading.kind].get(answer):
            facts.observe(concept)
    elif reading.kind in EITHER_OR.values() and pair.answer in names:
        facts.observe_concept(pair.answer)
    elif reading.kind in YES_NO.values() and (pair.answer == "yes" or (pair.answer == "no" and len(names) == 1)):
        for name in names:
            facts.observe_concept(name, pair.answer == "yes")
    elif pair.source == "slake" and pair.category in ("organ", "size"):
        for name in named_concepts(plain_wording(pair.answer))[0]:
            if name in ORGANS:
                facts.observe_concept(name)


def derived_questions(examples: Sequence[Example], seed: int = 0) -> list[Example]:
    """Plain questions on every fact that an image's labels settle, for calibration and scoring."""
    chance = random.Random(seed)
    template = {example.image: example for example in examples}
    return [
        replace(template[image], question=question, answers=answers, category=kind, source="derived")
        for image, facts in derive_facts(examples, read_wordings(examples)).items()
        for kind, question, answers in _questions_on(facts, chance)
    ]


def _questions_on(facts: ImageFacts, chance: random.Random) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    for topic in ("modality", "plane", "region", "weighting"):
        answers = tuple(name for name in TOPICS[topic] if facts.holds(name))
        if answers:
            yield topic, EXAMPLES[topic], answers
    is_cross_section = facts.holds("ct") or facts.holds("mr")
    for attribute in ATTRIBUTES:
        if attribute in ("contrast", "weighting") and not is_cross_section:
            continue
        true, false = ([name for name in concepts_of(attribute) if facts.holds(name) is v] for v in (True, False))
        if attribute == "contrast":
            if (enhanced := facts.holds("contrast")) is not None:
                yield YES_NO[attribute], EXAMPLES[YES_NO[attribute]], ("yes" if enhanced else "no",)
                yield EITHER_OR[attribute], "Contrast or noncontrast?", ("contrast" if enhanced else "noncontrast",)
        elif true and false:
            right, wrong = chance.choice(true), chance.choice(false)
            frame = "Does this image show the {}?" if attribute in ("organ", "region") else "Is this a {} image?"
            yield YES_NO[attribute], frame.format(right), ("yes",)
            yield YES_NO[attribute], frame.format(wrong), ("no",)
            if attribute in EITHER_OR:
                yield EITHER_OR[attribute], "Is this {} or {}?".format(*chance.sample([right, wrong], 2)), (right,)

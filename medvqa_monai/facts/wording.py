"""Questions in many wordings, made from wording.yaml, each with what it asks."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from medvqa_monai.datasets.example import Example
from medvqa_monai.facts.schema import CONCEPTS, EITHER_OR, ORGANS, REGIONS, UNSUPPORTED, YES_NO, Reading
from medvqa_monai.text import UNKNOWN, tokenize

_SLOT, _CHOICE = re.compile(r"<(\w+)>"), re.compile(r"\{([^{}]*)\}")
_PER_PAIR, _PLAIN_SHARE = 8, 0.3
_ON_FACTS = ("concepts", "lists", "topics", "yes_no", "sentences", "with_contrast", "of_place", "either_or")
Wording = tuple[str, Reading]


@cache
def grammar() -> dict[str, Any]:
    return yaml.safe_load((files(__package__) / "wording.yaml").read_text(encoding="utf-8"))


def grammar_words(*sections: str) -> set[str]:
    def words(node: Any) -> set[str]:
        if isinstance(node, str):
            return set(tokenize(_SLOT.sub(" ", node)))
        return set().union(*map(words, node.values() if isinstance(node, dict) else node))

    return words([grammar()[section] for section in sections or grammar()])


def concepts_of(attribute: str) -> list[str]:
    return [name for name, concept in CONCEPTS.items() if concept.attribute == attribute]


def generate_wordings(examples: Sequence[Example], vocabulary: Sequence[str], seed: int) -> list[Wording]:
    """The questions that a model is taught to read, beside those of these examples."""
    maker = Wordings(_strange_words(examples, vocabulary), seed)
    return [maker.sample() for _ in range(_PER_PAIR * len(examples))]


def _strange_words(examples: Sequence[Example], vocabulary: Sequence[str]) -> list[str]:
    """Words that no fact question uses: general ones, medical ones from the examples, and unknown ones."""
    usual = grammar_words(*_ON_FACTS) | {*grammar()["abbreviations"], "vs", "versus"}
    general = [word for word in vocabulary if word not in usual]
    answers, questions = {example.answer for example in examples}, {example.question for example in examples}
    medical = [text for text in sorted(answers) if len(words := tokenize(text)) <= 3 and not set(words) <= usual]
    medical += sorted({word for text in answers | questions for word in tokenize(text) if len(word) > 3} - usual)
    unknown = [f"x{UNKNOWN}x"] * (len(general) // 8 + 1)
    return general + random.Random(0).choices(medical or unknown, k=len(general)) + unknown


class Wordings:
    """A seeded source of questions. `strange` holds words and phrases that name nothing the facts cover."""

    def __init__(self, strange: Sequence[str], seed: int) -> None:
        self.strange, self.random, self.grammar = strange, random.Random(seed), grammar()

    def sample(self) -> Wording:
        makers: dict[Callable[[], Wording], int] = {
            self._topic: 22,
            self._yes_no: 30,
            self._several: 9,
            self._of_place: 2,
            self._contrast: 9,
            self._either_or: 13,
            lambda: (self._expand(self.grammar["findings"]), Reading("findings")): 18,
            lambda: (self._expand(self.grammar["unsupported"]), Reading(UNSUPPORTED)): 7,
        }
        text, reading = self.random.choices(list(makers), list(makers.values()))[0]()
        if reading.kind in YES_NO.values() or reading.kind == "findings":
            text = f"{text} {self._expand(['<ask_end>'])}".rstrip()
        if self.random.random() < 0.1:
            text = f"{self._expand(['<polite>'])} {text}"
        return text, reading

    def _topic(self) -> Wording:
        topics = self.grammar["topics"]
        (topic,) = self.random.choices(list(topics), [len(templates) for templates in topics.values()])
        return self._expand(topics[topic]), Reading(topic)

    def _yes_no(self) -> Wording:
        name = self.random.choice(list(CONCEPTS))
        templates = self.grammar["yes_no"][CONCEPTS[name].attribute]
        if name in ORGANS + REGIONS:
            templates = templates + self.grammar["yes_no"]["place"]
        if self.random.random() < _PLAIN_SHARE:
            templates = self.grammar["yes_no"]["plain"]
        return self._expand(templates, x=self._phrase(name)), Reading.of([name], YES_NO)

    def _several(self) -> Wording:
        if self.random.random() < 0.12:
            phrase, names = self.random.choice(list(self.grammar["abbreviations"].items()))
        else:
            modality = self.random.choice(["ct", "mr", "ct", "mr", "x-ray", "ultrasound"])
            attributes = ["plane", "region", *{"ct": ["contrast"], "mr": ["contrast", "weighting"]}.get(modality, [])]
            chosen = self.random.sample(attributes, self.random.choice([1, 1, 1, 2]))
            names = [self.random.choice(concepts_of(attribute)) for attribute in chosen]
            if "region" in chosen and self.random.random() < 0.2:
                names[chosen.index("region")] = self.random.choice(ORGANS)
            words = [self._phrase(name) for name in (*names, modality)]
            if chosen[0] == "region" and self.random.random() < 0.5:
                words = [*words[1:], self.random.choice(["of the", "of the", ""]), words[0]]
            phrase, names = " ".join(words), [*names, modality]
        return self._expand(self.grammar["yes_no"]["several"], all=phrase), Reading.of(names, YES_NO)

    def _of_place(self) -> Wording:
        names = [self.random.choice(concepts_of("modality")), self.random.choice(REGIONS + ORGANS)]
        modality, place = map(self._phrase, names)
        return self._expand(self.grammar["of_place"], x=modality, y=place), Reading.of(names, YES_NO)

    def _contrast(self) -> Wording:
        if self.random.random() < 0.3:
            name, modality = self.random.choice(["contrast", "noncontrast"]), self.random.choice(["ct", "mr"])
            text = self._expand(self.grammar["with_contrast"][name], x=self._phrase(modality))
            return text, Reading.of([name, modality], YES_NO)
        (name,) = self.random.choices(["contrast", "noncontrast", "gi contrast"], [5, 3, 1])
        return self._expand(self.grammar["sentences"][name]), Reading.of([name], YES_NO)

    def _either_or(self) -> Wording:
        attribute = self.random.choice([*["modality", "plane", "region", "weighting"] * 3, "contrast", "contrast"])
        attribute = "projection" if self.random.random() < 0.03 else attribute
        options = [name for name in concepts_of(attribute) if name != "gi contrast"]
        names = self.random.sample(options, min(len(options), self.random.choice([2, 2, 2, 3, 4])))
        if attribute == "contrast" and self.random.random() < 0.5:
            return self._expand(self.grammar["either_or"]["contrast"]), Reading.of(names, EITHER_OR)
        articles = self.random.choice(["", "", "{a|the|}", "{a|the}"])
        *first, last = (f"{articles} {self._phrase(name)}" for name in names)
        joint, again = self.random.choice(["or"] * 8 + ["vs", "versus"]), self.grammar["either_or"]["again"]
        choices = f"{' '.join(first)} {joint} {self._expand(again)} {last}"
        listed = f"{' '.join(first)} {{and|}} {last}"
        noun = f"<{attribute}>" if attribute in self.grammar["lists"] else "<image>"
        text = self._expand(self.grammar["either_or"]["any"], choices=choices, listed=listed, attribute=noun)
        return text, Reading.of(names, EITHER_OR)

    def _phrase(self, concept: str) -> str:
        return self.random.choice(self.grammar["concepts"][concept])

    def _expand(self, templates: Sequence[str], **slots: str) -> str:
        pools: Mapping[str, Sequence[str]] = {"concept": list(CONCEPTS), "organ": ORGANS, "place": ORGANS + REGIONS}

        def fill(match: re.Match[str]) -> str:
            if match[1] in pools:
                return self._phrase(self.random.choice(pools[match[1]]))
            if match[1] == "word":
                return self.random.choice(self.strange)
            return slots.get(match[1]) or self.random.choice(self.grammar["lists"][match[1]])

        text, changes = self.random.choice(templates), 1
        while changes:
            text, changes = _CHOICE.subn(lambda match: self.random.choice(match[1].split("|")), text)
            if not changes:
                text, changes = _SLOT.subn(fill, text)
        return " ".join(text.split())

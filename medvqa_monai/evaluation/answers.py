"""Scoring answers against a data set's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm import tqdm

from medvqa_monai.cores import map_on_cores
from medvqa_monai.datasets.catalog import READERS
from medvqa_monai.datasets.example import Example
from medvqa_monai.facts.derive import derived_questions
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.inference.model import Model
from medvqa_monai.metrics import overlap
from medvqa_monai.metrics.accuracy import accuracy, accuracy_by, calibration_error
from medvqa_monai.metrics.plots import plot_coverage
from medvqa_monai.pictures import load_frames
from medvqa_monai.questions import BUILT_IN, Question
from medvqa_monai.results import Answer
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.intents import AttributeValue


def encode_images(model: Model, images: Sequence[Path]) -> Iterator[tuple[Path, EncodedSeries]]:
    """Encode each distinct image once. The pixels are dropped, so that thousands fit in memory."""

    def encode(image: Path) -> tuple[Path, EncodedSeries]:
        encoded = model.encode(load_frames(image))
        return image, replace(encoded, frames=[frame.drop_pixels() for frame in encoded.frames])

    distinct = list(dict.fromkeys(images))
    yield from tqdm(map_on_cores(encode, distinct), "Encoding", len(distinct), leave=False, unit="image", disable=None)


def ask_encoded(model: Model, encoded: Mapping[Path, EncodedSeries], examples: Sequence[Example]) -> list[Answer]:
    return [model.answer(encoded[example.image], [get_question(example)])[0] for example in examples]


def get_question(example: Example) -> Question:
    return BUILT_IN.get(example.question) or Question("", example.question)


def score_model(
    model: Model, encoded: Mapping[Path, EncodedSeries], examples: Sequence[Example]
) -> tuple[list[Answer], dict[str, Any]]:
    """Return the answers in the vocabulary of each example's data set, and their scores.

    `served_accuracy` is the accuracy of the answers as users get them, where that differs.
    """
    served = ask_encoded(model, encoded, examples)
    answers = [
        _translate_answer(model, encoded[example.image], example, answer) if example.source in READERS else answer
        for example, answer in zip(examples, served, strict=True)
    ]
    scores = score_answers(examples, answers)
    if answers != served:
        scores["served_accuracy"] = round(fmean(map(is_right, examples, [answer.text for answer in served])), 4)
    return answers, scores


def _translate_answer(model: Model, encoded: EncodedSeries, example: Example, answer: Answer) -> Answer:
    """Return the fusion network's unstated answer to a "what" question, unless it contradicts the attribute.

    The published sets answer such questions in words of their own: "pa" for frontal, "skull and contents" for head.
    """
    question = get_question(example)
    intent = question.intent
    if intent is None or not isinstance(intent.query, AttributeValue) or not model.uses_attributes(question):
        return answer
    ((verdict, _),) = model.ask_fusion_network(encoded, [question])
    spec = ATTRIBUTES[intent.query.attribute_id]
    labels = [name for name in str(answer.text).split(", ") if name in spec.label_names]
    compatible = {*labels, *(other for name in labels for other in spec.get_label(name).overlaps)}
    is_contradiction = verdict.text in spec.label_names and verdict.text not in compatible
    if verdict.text in (None, answer.text) or is_contradiction:
        return answer
    return replace(answer, text=verdict.text, confidence=verdict.confidence, status="unsure")


def built_in_questions(examples: Sequence[Example]) -> list[Example]:
    """The built-in questions, on each image whose labels in these pairs settle them."""
    ids = {question.text: name for name, question in BUILT_IN.items()}
    derived = (each for each in derived_questions(examples) if each.question in ids)
    return [replace(each, question=ids[each.question], category=ids[each.question]) for each in derived]


def is_right(example: Example, text: str | None) -> bool:
    """For the body region, a series may be said to show several: each must be accepted."""
    if example.question == "body_region" and text:
        return text in example.answers or set(text.split(", ")) <= set(example.answers)
    return text in example.answers


def score_texts(examples: Sequence[Example], texts: Sequence[str | None]) -> dict[str, Any]:
    """Exact-match accuracy, overall and by category; and BLEU, WBSS and CBSS where NLTK's corpora are installed."""
    right = list(map(is_right, examples, texts))
    several_sets = len({example.source for example in examples}) > 1
    categories = [f"{each.source}: {each.category}" if several_sets else each.category for each in examples]
    scores = accuracy(right) | {"categories": accuracy_by(right, categories)}
    if several_sets:
        scores["sets"] = accuracy_by(right, [example.source for example in examples])
    if overlap.has_corpora():
        for measure in (overlap.bleu, overlap.wbss, overlap.cbss):
            best = (
                max(measure(text, answer) for answer in example.answers) if text else 0.0
                for example, text in zip(examples, texts, strict=True)
            )
            scores[measure.__name__] = round(fmean(best), 4)
    return scores


def score_answers(examples: Sequence[Example], answers: Sequence[Answer]) -> dict[str, Any]:
    """Every question counts for accuracy, with the model's best answer. Precision counts the stated ones."""
    right = [is_right(example, answer.text) for example, answer in zip(examples, answers, strict=True)]
    stated = [each for each, answer in zip(right, answers, strict=True) if answer.status == "answered"]
    return score_texts(examples, [answer.text for answer in answers]) | {
        "calibration_error": round(calibration_error([answer.confidence for answer in answers], right), 4),
        "coverage": round(len(stated) / len(right), 4),
        "precision": round(fmean(stated), 4) if stated else None,
    }


def plot_answers(examples: Sequence[Example], answers: Sequence[Answer], path: Path) -> None:
    groups: dict[str, tuple[list[float], list[bool]]] = {}
    for example, answer in zip(examples, answers, strict=True):
        for name in ("all", example.category):
            confidences, right = groups.setdefault(name, ([], []))
            confidences.append(answer.confidence)
            right.append(is_right(example, answer.text))
    plot_coverage(groups, path)

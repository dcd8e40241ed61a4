"""The fusion network's answer to a question that is not about the model's attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from medvqa_monai.facts.schema import UNSUPPORTED
from medvqa_monai.inference.abstention import NOT_TRAINED, OUT_OF_DISTRIBUTION, QUESTION_NOT_VALIDATED, check_threshold
from medvqa_monai.inference.answerer import Scored
from medvqa_monai.inference.decoding import best_answer
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.model_folder import Calibration, Manifest
from medvqa_monai.questions import Question
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.estimates import Abstention, ReasonCode, Verdict
from medvqa_monai.text import plain_wording

_ATTRIBUTE_QUESTION_TYPES = {spec.question_type for spec in ATTRIBUTES.values()}
_NOT_PARSED = "the question mentions an attribute, but has a word or a structure that the parser does not know"


def find_calibration(manifest: Manifest, question_text: str) -> Calibration | None:
    """Return the calibration that was measured on this very question, if there is one."""
    normalized_question = plain_wording(question_text)
    fine_tuned = manifest.site.get(normalized_question)
    return fine_tuned.calibration if fine_tuned else manifest.validated_questions.get(normalized_question)


def check_fusion_question(manifest: Manifest, question: Question, scored: Scored) -> Abstention | None:
    """Return why no image can get a stated answer to `question`, at any confidence."""
    if scored.kind == UNSUPPORTED or (question.answers and not set(question.answers) & set(scored.labels)):
        return NOT_TRAINED
    if scored.doubt:
        return Abstention(ReasonCode.NOT_UNDERSTOOD, scored.doubt)
    if find_calibration(manifest, question.text):
        return None
    # The network drops the words that it cannot use, so its answer would be to another question.
    if manifest.kinds and scored.kind.partition(",")[0] in _ATTRIBUTE_QUESTION_TYPES:
        return Abstention(ReasonCode.NOT_UNDERSTOOD, _NOT_PARSED)
    return QUESTION_NOT_VALIDATED


def decide_fusion_answer(manifest: Manifest, question: Question, scored: Scored, encoded: EncodedSeries) -> Verdict:
    abstention = check_fusion_question(manifest, question, scored)
    if abstention is NOT_TRAINED:
        return Verdict(None, abstention=abstention)
    verdict = aggregate_fusion_scores(scored, encoded, question.answers)
    calibration = find_calibration(manifest, question.text) or scored.calibration
    confidence = calibration.confidence(verdict.confidence) * encoded.confidence_scale
    if abstention is None and not encoded.is_in_distribution:
        abstention = OUT_OF_DISTRIBUTION
    abstention = abstention or check_threshold(confidence, calibration.threshold, question.min_confidence)
    return replace(verdict, confidence=confidence, abstention=abstention)


def aggregate_fusion_scores(scored: Scored, encoded: EncodedSeries, allowed: Sequence[str] = ()) -> Verdict:
    """Return the frames' weighted vote, with its uncalibrated probability. `allowed` limits the answers."""
    if scored.words is None:
        labels = allowed or scored.labels
        probabilities = scored.select_labels(allowed) if allowed else scored.probabilities
        text, probability = best_answer(labels, np.average(probabilities, axis=0, weights=encoded.weights))
        return Verdict(text, probability, frames=encoded.select_refs(probabilities.argmax(1) == labels.index(text)))
    answers = [best_answer(scored.labels, *frame) for frame in zip(scored.probabilities, scored.words, strict=True)]
    votes: Counter[str] = Counter()
    for (text, probability), weight in zip(answers, encoded.weights / encoded.weights.sum(), strict=True):
        votes[text] += probability * weight
    winner, vote = votes.most_common(1)[0]
    return Verdict(winner, float(vote), frames=encoded.select_refs(np.array([text == winner for text, _ in answers])))

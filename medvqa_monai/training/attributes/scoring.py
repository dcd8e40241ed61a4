"""Whether an estimate is correct for a sample."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from medvqa_monai.inference.abstention import check_estimate, check_threshold
from medvqa_monai.metrics.accuracy import accuracy, calibration_error
from medvqa_monai.schema.attributes import SHOWN, AttributeSpec
from medvqa_monai.schema.estimates import AttributeEstimate
from medvqa_monai.training.attributes.samples import SeriesSample


class Outcome(NamedTuple):
    is_correct: bool
    is_stated: bool
    confidence: float


def is_estimate_correct(spec: AttributeSpec, sample: SeriesSample, estimate: AttributeEstimate) -> bool | None:
    """Return None if the sample has no label. A list is correct if it has every main label and no wrong one."""
    target = sample.targets[spec.id]
    if target.all():
        return None
    if not spec.is_multi_label:
        return bool(target[0, 0, spec.label_names.index(estimate.labels[0])])
    allowed = {
        name for name, is_allowed in zip(spec.label_names, target[:, :, SHOWN].any(0), strict=True) if is_allowed
    }
    return set(sample.main_labels.get(spec.id, ())) <= set(estimate.labels) <= allowed


def score_estimate(spec: AttributeSpec, sample: SeriesSample, estimate: AttributeEstimate) -> Outcome | None:
    is_correct = is_estimate_correct(spec, sample, estimate)
    is_stated = bool(estimate.labels) and not check_estimate(estimate)
    return None if is_correct is None else Outcome(is_correct, is_stated, estimate.confidence)


def score_presence(spec: AttributeSpec, sample: SeriesSample, estimate: AttributeEstimate) -> list[Outcome]:
    """Score "Does it show X?" for each label of a multi-label attribute whose presence the sample determines."""
    target = sample.targets[spec.id]
    outcomes = []
    for index, name in enumerate(spec.label_names):
        is_present = bool((target[:, index, SHOWN] & (target[:, index].sum(1) == 1)).any())
        if is_present or not target[:, index, SHOWN].any():
            label = estimate.label_estimates[name]
            abstention = estimate.abstention or label.abstention
            is_stated = not (abstention or check_threshold(label.confidence, estimate.threshold, None))
            outcomes.append(Outcome(label.is_present == is_present, is_stated, label.confidence))
    return outcomes


def summarize_outcomes(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    correct = [outcome.is_correct for outcome in outcomes]
    stated = [outcome.is_correct for outcome in outcomes if outcome.is_stated]
    return accuracy(correct) | {
        "stated_count": len(stated),
        "coverage": round(len(stated) / len(correct), 4),
        "precision": round(fmean(stated), 4) if stated else None,
        "calibration_error": round(calibration_error([outcome.confidence for outcome in outcomes], correct), 4),
    }

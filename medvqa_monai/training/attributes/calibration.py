"""Calibration and thresholds of an attribute, for each stratum, from held-out predictions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medvqa_monai.config import AttributeConfig
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.model_folder import Calibration
from medvqa_monai.schema.attributes import AttributeSpec
from medvqa_monai.schema.estimates import AttributeEstimate
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.calibration import MIN_STATED_COUNT, fit_platt_scaling, iter_thresholds, measure_threshold

_MIN_PATIENTS_PER_ANSWER, _MAX_PUBLISHED_WEIGHT = 5, 200
_MIN_COLLECTIONS_PER_ANSWER = 3
_MIN_STATED_PROBABILITY = 0.7
"""Where cross-validation has almost no errors, the calibration would lift even a tie above the threshold."""


@dataclass(frozen=True)
class HeldOutCase:
    """One uncalibrated estimate for a labelled sample that the network was not trained on."""

    sample: SeriesSample
    encoded: EncodedSeries
    estimate: AttributeEstimate
    stratum: str
    is_correct: bool
    scheme: str
    is_served: bool
    """False if serving uses the Hounsfield network for this sample. The case then stands for a windowed copy."""


def calibrate_strata(
    spec: AttributeSpec, cases: Sequence[HeldOutCase], config: AttributeConfig
) -> dict[str, Calibration]:
    """Return the calibration of each stratum that the cases can validate."""
    cases_by_stratum = defaultdict(list)
    for case in cases:
        if case.estimate.labels:
            cases_by_stratum[case.stratum].append(case)
    return {
        stratum: _calibrate_stratum(stratum_cases, config)
        for stratum, stratum_cases in sorted(cases_by_stratum.items())
        if _can_validate(spec, stratum, stratum_cases, config)
    }


def _can_validate(spec: AttributeSpec, stratum: str, cases: Sequence[HeldOutCase], config: AttributeConfig) -> bool:
    modality = stratum.partition("/")[0]
    if modality in config.unvalidated.get(spec.id, ()) or (spec.modalities and modality not in spec.modalities):
        return False
    if len(spec.labels) > 2:
        return len({case.sample.name for case in cases}) >= MIN_STATED_COUNT
    # Where nearly all scanner series have one answer, a network that always gives it would pass.
    patients_by_answer: list[dict[str, str]] = [{}, {}]
    for case in cases:
        if case.sample.origin != "published":
            patients_by_answer[case.sample.targets[spec.id][0, 0].argmax()][case.sample.patient] = (
                case.sample.collection
            )
    # Where one collection has all series with an answer, a network that recognizes the collection would pass.
    return all(
        len(patients) >= _MIN_PATIENTS_PER_ANSWER and len(set(patients.values())) >= _MIN_COLLECTIONS_PER_ANSWER
        for patients in patients_by_answer
    )


def _calibrate_stratum(cases: Sequence[HeldOutCase], config: AttributeConfig) -> Calibration:
    """The threshold is the lowest at which each of three sets of cases reaches its precision."""
    probabilities = np.array([case.estimate.confidence for case in cases])
    is_correct = np.array([case.is_correct for case in cases])
    is_scanner = np.array([case.sample.origin != "published" for case in cases])
    names = np.array([case.sample.name for case in cases])
    weights = _compute_case_weights(cases)
    calibration = fit_platt_scaling(probabilities, is_correct, weights)
    confidences = np.array([calibration.confidence(probability) for probability in probabilities])
    requirements = (
        (is_scanner, config.scanner_precision),
        (np.array([case.scheme == "collection" for case in cases]), config.collection_precision),
        (~is_scanner, config.published_precision),
    )
    min_threshold = calibration.confidence(_MIN_STATED_PROBABILITY)
    for threshold in (threshold for threshold in iter_thresholds() if threshold >= min(min_threshold, 0.99)):
        is_stated = confidences >= threshold
        is_precise = all(
            weights[is_stated & mask & is_correct].sum() >= precision * weights[is_stated & mask].sum()
            for mask, precision in requirements
        )
        if is_precise and len(set(names[is_stated])) >= MIN_STATED_COUNT:
            return measure_threshold(calibration, threshold, confidences, is_correct)
    return calibration


def _compute_case_weights(cases: Sequence[HeldOutCase]) -> np.ndarray:
    """The errors on a held-out collection are correlated, so its n series count as the square root of n.

    The published images together count no more than `_MAX_PUBLISHED_WEIGHT` series.
    """
    keys = [None if case.sample.origin == "published" else (case.scheme, case.sample.collection) for case in cases]
    counts = Counter(keys)
    weights = {key: counts[key] ** -0.5 if key and key[0] == "collection" else 1.0 for key in counts}
    weights[None] = min(1.0, _MAX_PUBLISHED_WEIGHT / max(1, counts[None]))
    return np.array([weights[key] for key in keys])

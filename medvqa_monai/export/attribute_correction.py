"""Fine-tuning of an attribute. A change is kept only if cross-validation shows that it improves the answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medvqa_monai.export.attribute_labels import LabelConstraints
from medvqa_monai.export.linear_head import MIN_GROUP_COUNT, FrameTargets, cross_validate_head, fit_linear_head
from medvqa_monai.inference.abstention import check_estimate
from medvqa_monai.inference.aggregation import aggregate_frames, calibrate_estimate
from medvqa_monai.inference.attribute_estimator import AttributeEstimator
from medvqa_monai.inference.corrections import apply_correction, compute_log_prior
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.metrics.accuracy import wilson_interval
from medvqa_monai.model_folder import Calibration
from medvqa_monai.schema.attributes import SHOWN, AttributeSpec
from medvqa_monai.schema.estimates import AttributeEstimate
from medvqa_monai.training.calibration import MIN_PRECISION, calibrate

_WRONG_ANSWER_COST = 20
"""In correct answers: an answer is worth stating above a precision of 95%."""
_MIN_CASES_PER_ANSWER = 5


@dataclass(frozen=True)
class LabelledSeries:
    encoded: EncodedSeries
    constraints: LabelConstraints
    group: str


def correct_attribute(
    estimator: AttributeEstimator, spec: AttributeSpec, series_list: Sequence[LabelledSeries]
) -> list[AttributeEstimate]:
    """Update the entry of `spec` in `estimator`, for each stratum with enough labels.

    Returns:
        For each series, the estimate of the updated model, with any correction fitted without that series' group.
    """
    estimates = [estimator.estimate(series.encoded) for series in series_list]
    scores = [
        estimator.score_frames(spec, series.encoded, known)
        for series, known in zip(series_list, estimates, strict=True)
    ]
    held_out = [known[spec.id] for known in estimates]
    indices_by_stratum = defaultdict(list)
    for index, (_, _, stratum) in enumerate(scores):
        if series_list[index].encoded.is_in_distribution:
            indices_by_stratum[stratum].append(index)
    for stratum, indices in indices_by_stratum.items():
        members = [series_list[index] for index in indices]
        if len({series.group for series in members}) >= MIN_GROUP_COUNT:
            frame_scores = [scores[index][:2] for index in indices]
            for index, estimate in zip(
                indices, _correct_stratum(estimator, spec, stratum, members, frame_scores), strict=True
            ):
                held_out[index] = estimate
    return held_out


def _correct_stratum(
    estimator: AttributeEstimator,
    spec: AttributeSpec,
    stratum: str,
    members: Sequence[LabelledSeries],
    frame_scores: Sequence[tuple[np.ndarray, np.ndarray]],
) -> list[AttributeEstimate]:
    entry = estimator.entries[spec.id]
    targets = [
        FrameTargets(
            features,
            _build_allowed(spec, entry.labels, series.constraints, probabilities),
            compute_log_prior(probabilities),
        )
        for series, (probabilities, features) in zip(members, frame_scores, strict=True)
    ]
    held_out_weights = cross_validate_head(targets, [series.group for series in members])
    corrected = [
        apply_correction(*scores, weights) for scores, weights in zip(frame_scores, held_out_weights, strict=True)
    ]
    base_calibration = entry.get_calibration(stratum)
    candidates = []
    for is_corrected, probabilities_list in ((False, [scores[0] for scores in frame_scores]), (True, corrected)):
        estimates = [
            aggregate_frames(spec, entry, probabilities, series.encoded)
            for series, probabilities in zip(members, probabilities_list, strict=True)
        ]
        for calibration in (base_calibration, _calibrate_on_site(members, estimates, base_calibration)):
            calibrated = [
                calibrate_estimate(estimate, calibration, series.encoded)
                for series, estimate in zip(members, estimates, strict=True)
            ]
            candidates.append((is_corrected, calibration, calibrated))
    if not _is_shown_imprecise(members, candidates[0][2]):
        # A few errors among few labels are no reason to stop answering.
        candidates[1:] = [
            item for item in candidates[1:] if item[1] is base_calibration or (item[1] and item[1].threshold)
        ]
    # On a tie, max returns the first candidate, which is the unchanged model.
    is_corrected, calibration, calibrated = max(candidates, key=lambda candidate: _score(members, candidate[2]))
    if calibration is not None and calibration is not base_calibration:
        entry = entry.model_copy(update={"calibration": entry.calibration | {stratum: calibration}})
    if is_corrected:
        column = estimator.append_correction(fit_linear_head(targets))
        entry = entry.model_copy(update={"correction_columns": entry.correction_columns | {stratum: column}})
    estimator.entries[spec.id] = entry
    return calibrated


def _calibrate_on_site(
    members: Sequence[LabelledSeries],
    estimates: Sequence[AttributeEstimate],
    base_calibration: Calibration | None,
) -> Calibration | None:
    is_correct = [
        series.constraints.is_satisfied_by(estimate.labels) for series, estimate in zip(members, estimates, strict=True)
    ]
    # Labels that all have one answer cannot validate the others, so they may only raise the threshold.
    answer_counts = sorted(
        Counter(estimate.labels for estimate, correct in zip(estimates, is_correct, strict=True) if correct).values()
    )
    calibration = calibrate([estimate.confidence for estimate in estimates], is_correct)
    if len(answer_counts) > 1 and answer_counts[-2] >= _MIN_CASES_PER_ANSWER:
        return calibration
    return calibration if calibration.threshold is None and base_calibration else base_calibration


def _is_shown_imprecise(members: Sequence[LabelledSeries], estimates: Sequence[AttributeEstimate]) -> bool:
    """Return whether the 95% interval of the precision of the stated answers lies below `MIN_PRECISION`."""
    outcomes = _list_stated_outcomes(members, estimates)
    return bool(outcomes) and wilson_interval(sum(outcomes), len(outcomes))[1] < MIN_PRECISION


def _list_stated_outcomes(members: Sequence[LabelledSeries], estimates: Sequence[AttributeEstimate]) -> list[bool]:
    return [
        series.constraints.is_satisfied_by(estimate.labels)
        for series, estimate in zip(members, estimates, strict=True)
        if estimate.labels and not check_estimate(estimate)
    ]


def _score(members: Sequence[LabelledSeries], estimates: Sequence[AttributeEstimate]) -> tuple[int, int]:
    """Return the value of the stated answers, and then the number of correct best answers."""
    value = sum(1 if is_correct else -_WRONG_ANSWER_COST for is_correct in _list_stated_outcomes(members, estimates))
    pairs = zip(members, estimates, strict=True)
    return value, sum(series.constraints.is_satisfied_by(estimate.labels) for series, estimate in pairs)


def _build_allowed(
    spec: AttributeSpec, labels: Sequence[str], constraints: LabelConstraints, probabilities: np.ndarray
) -> np.ndarray:
    allowed = np.ones(probabilities.shape, bool)
    if not spec.is_multi_label:
        allowed[:, 0] = [constraints.is_satisfied_by((name,)) for name in labels]
        return allowed
    for index, name in enumerate(labels):
        if name in constraints.absent:
            allowed[:, index, SHOWN] = False
        elif name in constraints.present:
            # The label is for the series, so it is assigned to the frames that most probably show it.
            shown = probabilities[:, index, SHOWN]
            allowed[shown >= min(0.5, shown.max()), index, :SHOWN] = False
    return allowed

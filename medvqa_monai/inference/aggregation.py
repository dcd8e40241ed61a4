"""From an attribute's probabilities for each frame to one calibrated estimate for the series."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from medvqa_monai.inference.abstention import IMAGE_TYPE_NOT_VALIDATED, NOT_EXCLUDED, OUT_OF_DISTRIBUTION
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.model_folder import ANY_STRATUM, AttributeEntry, Calibration
from medvqa_monai.schema.attributes import (
    ABSENT,
    BODY_REGION,
    MODALITY,
    NEARBY_MARGIN_MM,
    PLANE,
    SHOWN,
    Aggregation,
    AttributeSpec,
)
from medvqa_monai.schema.estimates import AttributeEstimate, LabelEstimate

_TRUNK_REGIONS = {"chest", "abdomen", "pelvis"}


def get_stratum(spec: AttributeSpec, estimates: Mapping[str, AttributeEstimate], *, is_hounsfield: bool) -> str:
    """Return the type of image on which a calibration must have been measured. It starts with the modality."""
    if spec is MODALITY:
        return ANY_STRATUM
    modality = estimates[MODALITY.id].labels[0] if MODALITY.id in estimates else "unknown"
    if not spec.uses_hounsfield:
        return modality
    regions = estimates[BODY_REGION.id].labels if BODY_REGION.id in estimates else ()
    is_axial = PLANE.id not in estimates or estimates[PLANE.id].labels == ("axial",)
    anatomy = "other" if _TRUNK_REGIONS.isdisjoint(regions) else "axial-trunk" if is_axial else "reformatted-trunk"
    return f"{modality}/{anatomy}/{'hounsfield' if is_hounsfield else 'windowed'}"


def merge_tiles(frame_probabilities: np.ndarray, tile_probabilities: np.ndarray) -> np.ndarray:
    """Return [labels, classes] for a frame: it shows what any tile shows, and lacks only what all of them lack."""
    stacked = np.concatenate([frame_probabilities[np.newaxis], tile_probabilities])
    absent, shown = stacked[:, :, ABSENT].min(0), stacked[:, :, SHOWN].max(0)
    return np.stack([absent, (1 - absent - shown).clip(min=0), shown], -1)


def aggregate_frames(
    spec: AttributeSpec, entry: AttributeEntry, probabilities: np.ndarray, encoded: EncodedSeries
) -> AttributeEstimate:
    """Return the uncalibrated estimate, given `probabilities` of shape [frames, groups, classes]."""
    if spec.is_multi_label:
        return _aggregate_any_frame(spec, entry, probabilities, encoded)
    probabilities = probabilities[:, 0]
    phases = np.array([frame.phase if spec.aggregation is Aggregation.ANY_PHASE else 0 for frame in encoded.frames])
    means = {phase: _average(probabilities[phases == phase], encoded.weights[phases == phase]) for phase in set(phases)}
    phase = max(means, key=lambda phase: means[phase][entry.labels.index("yes")]) if len(means) > 1 else phases[0]
    best = int(means[phase].argmax())
    return AttributeEstimate(
        labels=(entry.labels[best],),
        confidence=float(means[phase][best]),
        frames=encoded.select_refs(probabilities.argmax(1) == best),
        probabilities=dict(zip(entry.labels, means[phase].tolist(), strict=True)),
    )


def calibrate_estimate(
    estimate: AttributeEstimate, calibration: Calibration | None, encoded: EncodedSeries
) -> AttributeEstimate:
    """Apply the calibration and the threshold of the series' stratum. Without one, nothing is stated."""
    abstention = None if calibration else IMAGE_TYPE_NOT_VALIDATED
    calibration = calibration or Calibration()
    label_estimates = {}
    for name, label in estimate.label_estimates.items():
        confidence = calibration.confidence(label.confidence)
        # The calibration is fitted on the listed labels, so it must not raise the confidence of a denial.
        confidence = confidence if name in estimate.labels else min(confidence, label.confidence)
        label_estimates[name] = replace(label, confidence=confidence * encoded.confidence_scale)
    return replace(
        estimate,
        confidence=calibration.confidence(estimate.confidence) * encoded.confidence_scale,
        threshold=calibration.threshold,
        abstention=abstention if encoded.is_in_distribution else OUT_OF_DISTRIBUTION,
        label_estimates=label_estimates,
    )


def _average(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.average(probabilities, axis=0, weights=weights)


def _measure_neighbor_support(absent: np.ndarray, encoded: EncodedSeries) -> np.ndarray:
    """Return for each frame and label the probability that its neighbors allow the label to be shown.

    A label that one frame shows cannot be ABSENT from another frame within `NEARBY_MARGIN_MM`.
    """
    positions = np.array([frame.position for frame in encoded.frames])
    is_neighbor = np.abs(positions[:, np.newaxis] - positions) <= NEARBY_MARGIN_MM
    weights = is_neighbor * encoded.weights * (1 - np.eye(len(positions)))
    return 1 - weights @ absent / weights.sum(1, keepdims=True).clip(min=1e-9)


def _aggregate_any_frame(
    spec: AttributeSpec, entry: AttributeEntry, probabilities: np.ndarray, encoded: EncodedSeries
) -> AttributeEstimate:
    shown = probabilities[:, :, SHOWN]
    if not entry.questions:
        shown = shown * _measure_neighbor_support(probabilities[:, :, ABSENT], encoded)
    max_shown = shown.max(0)
    mean_shown = _average(shown, encoded.weights)
    min_absent = probabilities[:, :, ABSENT].min(0)
    # The list is wrong if a listed label is not shown, or if an omitted one is shown by much of the series.
    is_listed = max_shown >= np.maximum(entry.listing_probability, 1 - mean_shown)
    # Every image shows some body region, but not always one of the organs.
    is_listed[mean_shown.argmax()] |= spec is BODY_REGION or max_shown[mean_shown.argmax()] > 0.5
    label_estimates = {}
    for index, name in enumerate(entry.labels):
        frames = encoded.select_refs(shown[:, index] > 0.5)
        if is_listed[index]:
            label_estimates[name] = LabelEstimate(True, float(max_shown[index]), frames)
        elif min_absent[index] > 0.5 and encoded.is_densely_sampled:
            label_estimates[name] = LabelEstimate(False, float(min_absent[index]), frames)
        else:
            probability = float(max_shown[index])
            confidence = max(probability, 1 - probability)
            label_estimates[name] = LabelEstimate(probability > 0.5, confidence, frames, NOT_EXCLUDED)
    confidence = np.where(is_listed, max_shown, 1 - mean_shown).min()
    labels: Sequence[str] = [name for name, listed in zip(entry.labels, is_listed, strict=True) if listed]
    frames = encoded.select_refs((shown[:, is_listed] > 0.5).any(1))
    return AttributeEstimate(tuple(labels), float(confidence), frames=frames, label_estimates=label_estimates)

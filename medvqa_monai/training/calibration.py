"""From probabilities on held-out questions to calibrated confidences, and the threshold for stating an answer."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize

from medvqa_monai.model_folder import Calibration, logit

MIN_PRECISION, _MIN_THRESHOLD_PERCENT = 0.95, 80
MIN_STATED_COUNT = 20
"""Fewer correct answers than this cannot show a precision of 95%."""


def calibrate(
    probabilities: Sequence[float], is_correct: Sequence[bool], min_stated_count: int = MIN_STATED_COUNT
) -> Calibration:
    """Return the Platt scaling, with the lowest threshold at which enough answers reach `MIN_PRECISION`."""
    correct = np.asarray(is_correct)
    calibration = fit_platt_scaling(np.asarray(probabilities), correct)
    confidences = np.array([calibration.confidence(probability) for probability in probabilities])
    for threshold in iter_thresholds():
        stated = correct[confidences >= threshold]
        if len(stated) >= min_stated_count and stated.mean() >= MIN_PRECISION:
            return measure_threshold(calibration, threshold, confidences, correct)
    return calibration


def fit_platt_scaling(
    probabilities: np.ndarray, is_correct: np.ndarray, weights: np.ndarray | float = 1.0
) -> Calibration:
    """Return a calibration without a threshold. A penalty keeps it near the identity when there are few answers."""
    logits = np.array([logit(probability) for probability in probabilities])
    signs = np.where(is_correct, 1.0, -1.0)

    def compute_loss(parameters: np.ndarray) -> float:
        slope, intercept = parameters
        penalty = 2 * (slope - 1) ** 2 + intercept**2 / 2
        return (weights * np.logaddexp(0, -signs * (slope * logits + intercept))).sum() + penalty

    slope, intercept = minimize(compute_loss, [1.0, 0.0], bounds=[(0.01, None), (None, None)]).x.round(4)
    accuracy = round(float(is_correct.mean()), 4)
    return Calibration(slope=slope, intercept=intercept, count=len(is_correct), accuracy=accuracy)


def iter_thresholds() -> Iterator[float]:
    """Yield the candidate thresholds in ascending order."""
    return (percent / 100 for percent in range(_MIN_THRESHOLD_PERCENT, 100))


def measure_threshold(
    calibration: Calibration, threshold: float, confidences: np.ndarray, is_correct: np.ndarray
) -> Calibration:
    """Return `calibration` with `threshold`, and with the coverage and the precision that it gives."""
    stated = is_correct[confidences >= threshold]
    measured = {"coverage": round(len(stated) / len(is_correct), 4), "precision": round(float(stated.mean()), 4)}
    return calibration.model_copy(update={"threshold": threshold, **measured})

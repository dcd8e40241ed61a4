"""Accuracy with its interval, and how well confidences match it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_Z = 1.96


def wilson_interval(right: float, count: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    centre = (right + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(right * (count - right) / count + _Z**2 / 4) / (count + _Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def accuracy(right: Sequence[bool]) -> dict[str, Any]:
    interval = [round(bound, 4) for bound in wilson_interval(sum(right), len(right))]
    return {"accuracy": round(sum(right) / len(right), 4), "interval": interval, "count": len(right)}


def accuracy_by(right: Sequence[bool], groups: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {
        name: accuracy([each for each, group in zip(right, groups, strict=True) if group == name])
        for name in sorted(set(groups))
    }


def calibration_error(confidences: Sequence[float], right: Sequence[bool], bins: int = 10) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    bin_of = np.minimum((np.asarray(confidences) * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_of, np.asarray(confidences) - np.asarray(right))).sum() / len(right))


def precision_curve(confidences: Sequence[float], right: Sequence[bool]) -> tuple[np.ndarray, np.ndarray]:
    """Confidences from high to low, and at each the accuracy of the answers at least that confident."""
    order = np.argsort(-np.asarray(confidences), kind="stable")
    return np.asarray(confidences)[order], np.cumsum(np.asarray(right)[order]) / np.arange(1, len(order) + 1)

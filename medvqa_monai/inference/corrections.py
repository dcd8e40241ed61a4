"""The linear heads that fine-tuning adds to a model."""

import numpy as np

_MIN_PROBABILITY = 1e-4


def compute_log_prior(probabilities: np.ndarray) -> np.ndarray:
    """Return the logits to which a fine-tuned correction is added."""
    return np.log(probabilities + _MIN_PROBABILITY)


def apply_correction(probabilities: np.ndarray, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add a linear head to the logits. `weights` is [feature_dim + 1, groups * classes], with the bias last."""
    logits = compute_log_prior(probabilities) + (features @ weights[:-1] + weights[-1]).reshape(probabilities.shape)
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)

"""The linear head that fine-tuning fits on frozen image features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.model_selection import GroupKFold

MIN_GROUP_COUNT, _FOLD_COUNT = 10, 5

# A correction is regularized more than a new head, because it must not undo what the model knows of other images.
_NEW_HEAD_RIDGE, _CORRECTION_RIDGE = 0.01, 0.1


class FrameTargets(NamedTuple):
    """The frames of one labelled series.

    Attributes:
        features: [frames, feature_dim].
        allowed: The classes that the labels allow, [frames, groups, classes].
        log_prior: The logits to which the head is added, of the same shape. None for a new head.
    """

    features: np.ndarray
    allowed: np.ndarray
    log_prior: np.ndarray | None = None


def fit_linear_head(series_targets: Sequence[FrameTargets]) -> np.ndarray:
    """Fit a ridge softmax regression in which each series counts once.

    Returns:
        The weights, [feature_dim + 1, groups * classes], with the bias last.
    """
    features = np.concatenate([targets.features for targets in series_targets])
    allowed = np.concatenate([targets.allowed for targets in series_targets])
    priors = [targets.log_prior for targets in series_targets if targets.log_prior is not None]
    log_prior = np.concatenate(priors) if priors else np.zeros(allowed.shape)
    frame_counts = np.array([len(targets.features) for targets in series_targets])
    frame_weights = np.repeat(1 / frame_counts, frame_counts)[:, np.newaxis]
    mean, std = features.mean(0), features.std(0)
    scale = (std + std.mean() + 1e-6) * np.sqrt(len(mean))
    # The optimum lies in the span of the frames, which has far fewer dimensions than the features.
    left_vectors, singular_values, right_vectors = np.linalg.svd((features - mean) / scale, full_matrices=False)
    bias_input = 0.1 if priors else 1.0
    inputs = np.c_[left_vectors * singular_values, np.full(len(features), bias_input)].astype(float)
    ridge = _CORRECTION_RIDGE if priors else _NEW_HEAD_RIDGE

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = parameters.reshape(inputs.shape[1], -1)
        logits = (inputs @ weights).reshape(allowed.shape) + log_prior
        allowed_logits = np.where(allowed, logits, -np.inf)
        loss = (frame_weights * (logsumexp(logits, -1) - logsumexp(allowed_logits, -1))).sum()
        residuals = (softmax(logits, -1) - softmax(allowed_logits, -1)).reshape(len(inputs), -1)
        gradient = inputs.T @ (frame_weights * residuals) + ridge * weights
        return loss + ridge * parameters @ parameters / 2, gradient.ravel()

    initial = np.zeros(inputs.shape[1] * allowed[0].size)
    solution = minimize(compute_loss, initial, jac=True, method="L-BFGS-B").x.reshape(inputs.shape[1], -1)
    weights = right_vectors.T @ solution[:-1] / scale[:, np.newaxis]
    return np.vstack([weights, bias_input * solution[-1] - mean @ weights])


def cross_validate_head(series_targets: Sequence[FrameTargets], groups: Sequence[str]) -> list[np.ndarray]:
    """Return for each series the weights of a head that was fitted without its group."""
    held_out_weights = [np.empty(0)] * len(groups)
    for training, held_out in GroupKFold(_FOLD_COUNT, shuffle=True, random_state=0).split(groups, groups=groups):
        weights = fit_linear_head([series_targets[index] for index in training])
        for index in held_out:
            held_out_weights[index] = weights
    return held_out_weights

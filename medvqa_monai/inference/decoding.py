"""From an answerer's scores to words. Training and serving both read scores this way."""

from collections.abc import Sequence

import numpy as np


def best_answer(labels: Sequence[str], probabilities: np.ndarray, words: np.ndarray | None = None) -> tuple[str, float]:
    """With `words`, the answer was generated, and `probabilities` holds its one probability."""
    if words is not None:
        return " ".join(labels[word] for word in words if word), float(probabilities[0])
    best = int(probabilities.argmax())
    return labels[best], float(probabilities[best])

"""Clusters of the training images, by which serving detects an image that is out of distribution."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from medvqa_monai.inference.model import Model

_MIN_CLUSTER_SIZE = 4


def fit_centroids(vectors: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` unit vectors, in half precision."""
    distinct = np.unique(normalize(vectors), axis=0)
    cluster_count = min(max_count, -(-len(distinct) // _MIN_CLUSTER_SIZE))
    return normalize(KMeans(cluster_count, random_state=0).fit(distinct).cluster_centers_).astype(np.float16)


def drop_blank_centroids(centroids: np.ndarray, model: Model) -> np.ndarray:
    """Return the centroids that would not accept a uniform image.

    The nearly empty frames at the ends of a series form clusters, which would also accept documents.
    """
    columns = model.manifest.familiarity
    assert columns is not None
    size = model.manifest.preprocessing.size
    features = model.encoder(np.stack([np.full((3, size, size), level, np.float32) for level in (0, 0.5, 1)]))
    similarities = centroids.astype(np.float32) @ normalize(features[:, columns.start : columns.stop]).T
    is_kept = similarities.max(1) < columns.threshold
    return centroids[is_kept] if is_kept.any() else centroids

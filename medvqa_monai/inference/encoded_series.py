"""The frames of one series, encoded once for any number of questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from medvqa_monai.dicom.frames import Frame
from medvqa_monai.inference.encoders import Encoder
from medvqa_monai.io.hounsfield import compute_histograms, render_contrast_windows
from medvqa_monai.io.tiles import split_long_frame
from medvqa_monai.model_folder import Familiarity, Manifest
from medvqa_monai.preprocessing import preprocess
from medvqa_monai.schema.attributes import NEARBY_MARGIN_MM
from medvqa_monai.schema.estimates import FrameRef

_MIN_GRAY_STD, _MAX_BLACK_LEVEL = 2.55, 15
OOD_SIMILARITY_MARGIN = 0.2
"""Forms, noise and photographs are at least this far below the similarity threshold."""


@dataclass(frozen=True)
class EncodedSeries:
    """The usable frames of a series and their features, one row for each frame.

    Attributes:
        weights: The weight of each frame in a vote.
        features: Of `Frame.attribute_image`.
        display_features: Of `Frame.picture`, for the fusion network. None if they were not requested.
        hounsfield_features: Of the contrast windows, then the HU histograms. None if they were not requested, or if
            the frames are not in HU.
        tile_features: By row, the features of the tiles of a frame that spans several body regions.
        confidence_scale: 1 for a series in the training distribution, falling to 0 for a blank or unrelated one.
        has_omitted_frames: Whether a frame that is not blank was left out as out of distribution.
    """

    frames: Sequence[Frame]
    weights: np.ndarray
    features: np.ndarray
    display_features: np.ndarray | None = None
    hounsfield_features: np.ndarray | None = None
    is_in_distribution: bool = True
    confidence_scale: float = 1.0
    has_omitted_frames: bool = False
    tile_features: Mapping[int, np.ndarray] = field(default_factory=dict)

    @property
    def is_densely_sampled(self) -> bool:
        """Whether every frame of the series is close enough to a sampled one to exclude a region or an organ."""
        max_distance_mm = max(frame.unsampled_distance_mm for frame in self.frames)
        return max_distance_mm <= NEARBY_MARGIN_MM and not self.has_omitted_frames

    def select_refs(self, mask: np.ndarray) -> tuple[FrameRef, ...]:
        """Return the references of the frames in `mask`, or of all frames if it is empty."""
        mask = mask if mask.any() else ~mask
        return tuple(
            frame.ref for frame, is_selected in zip(self.frames, mask, strict=True) if is_selected and frame.ref
        )


def encode_series(
    frames: Sequence[Frame],
    encoder: Encoder,
    manifest: Manifest,
    centroids: np.ndarray | None,
    *,
    with_display: bool,
    with_hounsfield: bool,
) -> EncodedSeries:
    """Encode `frames`, and leave out those that are blank or out of distribution."""
    images = [frame.attribute_image for frame in frames]
    display_rows = np.arange(len(frames))
    for index, frame in enumerate(frames):
        if with_display and frame.picture is not frame.attribute_image:
            display_rows[index] = len(images)
            images.append(frame.picture)
    slices = [frame.hounsfield for frame in frames if with_hounsfield and frame.hounsfield is not None]
    slices = slices if len(slices) == len(frames) else []
    images += map(render_contrast_windows, slices)

    def encode_images(images: Sequence[Image.Image]) -> np.ndarray:
        return encoder(np.stack([preprocess(image, manifest.preprocessing) for image in images]))

    features = encode_images(images)

    weights = np.array([measure_foreground(frame.attribute_image) for frame in frames])
    scales = (weights > 0).astype(float)
    if manifest.familiarity and centroids is not None:
        similarity = compute_centroid_similarity(features[: len(frames)], centroids, manifest.familiarity)
        scales *= (1 + (similarity - manifest.familiarity.threshold) / OOD_SIMILARITY_MARGIN).clip(0, 1)
    is_usable = scales == 1
    # One matching frame among many is not evidence that the series is in distribution.
    is_in_distribution = 3 * int(is_usable.sum()) >= len(frames)
    rows = np.flatnonzero(is_usable) if is_in_distribution else np.arange(len(frames))
    hounsfield_features = None
    if slices:
        histograms = [compute_histograms(slices[row]) for row in rows]
        hounsfield_features = np.concatenate([features[-len(slices) :][rows], histograms], 1)
    usable_frames = [frames[int(row)] for row in rows]
    tile_features = {
        row: encode_images(tiles)
        for row, frame in enumerate(usable_frames)
        if frame.hounsfield is not None
        and not frame.is_axial
        and (tiles := split_long_frame(frame.attribute_image, frame.hounsfield))
    }
    return EncodedSeries(
        frames=usable_frames,
        tile_features=tile_features,
        weights=weights[rows].clip(min=1e-3),
        features=features[rows],
        display_features=features[display_rows[rows]] if with_display else None,
        hounsfield_features=hounsfield_features,
        is_in_distribution=is_in_distribution,
        confidence_scale=float(scales[rows].mean()),
        has_omitted_frames=bool((weights[~is_usable] > 0).any()),
    )


def measure_foreground(image: Image.Image) -> float:
    """Return the weight of a frame in a vote: the fraction of its pixels that are not black, or 0 if it is blank."""
    gray = np.asarray(image.reduce(2).convert("L"))
    return 0.01 + float((gray > _MAX_BLACK_LEVEL).mean()) if gray.std() > _MIN_GRAY_STD else 0.0


def compute_centroid_similarity(features: np.ndarray, centroids: np.ndarray, columns: Familiarity) -> np.ndarray:
    """Return the cosine similarity of each frame to the nearest cluster of training images."""
    vectors = features[:, columns.start : columns.stop]
    return (vectors @ centroids.T).max(1) / (np.linalg.norm(vectors, axis=1) + 1e-9)

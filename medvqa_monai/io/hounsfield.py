"""CT frames in Hounsfield units (HU). IV contrast is a difference in HU, which a display window discards."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from PIL import Image

GRID_SPACING_MM = 1.5
AIR_HU = -1000
_MAX_GRID_SIDE = 1024
_CONTRAST_WINDOWS_HU = ((-160, 240), (40, 140), (100, 400))
_HOMOGENEITY_LIMITS_HU = (30, 60, 120)
_BIN_COUNT, _BIN_WIDTH_HU = 10, 50
HISTOGRAM_DIM = len(_HOMOGENEITY_LIMITS_HU) * _BIN_COUNT


def resample_to_grid(values: np.ndarray, row_spacing_mm: float, column_spacing_mm: float) -> Image.Image:
    """Resample HU values to square pixels of `GRID_SPACING_MM`, so that noise is comparable across scanners."""
    size = np.array([values.shape[1] * column_spacing_mm, values.shape[0] * row_spacing_mm]) / GRID_SPACING_MM
    size *= min(1, _MAX_GRID_SIDE / size.max())
    width, height = size.round().clip(min=1).astype(int).tolist()
    return Image.fromarray(values.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR)


def apply_window(values: np.ndarray, low_hu: float, high_hu: float) -> np.ndarray:
    """Map HU values from `low_hu` to `high_hu` linearly to 8 bits."""
    scaled = (values.astype(np.float32) - low_hu) * (255 / (high_hu - low_hu))
    return scaled.clip(0, 255).round().astype(np.uint8)


def render_contrast_windows(values: np.ndarray) -> Image.Image:
    """Return an RGB image whose channels are windows on soft tissue, enhanced organs and enhanced vessels."""
    channels = [apply_window(values, *window) for window in _CONTRAST_WINDOWS_HU]
    return Image.fromarray(np.stack(channels, axis=-1))


def compute_histograms(values: np.ndarray) -> np.ndarray:
    """Return `HISTOGRAM_DIM` log fractions: histograms from 0 to 500 HU of the locally homogeneous pixels.

    Enhanced vessels and organs are homogeneous over 5 x 5 pixels. Bone and edges of the same HU are not.
    """
    smoothed = _apply_median_filter(values)
    local_range = _apply_box_filter(smoothed, np.maximum) - _apply_box_filter(smoothed, np.minimum)
    is_tissue = (smoothed >= 0) & (smoothed < _BIN_COUNT * _BIN_WIDTH_HU)
    bin_indices = (smoothed[is_tissue] // _BIN_WIDTH_HU).astype(int)
    tissue_range = local_range[is_tissue]
    counts = [np.bincount(bin_indices[tissue_range < limit], minlength=_BIN_COUNT) for limit in _HOMOGENEITY_LIMITS_HU]
    fractions = np.concatenate(counts) / max(1, len(bin_indices))
    return np.log(fractions + 1e-4).astype(np.float32)


def _apply_median_filter(values: np.ndarray) -> np.ndarray:
    """Return the 3 x 3 median. It equals the median of three order statistics of the sorted columns."""
    padded = np.pad(values, 1, mode="edge")
    low, middle, high = _sort_three(padded[:-2], padded[1:-1], padded[2:])
    largest_low = _sort_three(low[:, :-2], low[:, 1:-1], low[:, 2:])[2]
    median_middle = _sort_three(middle[:, :-2], middle[:, 1:-1], middle[:, 2:])[1]
    smallest_high = _sort_three(high[:, :-2], high[:, 1:-1], high[:, 2:])[0]
    return _sort_three(largest_low, median_middle, smallest_high)[1]


def _sort_three(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    low = np.minimum(first, second)
    high = np.maximum(first, second)
    return np.minimum(low, third), np.maximum(low, np.minimum(high, third)), np.maximum(high, third)


def _apply_box_filter(values: np.ndarray, combine: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Reduce each 5 x 5 neighborhood with `combine`."""
    height, width = values.shape
    padded = np.pad(values, 2, mode="edge")
    rows = reduce(combine, (padded[offset : offset + height] for offset in range(5)))
    return reduce(combine, (rows[:, offset : offset + width] for offset in range(5)))

"""The encoder's inputs for the frames of a sample. View 0 is what serving computes, and the others are augmented."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from medvqa_monai.augmentation import augment
from medvqa_monai.dicom.frames import Frame
from medvqa_monai.io.hounsfield import apply_window, compute_histograms, render_contrast_windows
from medvqa_monai.preprocessing import Preprocessing, preprocess

_GEOMETRIC_AUGMENTATIONS = ("shift", "rotation", "zoom", "close-up", "cover")
# Center and width, with their probability: soft tissue, liver, brain, lung and bone.
_CT_WINDOWS = {(40, 400): 0.5, (70, 180): 0.12, (40, 100): 0.08, (-600, 1500): 0.15, (400, 1800): 0.15}
_INVERSION_PROBABILITY = 0.4


def render_display_views(
    frames: Sequence[Frame],
    preprocessing: Preprocessing,
    augmentations: Sequence[str],
    rng: np.random.RandomState | None,
    *,
    is_nuclear: bool,
) -> np.ndarray:
    """Return [frames, 3, size, size]. Without `rng`, nothing is augmented."""
    if rng is None:
        return np.stack([preprocess(frame.attribute_image, preprocessing) for frame in frames])
    images = []
    for frame in frames:
        image = frame.picture if frame.hounsfield is None else _apply_random_window(frame.hounsfield, rng)
        # Nuclear medicine is displayed on black and on white.
        images.append(ImageOps.invert(image) if is_nuclear and rng.rand() < _INVERSION_PROBABILITY else image)
    return _augment_images(images, preprocessing, augmentations, rng)


def render_hounsfield_views(
    slices: Sequence[np.ndarray], preprocessing: Preprocessing, rng: np.random.RandomState | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the contrast windows, [frames, 3, size, size], and the HU histograms, [frames, HISTOGRAM_DIM]."""
    if rng is not None:
        slices = [_perturb_hounsfield(values, rng) for values in slices]
    histograms = np.stack([compute_histograms(values) for values in slices])
    images = [render_contrast_windows(values) for values in slices]
    if rng is None:
        return np.stack([preprocess(image, preprocessing) for image in images]), histograms
    return _augment_images(images, preprocessing, _GEOMETRIC_AUGMENTATIONS, rng), histograms


def _augment_images(
    images: Sequence[Image.Image], preprocessing: Preprocessing, names: Sequence[str], rng: np.random.RandomState
) -> np.ndarray:
    pixels = np.stack([preprocess(image, preprocessing) for image in images])
    return augment(torch.from_numpy(pixels), names, rng).numpy()


def _apply_random_window(values: np.ndarray, rng: np.random.RandomState) -> Image.Image:
    center, width = list(_CT_WINDOWS)[rng.choice(len(_CT_WINDOWS), p=list(_CT_WINDOWS.values()))]
    half_width = width * rng.uniform(0.4, 0.65)
    return Image.fromarray(apply_window(values, center - half_width, center + half_width))


def _perturb_hounsfield(values: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Vary the kernel, the dose, the calibration and the strength of the enhancement."""
    perturbed = gaussian_filter(values.astype(np.float32), rng.uniform(0, 0.8))
    perturbed += (perturbed - 60).clip(min=0) * rng.uniform(-0.25, 0.2)
    return perturbed + rng.normal(rng.uniform(-8, 8), rng.uniform(0, 18), values.shape)

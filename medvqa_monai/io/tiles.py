"""Tiles of a coronal or sagittal CT frame that spans several body regions."""

import math

import numpy as np
from PIL import Image

from medvqa_monai.io.hounsfield import GRID_SPACING_MM

_TILE_HEIGHT_MM, _MAX_TILE_STEP_MM = 300, 200
_MIN_TILED_LENGTH_MM = 450
_MIN_BODY_HU, _MIN_BODY_WIDTH_MM = -200, 60


def split_long_frame(image: Image.Image, hounsfield: np.ndarray) -> list[Image.Image]:
    """Return overlapping horizontal tiles of `image`, or none if the body in it is shorter than 45 cm.

    The training images rarely span more than two regions, so a network misses some in a frame of the whole trunk.
    """
    body_rows = np.flatnonzero((hounsfield > _MIN_BODY_HU).sum(1) * GRID_SPACING_MM > _MIN_BODY_WIDTH_MM)
    if len(body_rows) * GRID_SPACING_MM < _MIN_TILED_LENGTH_MM:
        return []
    first_top_mm = body_rows[0] * GRID_SPACING_MM
    last_top_mm = body_rows[-1] * GRID_SPACING_MM - _TILE_HEIGHT_MM
    tile_count = 1 + math.ceil((last_top_mm - first_top_mm) / _MAX_TILE_STEP_MM)
    pixels_per_mm = image.height / (len(hounsfield) * GRID_SPACING_MM)
    return [
        image.crop((0, round(top_mm * pixels_per_mm), image.width, round((top_mm + _TILE_HEIGHT_MM) * pixels_per_mm)))
        for top_mm in np.linspace(first_top_mm, last_top_mm, tile_count)
    ]

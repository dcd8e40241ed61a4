"""From a picture to the image encoder's input. Serving and the MONAI transforms both call this."""

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

_BLACK, _LEAST_CONTENT, _MARGIN = 24, 0.02, 0.06


class Preprocessing(BaseModel):
    """The settings that travel in a model folder. The encoder normalises intensities itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    size: int = Field(224, ge=16, le=2048)
    crop: bool = False
    """Cut away the black surround, of which scanners leave far more than publishers do."""


def crop_to_content(picture: Image.Image) -> Image.Image:
    """Leaves out the outermost 0.5% of what is not black, so that a table edge or a label does not set the size."""
    lit = np.asarray(picture.convert("L")) > _BLACK
    if lit.mean() < _LEAST_CONTENT:
        return picture
    (top, bottom), (left, right) = (
        np.searchsorted(lit.sum(axis).cumsum(), lit.sum() * np.array([0.005, 0.995])).tolist() for axis in (1, 0)
    )
    margin = 1 + round(_MARGIN * max(bottom - top, right - left))
    right, bottom = min(picture.width, right + margin), min(picture.height, bottom + margin)
    return picture.crop((max(0, left - margin), max(0, top - margin), right, bottom))


def preprocess(picture: Image.Image, settings: Preprocessing) -> np.ndarray:
    """Fit an 8-bit picture into a black square, undistorted. Returns float32 [3, size, size] from 0 to 1."""
    size, picture = settings.size, crop_to_content(picture) if settings.crop else picture
    width, height = (max(1, round(side * size / max(picture.size))) for side in picture.size)
    square = Image.new("RGB", (size, size))
    square.paste(picture.resize((width, height), Image.Resampling.BICUBIC), ((size - width) // 2, (size - height) // 2))
    return np.asarray(square, dtype=np.float32).transpose(2, 0, 1) / 255

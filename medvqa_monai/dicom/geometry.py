"""Where a frame lies in the patient, and how it is turned for display."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image
from pydicom import Dataset

from medvqa_monai.dicom.attributes import numbers, of_frame

Orientation = tuple[float, ...]
_PLANE_OF_AXIS = ("sagittal", "coronal", "axial")
_ALIGNED = 0.8  # The cosine of 37 degrees: more than any gantry tilts.
# Along which patient axis, and which way, a viewer runs the rows and the columns of each plane.
_DISPLAY = {"axial": ((0, 1), (1, 1)), "coronal": ((0, 1), (2, -1)), "sagittal": ((1, 1), (2, -1))}


def orientation_of(header: Dataset, index: int) -> Orientation:
    return numbers(of_frame(header, index, "PlaneOrientationSequence"), "ImageOrientationPatient", 6)


@lru_cache(maxsize=256)
def plane_and_normal(orientation: Orientation) -> tuple[str | None, Sequence[float]]:
    normal = np.cross(orientation[:3], orientation[3:]) if orientation else np.zeros(3)
    if not 0.9 < np.linalg.norm(normal) < 1.1:
        return None, (0.0, 0.0, 0.0)
    axis = int(np.abs(normal).argmax())
    return _PLANE_OF_AXIS[axis] if abs(normal[axis]) >= _ALIGNED else "oblique", (
        normal * np.sign(normal[axis])
    ).tolist()


def pixel_aspect(header: Dataset, index: int) -> float:
    """A pixel's height over its width."""
    measures = of_frame(header, index, "PixelMeasuresSequence")
    sources = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio")
    for pair in (numbers(measures if name == "PixelSpacing" else header, name, 2) for name in sources):
        if pair and min(pair) > 0:
            return pair[0] / pair[1]
    return 1.0


def upright(picture: Image.Image, orientation: Orientation) -> Image.Image:
    """As a viewer hangs it: anterior or superior at the top, the patient's right or front on the left."""
    plane = plane_and_normal(orientation)[0]
    if plane not in _DISPLAY:
        return picture
    (across_axis, across_sign), (down_axis, down_sign) = _DISPLAY[plane]
    across, down = orientation[:3], orientation[3:]
    if abs(across[across_axis]) < abs(down[across_axis]):
        picture, across, down = picture.transpose(Image.Transpose.TRANSPOSE), down, across
    if across[across_axis] * across_sign < 0:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if down[down_axis] * down_sign < 0 else picture

"""The frames of whatever a user points at: a DICOM file, a series folder, a PNG or a JPEG."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from medvqa_monai.dicom.files import MAX_PIXELS, is_dicom
from medvqa_monai.dicom.frames import Frame, render_series
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.errors import ImageError


def load_frames(path: Path, count: int | None = None) -> list[Frame]:
    """Raises ImageError, naming the path and the cause."""
    try:
        if not path.is_dir():
            with path.open("rb") as stream:
                if not is_dicom(stream.read(132)):
                    return [Frame(_read_picture(path))]
    except OSError as error:
        raise ImageError(f"cannot read {path}: {error.strerror}") from error
    studies, skipped = find_studies(path, need_uids=False)
    series = [each for study in studies for each in study.series]
    if len(series) > 1:
        raise ImageError(f"{path} holds {len(series)} series; give the folder of one, or use medvqa run")
    if series:
        rendered = render_series(series[0], count)
        if rendered.frames:
            return rendered.frames
        skipped = rendered.skipped
    first = max(skipped, key=lambda each: each.failed, default=None)
    raise ImageError(f"{first.path}: {first.reason}" if first else f"{path} holds no files")


def middle_picture(path: Path) -> Image.Image:
    """The one picture that stands for an image in training."""
    return load_frames(path, 1)[0].picture


def _read_picture(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError as error:
        raise ImageError(f"{path} is past the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise ImageError(f"{path} is not a DICOM, PNG or JPEG file") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageError(f"{path} is damaged: {error}") from error
    if picture.mode.startswith("I"):
        # Pillow would clip 16 bits to 8, leaving a white picture.
        values = np.asarray(picture, np.float32)
        return Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return picture.convert("RGB")

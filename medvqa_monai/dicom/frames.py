"""Rendering of the frames that represent a series."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image
from pydicom import Dataset

from medvqa_monai.cores import map_on_cores
from medvqa_monai.dicom.attributes import numbers, of_frame
from medvqa_monai.dicom.files import open_image
from medvqa_monai.dicom.geometry import orientation_of, pixel_aspect, upright
from medvqa_monai.dicom.render import SOFT_TISSUE, convert_to_hounsfield, decode, needs_soft_tissue, render
from medvqa_monai.dicom.sampling import (
    FrameLocation,
    list_main_stack,
    measure_unsampled_distances,
    sample_frame_indices,
)
from medvqa_monai.dicom.studies import Series
from medvqa_monai.errors import ImageError, NotAnImage
from medvqa_monai.io.hounsfield import resample_to_grid
from medvqa_monai.results import Skipped
from medvqa_monai.schema.estimates import FrameRef

MAX_SIDE = 1024
_MAX_ATTEMPT_COUNT = 64


@dataclass(frozen=True)
class Frame:
    picture: Image.Image
    ref: FrameRef | None = None
    soft_tissue: Image.Image | None = None
    """A CT frame in the soft-tissue window, if the header has a lung or bone window."""
    hounsfield: np.ndarray | None = field(default=None, compare=False)
    """A CT frame in HU, oriented like `picture`, on the grid of `io.hounsfield`."""
    position: float = 0.0
    """Along the normal of the plane, in millimeters."""
    phase: int = 0
    is_axial: bool = False
    unsampled_distance_mm: float = 0.0
    """The distance to the farthest frame of the series that this frame represents."""

    @property
    def attribute_image(self) -> Image.Image:
        """The image from which attributes are predicted."""
        return self.soft_tissue or self.picture

    def drop_pixels(self) -> "Frame":
        """Return a copy that keeps only the reference and the geometry."""
        return replace(self, picture=Image.Image(), soft_tissue=None, hounsfield=None)


@dataclass(frozen=True)
class RenderedSeries:
    series: Series
    frames: list[Frame]
    """Empty if none could be decoded."""
    header: Dataset
    """Of the middle frame's file."""
    plane: str | None
    """By the geometry of most frames."""
    skipped: list[Skipped]


def render_series(series: Series, frame_count: int | None = None) -> RenderedSeries:
    """Render a sample of the frames. A frame that cannot be decoded is replaced by its nearest neighbor."""
    locations, plane = list_main_stack(series)
    pending = sample_frame_indices(locations, frame_count)
    attempted = set(pending)
    errors_by_path: dict[str, str] = {}
    rendered: dict[int, tuple[Frame, Dataset]] = {}
    while pending:
        results = list(zip(pending, map_on_cores(_try_render, [locations[index] for index in pending]), strict=True))
        pending = []
        for index, result in results:
            if not isinstance(result, str):
                rendered[index] = result
                continue
            errors_by_path[str(locations[index].instance.path)] = result
            neighbors = _iter_neighbor_indices(index, len(locations))
            replacement = next((neighbor for neighbor in neighbors if neighbor not in attempted), None)
            if replacement is not None and len(attempted) < _MAX_ATTEMPT_COUNT:
                attempted.add(replacement)
                pending.append(replacement)
    if not rendered:
        reason = "its series was given up: no frame that was tried could be decoded"
        errors_by_path = {str(instance.path): reason for instance in series.instances} | errors_by_path
    skipped = [Skipped(path, reason, failed=True) for path, reason in errors_by_path.items()]
    indices = sorted(rendered)
    if not indices:
        return RenderedSeries(series, [], Dataset(), plane, skipped)
    frames = [
        replace(rendered[index][0], unsampled_distance_mm=distance)
        for index, distance in zip(indices, measure_unsampled_distances(locations, indices), strict=True)
    ]
    return RenderedSeries(series, frames, rendered[indices[len(indices) // 2]][1], plane, skipped)


def _iter_neighbor_indices(index: int, count: int) -> Iterator[int]:
    return (near for step in range(1, count) for near in (index + step, index - step) if 0 <= near < count)


def _try_render(location: FrameLocation) -> tuple[Frame, Dataset] | str:
    """Return the frame and the header of its file, or an error message."""
    instance = location.instance
    try:
        with instance.fetch(location.frame_index) as (path, index), open_image(path) as image:
            header = image.header
            stored = decode(image, index)
            display_image = _resize_and_orient(render(stored, header, index), header, index)
            soft_tissue = None
            if needs_soft_tissue(header, index):
                soft_tissue = _resize_and_orient(render(stored, header, index, SOFT_TISSUE), header, index)
            hounsfield = _render_hounsfield(stored, header, index)
    except (ImageError, NotAnImage) as error:
        return str(error)
    frame_number = location.frame_index + 1 if len(instance.frames) > 1 else None
    ref = FrameRef(instance.sop_class_uid, instance.sop_instance_uid, frame_number)
    is_axial = instance.frames[location.frame_index].plane == "axial"
    return Frame(display_image, ref, soft_tissue, hounsfield, location.position, location.phase, is_axial), header


def _render_hounsfield(stored: np.ndarray, header: Dataset, index: int) -> np.ndarray | None:
    spacing = numbers(of_frame(header, index, "PixelMeasuresSequence"), "PixelSpacing", 2)
    values = convert_to_hounsfield(stored, header, index) if spacing and min(spacing) > 0 else None
    if values is None:
        return None
    grid = upright(resample_to_grid(values, spacing[0], spacing[1]), orientation_of(header, index))
    return np.asarray(grid).round().astype(np.int16)


def _resize_and_orient(pixels: np.ndarray, header: Dataset, index: int) -> Image.Image:
    """Return an image with square pixels, in the display orientation, with at most `MAX_SIDE` pixels a side."""
    width, height = pixels.shape[1], pixels.shape[0] * pixel_aspect(header, index)
    scale = min(max(pixels.shape[:2]), MAX_SIDE) / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    image = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=1.5)
    return upright(image, orientation_of(header, index))

"""Coronal and sagittal samples, resliced from the axial volumes."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from medvqa_monai.dicom.attributes import numbers
from medvqa_monai.dicom.frames import Frame, RenderedSeries
from medvqa_monai.io.hounsfield import GRID_SPACING_MM, apply_window
from medvqa_monai.schema.attributes import ATTRIBUTES, BODY_REGION, PLANE, SHOWN, AttributeSpec
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.attributes.targets import build_label_target, build_visibility_target

_MIN_SLICE_COUNT, _MIN_LENGTH_MM, _MAX_SLICE_INTERVAL_MM = 20, 90, 25
_SLICE_FRACTIONS = (0.25, 0.38, 0.5, 0.62, 0.75)
_MIN_MAIN_REGION_MM, _MIN_CROPPED_LENGTH_MM = 80, 400
_SOFT_TISSUE_HU = (-160, 240)
_BODY_HU, _BODY_GRAY_LEVEL = -300, 8


def iter_reformat_samples(sample: SeriesSample, rendered: RenderedSeries) -> Iterator[SeriesSample]:
    """Yield a coronal and a sagittal series of the whole volume, and of a random part of a long one."""
    frames = sample.frames
    length_mm = frames[-1].position - frames[0].position
    is_volume = len(frames) >= _MIN_SLICE_COUNT and _MIN_LENGTH_MM <= length_mm <= _MAX_SLICE_INTERVAL_MM * len(frames)
    spacing = numbers(rendered.header, "PixelSpacing", 2)
    is_uniform = len({(frame.picture.size, frame.phase) for frame in frames}) == 1
    if rendered.plane != "axial" or not is_volume or not is_uniform or not spacing:
        return
    spans = [slice(0, len(frames))]
    if length_mm > _MIN_CROPPED_LENGTH_MM:
        rng = np.random.default_rng(zlib.crc32(sample.name.encode()))
        span_length = len(frames) // 2
        spans += [slice(0, span_length), slice(start := int(rng.integers(span_length)), start + span_length)]
    for span in spans:
        for plane in ("coronal", "sagittal"):
            yield _reslice(sample, span, plane, spacing[1])


def _reslice(sample: SeriesSample, span: slice, plane: str, pixel_spacing_mm: float) -> SeriesSample:
    source_frames = sample.frames[span]
    hounsfield = [frame.hounsfield for frame in source_frames if frame.hounsfield is not None]
    is_ct = len(hounsfield) == len(source_frames)
    slices = hounsfield if is_ct else [np.asarray(frame.picture.convert("L")) for frame in source_frames]
    # The axes are: superior to inferior, the normal of `plane`, and the image row.
    volume = np.stack(slices)[::-1].astype(np.float32)
    volume = volume if plane == "coronal" else volume.swapaxes(1, 2)
    length_mm = source_frames[-1].position - source_frames[0].position
    height = round(length_mm / (GRID_SPACING_MM if is_ct else pixel_spacing_mm))
    body_profile = (volume > (_BODY_HU if is_ct else _BODY_GRAY_LEVEL)).sum((0, 2)).cumsum()
    frames = []
    for index in np.searchsorted(body_profile, body_profile[-1] * np.array(_SLICE_FRACTIONS)):
        values = np.asarray(Image.fromarray(volume[:, index]).resize((volume.shape[2], height)))
        pixels = apply_window(values, *(_SOFT_TISSUE_HU if is_ct else (0, 255)))
        frames.append(Frame(Image.fromarray(pixels), hounsfield=values.astype(np.int16) if is_ct else None))
    slice_interval_mm = length_mm / (len(source_frames) - 1)
    extents_mm = {
        name: float(extent)
        for spec in ATTRIBUTES.values()
        if spec.is_multi_label
        for name, extent in zip(
            spec.label_names, slice_interval_mm * sample.targets[spec.id][span, :, SHOWN].sum(0), strict=True
        )
    }
    main_regions = tuple(name for name in BODY_REGION.label_names if extents_mm[name] >= _MIN_MAIN_REGION_MM)
    targets = {spec.id: _build_target(spec, sample, plane, main_regions, extents_mm) for spec in ATTRIBUTES.values()}
    return replace(
        sample,
        name=f"{sample.name}/{plane}/{span.start}-{span.stop}",
        origin="reformat",
        frames=frames,
        served_indices=range(len(frames)),
        targets={name: np.repeat(target[np.newaxis], len(frames), 0) for name, target in targets.items()},
        main_labels={BODY_REGION.id: main_regions},
    )


def _build_target(
    spec: AttributeSpec, sample: SeriesSample, plane: str, main_regions: tuple[str, ...], extents_mm: dict[str, float]
) -> np.ndarray:
    if spec is PLANE:
        return build_label_target(spec, [plane])
    if not spec.is_multi_label:
        return sample.targets[spec.id][0]
    # A plane may or may not intersect an organ that the volume contains, or the spine.
    contained = [name for name, extent in extents_mm.items() if extent]
    return build_visibility_target(spec, main_regions, main_regions, unknown=[*contained, "spine"], nearby=contained)

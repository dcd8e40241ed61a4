"""Samples from labelled DICOM series."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from medvqa_monai.datasets.scanner import ScannerRecord
from medvqa_monai.dicom.frames import RenderedSeries, render_series
from medvqa_monai.dicom.sampling import list_main_stack, measure_unsampled_distances, sample_frame_indices
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.errors import MedVQAError
from medvqa_monai.schema.attributes import ATTRIBUTES, BODY_REGION, MODALITY, NEARBY_MARGIN_MM, PLANE, AttributeSpec
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.attributes.targets import PARALLEL_REGIONS, build_label_target, build_visibility_target

# For a series without slice ranges, by modality and region: the organs that it shows, and those that it may show.
_IMPLIED_ORGANS: dict[tuple[str, ...], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("mr", "head"): (("brain",), ()),
    ("mr", "chest"): ((), ("heart", "lung", "liver", "spleen", "kidney")),
    ("mr", "spine"): ((), ("kidney",)),
    ("x-ray", "chest"): (("lung", "heart"), ()),
    **{(modality, "extremity"): ((), ()) for modality in MODALITY.label_names},
    **{(modality, "pelvis"): ((), ()) for modality in MODALITY.label_names},
}


def render_all_frames(record: ScannerRecord) -> RenderedSeries:
    """Render every frame of the main stack.

    Raises:
        MedVQAError: If the directory does not hold exactly one series, or a file is damaged.
    """
    studies, skipped = find_studies(record.directory, need_uids=False)
    series = [series for study in studies for series in study.series]
    if len(series) != 1:
        raise MedVQAError(f"{record.directory} holds {len(series)} DICOM series; expected 1")
    rendered = render_series(series[0], sys.maxsize)
    if failures := [file for file in skipped + rendered.skipped if file.failed]:
        raise MedVQAError(f"{failures[0].path}: {failures[0].reason}")
    return rendered


def build_scanner_sample(record: ScannerRecord, rendered: RenderedSeries) -> SeriesSample:
    locations, _ = list_main_stack(rendered.series)
    served_indices = sample_frame_indices(locations)
    frames = list(rendered.frames)
    for index, distance in zip(served_indices, measure_unsampled_distances(locations, served_indices), strict=True):
        frames[index] = replace(frames[index], unsampled_distance_mm=distance)
    indices_by_path = {str(path): index for index, path in enumerate(sorted(record.directory.iterdir()))}
    file_indices = [indices_by_path.get(str(location.instance.path), -1) for location in locations]
    shown_masks = {label: np.isin(file_indices, indices) for label, indices in (record.slice_ranges or {}).items()}
    positions = np.array([frame.position for frame in frames])
    targets = {}
    for spec in ATTRIBUTES.values():
        if spec.is_multi_label and shown_masks:
            targets[spec.id] = _build_range_targets(spec, record, shown_masks, positions)
        else:
            targets[spec.id] = np.repeat(_build_series_target(spec, record)[np.newaxis], len(frames), 0)
    regions = record.labels.get(BODY_REGION.id, ())
    regions = tuple(name for name in regions if name in shown_masks) if shown_masks else regions
    # A short axial series with several regions lies at their border, and any of them is correct.
    is_at_border = len(regions) > 1 and rendered.plane == "axial" and np.ptp(positions) < 2 * NEARBY_MARGIN_MM
    main_labels = {} if is_at_border or (len(regions) > 1 and not shown_masks) else {BODY_REGION.id: regions}
    name = record.directory.name
    return SeriesSample(
        name, record.patient, record.collection, "scanner", frames, served_indices, targets, main_labels
    )


def _build_series_target(spec: AttributeSpec, record: ScannerRecord) -> np.ndarray:
    labels: Sequence[str] = record.labels.get(spec.id, ())
    if not spec.is_multi_label:
        return build_label_target(spec, labels)
    regions = record.labels.get(BODY_REGION.id, ())
    if labels:
        return build_visibility_target(spec, regions, labels if len(labels) == 1 else (), unknown=labels)
    key = (*record.labels.get(MODALITY.id, ()), *regions)
    shown, unknown = _IMPLIED_ORGANS.get(key, ((), spec.label_names))
    return build_visibility_target(spec, regions, shown, unknown=unknown)


def _build_range_targets(
    spec: AttributeSpec, record: ScannerRecord, shown_masks: Mapping[str, np.ndarray], positions: np.ndarray
) -> np.ndarray:
    is_axial = record.labels.get(PLANE.id) == ("axial",)
    is_axial_ct = is_axial and record.labels.get(MODALITY.id) == ("ct",)
    targets = []
    for index, position in enumerate(positions):
        shown = [label for label, mask in shown_masks.items() if mask[index]]
        nearby, distant = [], []
        is_interior = min(position - positions[0], positions[-1] - position) > NEARBY_MARGIN_MM
        for label in spec.label_names:
            if not is_axial or label in PARALLEL_REGIONS:
                continue
            label_positions = positions[shown_masks[label]] if label in shown_masks else positions[:0]
            if (np.abs(label_positions - position) <= NEARBY_MARGIN_MM).any():
                nearby.append(label)
            elif is_interior or len(label_positions):
                distant.append(label)
        regions = [label for label in shown if label in BODY_REGION.label_names]
        targets.append(
            build_visibility_target(spec, regions, shown, nearby=nearby, distant=distant, is_axial_ct=is_axial_ct)
        )
    return np.stack(targets)

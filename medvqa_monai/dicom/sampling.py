"""Selection of the frames that represent a series."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from medvqa_monai.dicom.studies import Instance, Series

MIN_FRAME_COUNT, MAX_FRAME_COUNT = 5, 14
_FRAME_INTERVAL_MM = 70
_MAIN_PLANE_FRACTION = 0.6
_MAX_SAMPLED_PHASE_COUNT, _MIN_FRAMES_PER_PHASE = 4, 3
_MIN_PASS_LENGTH = 5


class FrameLocation(NamedTuple):
    instance: Instance
    frame_index: int
    position: float
    """Along the normal of the plane, in millimeters."""
    phase: int = 0
    """The index of the pass through the same volume that acquired this frame."""


def list_main_stack(series: Series) -> tuple[list[FrameLocation], str | None]:
    """Return the frames in the main plane, sorted by position and without localizers, and that plane.

    If no plane has 60% of the frames, all frames are returned in instance order, and the plane is None.
    """
    instances = [instance for instance in series.instances if not instance.is_localiser] or series.instances
    locations = [
        FrameLocation(instance, frame_index, placement.position)
        for instance in instances
        for frame_index, placement in enumerate(instance.frames)
    ]
    planes = [placement.plane for instance in instances for placement in instance.frames]
    main_plane, frame_count = Counter(planes).most_common(1)[0]
    if frame_count < _MAIN_PLANE_FRACTION * len(locations):
        return locations, None
    locations = [location for location, plane in zip(locations, planes, strict=True) if plane == main_plane]
    if main_plane is not None:
        phases = _assign_phases([location.position for location in locations])
        locations = [location._replace(phase=phase) for location, phase in zip(locations, phases, strict=True)]
    return sorted(locations, key=lambda location: location.position), main_plane


def sample_frame_indices(locations: Sequence[FrameLocation], frame_count: int | None = None) -> list[int]:
    """Return indices into `locations`: `frame_count` of them, or by default enough for the length and the phases."""
    if frame_count:
        return _sample_evenly(locations, frame_count)
    length_mm = abs(locations[-1].position - locations[0].position)
    frame_count = max(MIN_FRAME_COUNT, math.ceil(min(MAX_FRAME_COUNT, length_mm / _FRAME_INTERVAL_MM)))
    phase_count = 1 + max(location.phase for location in locations)
    if phase_count == 1 or length_mm == 0:
        return _sample_evenly(locations, frame_count)
    phases = np.linspace(0, phase_count - 1, min(phase_count, _MAX_SAMPLED_PHASE_COUNT)).round()
    sampled = []
    for phase in phases:
        indices = [index for index, location in enumerate(locations) if location.phase == phase]
        # The first phase gives the coverage, and the others need only show their enhancement.
        phase_frame_count = _MIN_FRAMES_PER_PHASE if phase else frame_count
        phase_locations = [locations[index] for index in indices]
        sampled += [indices[index] for index in _sample_evenly(phase_locations, phase_frame_count)]
    return sorted(sampled)


def measure_unsampled_distances(locations: Sequence[FrameLocation], indices: Sequence[int]) -> list[float]:
    """Return for each sampled frame the distance in millimeters to the farthest frame that it represents."""
    positions = np.unique([location.position for location in locations])
    sampled_positions, rows = np.unique([locations[index].position for index in indices], return_inverse=True)
    nearest = np.searchsorted((sampled_positions[1:] + sampled_positions[:-1]) / 2, positions)
    distances = np.zeros(len(sampled_positions))
    np.maximum.at(distances, nearest, np.abs(positions - sampled_positions[nearest]))
    return distances[rows].tolist()


def _assign_phases(positions: Sequence[float]) -> list[int]:
    """Return the phase of each frame, given the positions in instance order.

    Passes at different positions are found as long monotonic runs that overlap. Otherwise, the n-th frame at a
    position belongs to the n-th phase.
    """
    runs = _split_monotonic_runs(positions)
    has_long_runs = 1 < len(runs) <= _MAX_SAMPLED_PHASE_COUNT and min(map(len, runs)) >= _MIN_PASS_LENGTH
    if has_long_runs and all(max(min(one), min(two)) < min(max(one), max(two)) for one, two in pairwise(runs)):
        return [phase for phase, run in enumerate(runs) for _ in run]
    repetition_counts: Counter[float] = Counter()
    phases = []
    for position in positions:
        phases.append(repetition_counts[position])
        repetition_counts[position] += 1
    return phases


def _split_monotonic_runs(positions: Sequence[float]) -> list[list[float]]:
    runs = [[positions[0]]]
    for position in positions[1:]:
        run = runs[-1]
        if len(run) > 1 and (position - run[-1]) * (run[-1] - run[-2]) <= 0:
            runs.append([position])
        else:
            run.append(position)
    return runs


def _sample_evenly(locations: Sequence[FrameLocation], frame_count: int) -> list[int]:
    """Sample at equal steps through the positions and, where a position repeats, through its time points."""
    if len(locations) <= frame_count:
        return list(range(len(locations)))
    groups = [list(group) for _, group in groupby(range(len(locations)), lambda index: locations[index].position)]
    indices = set()
    for step in range(frame_count):
        fraction = (step + 0.5) / frame_count
        group = groups[int(fraction * len(groups))]
        # Golden-ratio steps keep the time point independent of the position.
        time_fraction = fraction if len(groups) == 1 else (0.5 + step * 0.382) % 1
        indices.add(group[int(time_fraction * len(group))])
    return sorted(indices)

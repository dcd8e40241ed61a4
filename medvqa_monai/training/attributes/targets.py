"""Partial labels. A target marks the classes that the known labels allow, and the loss maximizes their sum."""

from collections.abc import Collection

import numpy as np

from medvqa_monai.schema.attributes import ABSENT, NEARBY, SHOWN, VISIBILITY_CLASS_COUNT, AttributeSpec

# The regions in whose images a region or organ can be partly visible, or just outside the frame.
_ADJACENT_REGIONS = {
    "head": "head neck spine",
    "neck": "neck head chest spine",
    "chest": "chest neck abdomen breast spine extremity",
    "breast": "breast chest",
    "abdomen": "abdomen chest pelvis breast spine",
    "pelvis": "pelvis abdomen spine extremity",
    "spine": "spine head neck chest abdomen pelvis breast",
    "extremity": "extremity neck chest abdomen pelvis breast",
    "brain": "head neck spine",
    "lung": "neck chest abdomen breast spine extremity",
    "heart": "chest abdomen breast spine",
    "liver": "chest abdomen breast spine",
    "spleen": "chest abdomen breast spine",
    "kidney": "chest abdomen pelvis spine",
}
# These run alongside the trunk, so the position of an axial slice does not exclude them.
PARALLEL_REGIONS = ("breast", "spine", "extremity")


def get_target_shape(spec: AttributeSpec) -> tuple[int, int]:
    """Return the number of softmax groups, and the number of classes in each."""
    label_count = len(spec.labels)
    return (label_count, VISIBILITY_CLASS_COUNT) if spec.is_multi_label else (1, label_count)


def build_label_target(spec: AttributeSpec, allowed_labels: Collection[str]) -> np.ndarray:
    """Return the target of a single-label attribute. Without `allowed_labels`, every class is allowed."""
    return np.array([[not allowed_labels or name in allowed_labels for name in spec.label_names]])


def build_visibility_target(
    spec: AttributeSpec,
    regions: Collection[str],
    shown: Collection[str],
    *,
    unknown: Collection[str] = (),
    nearby: Collection[str] = (),
    distant: Collection[str] = (),
    is_axial_ct: bool = False,
) -> np.ndarray:
    """Return the target of a multi-label attribute for one frame.

    Args:
        spec: The attribute.
        regions: The body regions of the frame. Without any, only `shown` constrains the target.
        shown: Labels that the frame shows.
        unknown: Labels that it may show, if they are adjacent to `regions`.
        nearby: Labels that are known to lie within `NEARBY_MARGIN_MM`.
        distant: Labels that are known to lie beyond it.
        is_axial_ct: If True, adjacent labels may be ABSENT, because volumes with slice ranges teach the distance.
    """
    target = np.zeros(get_target_shape(spec), bool)
    for row, name in zip(target, spec.label_names, strict=True):
        is_adjacent = not set(regions).isdisjoint(_ADJACENT_REGIONS[name].split())
        if name in shown:
            row[SHOWN] = True
        elif not regions:
            row[:] = True
        elif name in distant or not (is_adjacent or name in nearby):
            row[ABSENT] = True
        else:
            row[NEARBY] = True
            row[SHOWN] = name in unknown
            row[ABSENT] = is_axial_ct and name not in (*nearby, *PARALLEL_REGIONS)
    return target

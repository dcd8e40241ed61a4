"""Reading attributes tolerantly: a missing or faulty value is no value."""

import math
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """An attribute's values, however many it has. One that cannot be parsed has none."""
    try:
        value = dataset.get(keyword)
    except (ValueError, OverflowError):
        return []
    return list(value) if isinstance(value, MultiValue | list) else [] if value in (None, "") else [value]


def numbers(dataset: Dataset, keyword: str, count: int | None = None) -> tuple[float, ...]:
    """Empty unless the attribute holds finite numbers, and `count` of them if that is given."""
    try:
        found = tuple(map(float, values(dataset, keyword)))
    except (ValueError, TypeError):
        return ()
    return found if count in (None, len(found)) and all(map(math.isfinite, found)) else ()


def of_frame(header: Dataset, index: int, sequence: str) -> Dataset:
    """The functional group that applies to a frame; in an image that has none, the header itself."""
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or []
    for groups in [*per_frame[index : index + 1], *(header.get("SharedFunctionalGroupsSequence") or [])]:
        if groups.get(sequence):
            return groups[sequence][0]
    return header

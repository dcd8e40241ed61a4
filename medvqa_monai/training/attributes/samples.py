"""The unit of attribute training: the frames of one series, with a target for each frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from medvqa_monai.dicom.frames import Frame

Origin = Literal["scanner", "reformat", "published"]


@dataclass(frozen=True)
class SeriesSample:
    """A labelled series.

    Attributes:
        frames: All frames.
        served_indices: The frames that serving samples. Calibration uses only these.
        targets: For each attribute, the allowed classes: [frames, groups, classes].
        main_labels: For each multi-label attribute, the labels that a correct answer must contain.
    """

    name: str
    patient: str
    collection: str
    origin: Origin
    frames: Sequence[Frame]
    served_indices: Sequence[int]
    targets: Mapping[str, np.ndarray]
    main_labels: Mapping[str, tuple[str, ...]]

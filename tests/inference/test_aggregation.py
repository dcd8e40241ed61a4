import numpy as np
import pytest
from PIL import Image

from medvqa_monai.dicom.frames import Frame
from medvqa_monai.inference.aggregation import aggregate_frames, calibrate_estimate
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.model_folder import AttributeEntry, Calibration
from medvqa_monai.schema.attributes import BODY_REGION, IV_CONTRAST
from medvqa_monai.schema.estimates import ReasonCode

ABSENT, NEARBY, SHOWN = [0.98, 0.01, 0.01], [0.01, 0.98, 0.01], [0.01, 0.01, 0.98]


def make_series(positions, phases=None, unsampled_distance_mm=0, **fields):
    frames = [
        Frame(Image.new("L", (1, 1)), position=position, phase=phase, unsampled_distance_mm=unsampled_distance_mm)
        for position, phase in zip(positions, phases or [0] * len(positions), strict=True)
    ]
    return EncodedSeries(frames, np.ones(len(frames)), np.zeros((len(frames), 1)), **fields)


def aggregate_regions(abdomen_probabilities, series):
    entry = AttributeEntry(labels=["chest", "abdomen"], listing_probability=0.8)
    return aggregate_frames(BODY_REGION, entry, np.array([[SHOWN, frame] for frame in abdomen_probabilities]), series)


def test_region_is_listed_if_one_frame_shows_it():
    assert aggregate_regions([ABSENT, NEARBY, SHOWN], make_series([0, 70, 140])).labels == ("chest", "abdomen")


def test_region_is_not_listed_if_adjacent_frames_exclude_it():
    assert aggregate_regions([ABSENT, ABSENT, SHOWN], make_series([0, 10, 20])).labels == ("chest",)


def test_region_is_denied_if_every_frame_excludes_it():
    abdomen = aggregate_regions([ABSENT] * 3, make_series([0, 70, 140])).label_estimates["abdomen"]
    assert (abdomen.is_present, abdomen.abstention) == (False, None)


@pytest.mark.parametrize(
    ("last_frame", "fields"),
    [(NEARBY, {}), (ABSENT, {"unsampled_distance_mm": 80}), (ABSENT, {"has_omitted_frames": True})],
)
def test_region_is_not_denied_unless_coverage_excludes_it(last_frame, fields):
    estimate = aggregate_regions([ABSENT, ABSENT, last_frame], make_series([0, 70, 140], **fields))
    assert estimate.label_estimates["abdomen"].abstention.code is ReasonCode.NOT_EXCLUDED


@pytest.mark.parametrize(("phases", "expected"), [([0, 0, 0, 1], "yes"), ([0, 0, 0, 0], "no")])
def test_contrast_is_present_if_any_phase_has_it(phases, expected):
    probabilities = np.array([[[0.02, 0.98]]] * 3 + [[[0.98, 0.02]]])
    entry = AttributeEntry(labels=["yes", "no"])
    assert aggregate_frames(IV_CONTRAST, entry, probabilities, make_series([0] * 4, phases)).labels == (expected,)


def test_stratum_without_calibration_is_not_validated():
    series = make_series([0])
    assert calibrate_estimate(aggregate_regions([SHOWN], series), None, series).abstention.code == "not_validated"


def test_calibration_does_not_raise_confidence_of_denial():
    series = make_series([0])
    estimate = aggregate_regions([[0.6, 0.39, 0.01]], series)
    calibrated = calibrate_estimate(estimate, Calibration(intercept=3, threshold=0.8), series)
    assert calibrated.label_estimates["abdomen"].confidence == pytest.approx(0.6)

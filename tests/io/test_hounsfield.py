import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import median_filter

from medvqa_monai.io.hounsfield import _apply_median_filter, compute_histograms
from medvqa_monai.pictures import load_frames
from tests.builders import AXIAL, make_image, save

CT = {"Modality": "CT", "RescaleIntercept": -1024, "RescaleSlope": 1, "PixelSpacing": [0.75, 0.75]}


@given(arrays(np.int16, array_shapes(min_dims=2, max_dims=2, max_side=8)))
def test_median_filter_equals_scipy(values):
    assert (_apply_median_filter(values) == median_filter(values, 3, mode="nearest")).all()


def test_histograms_count_homogeneous_enhancement_and_not_thin_bone():
    vessel, bone = np.full((2, 40, 40), 40, np.int16)
    vessel[10:30, 10:30] = 220
    bone[:, 10:12] = 220
    assert np.exp(compute_histograms(vessel)[4]) == pytest.approx(16**2 / 40**2, abs=0.01)
    assert np.exp(compute_histograms(bone)[4]) < 0.001


@pytest.mark.parametrize(
    "window", [{}, {"RescaleType": "Houndsfield Unit"}, {"WindowCenter": -600, "WindowWidth": 1500}]
)
def test_frame_has_hounsfield_units_on_grid_whatever_the_window(tmp_path, window):
    image = make_image(np.full((64, 64), 1124, np.uint16), ImageOrientationPatient=AXIAL, **CT, **window)
    (frame,) = load_frames(save(image, tmp_path / "ct.dcm"))
    assert frame.hounsfield.shape == (32, 32)
    assert (frame.hounsfield == 100).all()


@pytest.mark.parametrize("change", [{"Modality": "MR"}, {"RescaleType": "MGML"}, {"PixelSpacing": None}])
def test_frame_has_no_hounsfield_units_without_unit_or_spacing(tmp_path, change):
    (frame,) = load_frames(save(make_image(**CT | change), tmp_path / "image.dcm"))
    assert frame.hounsfield is None

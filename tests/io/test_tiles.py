import numpy as np
import pytest
from PIL import Image

from medvqa_monai.io.tiles import split_long_frame
from medvqa_monai.pictures import load_frames
from tests.builders import AXIAL, CORONAL, make_image, save

GRADIENT = Image.fromarray(np.linspace(0, 255, 400).astype(np.uint8)[:, np.newaxis].repeat(100, 1))


def test_split_long_frame_covers_body_from_top_to_bottom():
    tiles = split_long_frame(GRADIENT, np.zeros((400, 100)))
    assert [tile.size for tile in tiles] == [(100, 200)] * 3
    assert tiles[0].getextrema()[0] == 0
    assert tiles[-1].getextrema()[1] >= 254


def test_split_long_frame_ignores_air_around_short_body():
    hounsfield = np.full((400, 100), -1000)
    hounsfield[100:300] = 40
    assert split_long_frame(GRADIENT, hounsfield) == []


@pytest.mark.parametrize(("orientation", "expected_count"), [(AXIAL, 0), (CORONAL, 1)])
def test_encode_tiles_only_frames_that_are_not_axial(model, tmp_path, orientation, expected_count):
    attributes = {"Modality": "CT", "RescaleIntercept": 0, "RescaleSlope": 1, "PixelSpacing": [16, 16]}
    path = save(make_image(ImageOrientationPatient=orientation, **attributes), tmp_path / "ct.dcm")
    assert len(model.encode(load_frames(path), []).tile_features) == expected_count

import subprocess

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.errors import ImageError
from medvqa_monai.pictures import load_frames
from medvqa_monai.preprocessing import Preprocessing, preprocess
from tests.builders import AXIAL, CORONAL, RAMP, item, make_image, save, tool

WINDOW = {"WindowCenter": 512, "WindowWidth": 1024}
GREYS = RAMP * 255.0 / 1023


@pytest.fixture
def shown(tmp_path):
    return lambda image: pixels_of(save(image, tmp_path / "image.dcm"))


def pixels_of(path, frame=0):
    return np.asarray(load_frames(path)[frame].picture).astype(float)


def rendered(folder):
    return render_series(find_studies(folder)[0][0].series[0])


def stack(folder, count, **attributes):
    for number in range(count):
        geometry = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, number]}
        save(make_image(SOPInstanceUID=f"1.9.{number}", **geometry | attributes), folder / f"{number}.dcm")


def numbers_of(series):
    return [int(frame.ref.sop_instance_uid.split(".")[-1]) for frame in series.frames]


def test_the_first_window_applies_after_the_rescale(shown):
    image = make_image(RescaleSlope=2, RescaleIntercept=-1000, WindowCenter=[24, 0], WindowWidth=[2048, 5])
    assert shown(image) == pytest.approx(GREYS, abs=1)


def test_monochrome1_is_inverted(shown):
    assert shown(make_image(photometric="MONOCHROME1", **WINDOW)) == pytest.approx(255 - GREYS, abs=1)


def test_a_ct_without_a_window_is_shown_as_soft_tissue(shown):
    picture = shown(make_image(Modality="CT", RescaleSlope=1, RescaleIntercept=-500)).ravel()
    assert picture[[340, 540, 740]] == pytest.approx([0, 128, 255], abs=1)


def test_a_lung_window_is_rendered_again_for_the_contrast_question(tmp_path):
    image = make_image(Modality="CT", RescaleSlope=1, RescaleIntercept=-500, WindowCenter=-600, WindowWidth=1500)
    (frame,) = load_frames(save(image, tmp_path / "lung.dcm"))
    assert np.asarray(frame.picture).ravel()[540] > 230
    assert np.asarray(frame.soft_tissue).ravel()[540] == 128


def test_lookup_tables_apply(shown):
    reverse = item(LUTDescriptor=[1024, 0, 16])
    reverse.add_new("LUTData", "OW", (65535 - 64 * RAMP).tobytes())
    assert shown(make_image(VOILUTSequence=[reverse])) == pytest.approx(255 - GREYS, abs=1)
    image = make_image(ModalityLUTSequence=[reverse], WindowCenter=32768, WindowWidth=65536)
    assert shown(image) == pytest.approx(255 - GREYS, abs=1)


def test_padding_is_black_and_does_not_set_the_range(shown):
    pixels = RAMP.copy()
    pixels[:4] = 60000
    image = make_image(pixels)
    image.add_new("PixelPaddingValue", "US", 60000)
    picture = shown(image)
    assert picture[:4].max() == 0
    assert picture[-1, -1] == 255


def test_palette_indices_become_colours(shown):
    image = make_image(np.eye(4, dtype=np.uint8), "PALETTE COLOR")
    for colour, entries in {"Red": [0, 65535], "Green": [65535, 0], "Blue": [0, 0]}.items():
        image.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [2, 0, 16])
        image.add_new(f"{colour}PaletteColorLookupTableData", "OW", np.array(entries, "<u2").tobytes())
    assert shown(image)[0, :2].tolist() == [[255, 0, 0], [0, 255, 0]]


def test_planar_colour_matches_interleaved(shown):
    colours = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)
    planar = make_image(colours, "RGB", PlanarConfiguration=1, PixelData=colours.transpose(2, 0, 1).tobytes())
    assert (shown(planar) == colours).all()


def test_tall_pixels_are_made_square(shown):
    assert shown(make_image(PixelSpacing=[2, 1])).shape == (32, 16)


def test_an_image_stored_flipped_is_turned_upright(shown):
    flipped = make_image(RAMP[::-1, ::-1].copy(), ImageOrientationPatient=[-1, 0, 0, 0, -1, 0], **WINDOW)
    assert shown(flipped) == pytest.approx(GREYS, abs=1)


def test_enhanced_frames_have_their_own_rescale_and_position(tmp_path):
    groups = [
        item(
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=intercept)],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
        )
        for intercept, height in ((512, 9), (0, 1))
    ]
    shared = item(PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)], FrameVOILUTSequence=[item(**WINDOW)])
    image = make_image(
        np.stack([RAMP] * 2), PerFrameFunctionalGroupsSequence=groups, SharedFunctionalGroupsSequence=[shared]
    )
    lower, upper = load_frames(save(image, tmp_path / "enhanced.dcm"))
    assert (lower.ref.frame, upper.ref.frame) == (2, 1)
    assert (lower.picture.getpixel((0, 0)), upper.picture.getpixel((0, 0))) == (0, 128)


@pytest.mark.parametrize(
    ("program", "flag", "tolerance"),
    [
        *(("dcmconv", flag, 0) for flag in ("+ti", "+tb", "+td")),
        *(("dcmcrle", "-q", 0), ("dcmcjpls", "+el", 0), ("dcmcjpeg", "+e1", 0), ("dcmcjpeg", "+el", 0)),
        *(("dcmcjpeg", "+ee", 4), ("dcmcjpeg", "+eb", 4), ("dcmcjpls", "+en", 2)),
    ],
)
def test_what_dcmtk_encodes_renders_as_the_original(tmp_path, program, flag, tolerance):
    original = save(make_image(bits=12, **WINDOW), tmp_path / "original.dcm")
    subprocess.run([tool(program), flag, original, tmp_path / "recoded.dcm"], check=True)
    assert np.abs(pixels_of(tmp_path / "recoded.dcm") - pixels_of(original)).max() <= tolerance


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEG2000Lossless, lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True)),
        (uid.HTJ2KLossless, lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True)),
    ],
)
def test_jpeg_2000_renders_as_the_original(shown, syntax, encode):
    image = make_image(PixelData=encapsulate([encode(RAMP)]), **WINDOW)
    image.file_meta.TransferSyntaxUID = syntax
    assert shown(image) == pytest.approx(GREYS, abs=1)


def test_frames_are_spread_through_the_series_without_its_localiser(tmp_path):
    stack(tmp_path, 70)
    save(make_image(SOPInstanceUID="1.9.999", ImageOrientationPatient=CORONAL), tmp_path / "scout.dcm")
    series = rendered(tmp_path)
    assert (numbers_of(series), series.plane) == ([7, 21, 35, 49, 63], "axial")


def render_positions(directory, positions):
    for index, position in enumerate(positions):
        geometry = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, position]}
        save(make_image(SOPInstanceUID=f"1.9.{index}", InstanceNumber=index, **geometry), directory / f"{index}")
    return rendered(directory)


@pytest.mark.parametrize(
    ("positions", "get_phase"),
    [
        ([index % 20 for index in range(60)], lambda index: index // 20),
        ([index // 3 for index in range(60)], lambda index: index % 3),
        ([index % 20 + index // 20 / 4 for index in range(60)], lambda index: index // 20),
    ],
    ids=["by phase", "by position", "shifted passes"],
)
def test_render_series_samples_every_phase(tmp_path, positions, get_phase):
    series = render_positions(tmp_path, positions)
    phases = [frame.phase for frame in series.frames]
    assert phases == list(map(get_phase, numbers_of(series)))
    assert [phases.count(phase) for phase in range(3)] == [5, 3, 3]


@pytest.mark.parametrize(("length_mm", "expected_mm"), [(340, 30), (2000, 70)])
def test_render_series_measures_distance_to_unsampled_frames(tmp_path, length_mm, expected_mm):
    frames = render_positions(tmp_path, range(0, length_mm + 1, 10)).frames
    assert max(frame.unsampled_distance_mm for frame in frames) == expected_mm


def test_a_tilted_gantry_is_still_axial(tmp_path):
    stack(tmp_path, 3, ImageOrientationPatient=[1, 0, 0, 0, 0.866, -0.5])
    assert rendered(tmp_path).plane == "axial"


def test_a_frame_that_cannot_be_decoded_gives_way_to_its_neighbour(tmp_path):
    stack(tmp_path, 70)
    geometry = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, 35]}
    broken = make_image(SOPInstanceUID="1.9.35", PixelData=encapsulate([b"not a picture!"]), **geometry)
    broken.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    save(broken, tmp_path / "35.dcm")
    series = rendered(tmp_path)
    assert numbers_of(series) == [7, 21, 36, 49, 63]
    assert [(each.path, each.failed) for each in series.skipped] == [(str(tmp_path / "35.dcm"), True)]


def test_a_sixteen_bit_png_keeps_its_greys(tmp_path):
    Image.fromarray(RAMP * 60).save(tmp_path / "deep.png")
    assert pixels_of(tmp_path / "deep.png") == pytest.approx(GREYS, abs=1)


def test_a_file_that_is_no_picture_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(ImageError, match=r"notes\.txt is not a DICOM, PNG or JPEG"):
        load_frames(tmp_path / "notes.txt")


def test_cropping_makes_the_black_surround_irrelevant():
    body = np.full((100, 100), 200, np.uint8)
    narrow, wide = (preprocess(Image.fromarray(np.pad(body, pad)), Preprocessing(crop=True)) for pad in (20, 300))
    assert (narrow == wide).all()
    assert (wide > 0.5).mean() > 0.7


@pytest.mark.parametrize(("spacing", "frames"), [(5, 5), (12, 7), (50, 14)])
def test_a_longer_scan_gets_more_frames(tmp_path, spacing, frames):
    for number in range(40):
        place = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, spacing * number]}
        save(make_image(**place), tmp_path / f"{number}.dcm")
    assert len(rendered(tmp_path).frames) == frames

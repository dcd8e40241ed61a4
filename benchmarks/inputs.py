"""Studies for the benchmarks, made from the pictures of sample_dicoms/ at the sizes that scanners write."""

import copy
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from tests.builders import SAMPLES, item

_PRIVATE_ELEMENTS = 100  # About what a vendor adds to each header.
_ENCODERS: dict[uid.UID, Callable[[np.ndarray], bytes]] = {
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, level=0, codecformat="j2k", reversible=True),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
}


@cache
def _sources(sample: str, size: tuple[int, int], syntax: uid.UID) -> list[Dataset]:
    images = [pydicom.dcmread(path) for path in sorted((SAMPLES / sample).iterdir())]
    noise = np.random.default_rng(0).integers(0, 8, size[::-1])  # Without it, they would compress far too well.
    for image in images[: 1 if max(size) > 512 else None]:
        stored = image.pixel_array
        pixels = np.asarray(Image.fromarray(stored.astype("f4")).resize(size, Image.Resampling.BILINEAR))
        if lowest := min(0, int(stored.min())):
            image.RescaleIntercept += lowest
        pixels = (pixels - lowest + noise).astype(np.uint16)
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        if syntax in _ENCODERS:
            image.file_meta.TransferSyntaxUID = syntax
            image.PixelData = encapsulate([_ENCODERS[syntax](pixels)])
        block = image.private_block(0x0019, "BENCHMARK", create=True)
        for number in range(_PRIVATE_ELEMENTS):
            block.add_new(number, "DS", number)
    return images[: 1 if max(size) > 512 else None]


def make_study(
    folder: Path,
    series: int,
    slices: int,
    sample: str = "chest/axial",
    size: tuple[int, int] = (512, 512),
    syntax: uid.UID = uid.ExplicitVRLittleEndian,
    **attributes: object,
) -> Path:
    sources, study_uid = _sources(sample, size, syntax), uid.generate_uid()
    for number in range(1, series + 1):
        series_uid = uid.generate_uid()
        (folder / str(number)).mkdir(parents=True)
        for position in range(slices):
            image = sources[position * len(sources) // slices]
            image.update(attributes | {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid})
            image.SeriesNumber, image.SOPInstanceUID = number, uid.generate_uid()
            image.InstanceNumber, image.ImagePositionPatient = position + 1, [0, 0, position]
            image.save_as(folder / str(number) / f"{position}.dcm", enforce_file_format=True)
    return folder


def make_enhanced(folder: Path, frames: int = 300) -> Path:
    sources = _sources("chest/axial", (512, 512), uid.ExplicitVRLittleEndian)
    image = copy.deepcopy(sources[0])
    image.SOPClassUID, image.NumberOfFrames = uid.EnhancedCTImageStorage, frames
    image.PixelData = b"".join(sources[place * len(sources) // frames].PixelData for place in range(frames))
    image.PerFrameFunctionalGroupsSequence = [
        item(
            FrameContentSequence=[item(InStackPositionNumber=place + 1, DimensionIndexValues=[1, place + 1])],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, place])],
            PlaneOrientationSequence=[item(ImageOrientationPatient=image.ImageOrientationPatient)],
            PixelValueTransformationSequence=[item(RescaleIntercept=image.RescaleIntercept, RescaleSlope=1)],
        )
        for place in range(frames)
    ]
    (folder / "1").mkdir(parents=True)
    image.save_as(folder / "1/0.dcm", enforce_file_format=True)
    return folder


def write_questions(path: Path, count: int) -> Path:
    frames = ("Is this {}?", "Is the image {}?", "Is this scan {}?", "Is the study {}?", "Is the picture {}?")
    things = ["axial", "coronal", "sagittal", "lateral", "oblique", "a CT", "an MRI", "an x-ray", "a mammogram"]
    things += ["an ultrasound", "an angiogram", "T1 weighted", "T2 weighted", "FLAIR", "contrast enhanced"]
    things += [f"of the {part}" for part in ("head", "neck", "chest", "abdomen", "pelvis")]
    path.write_text("\n".join([frame.format(thing) for frame in frames for thing in things][:count]))
    return path


STUDIES: dict[str, Callable[[Path], Path]] = {
    "radiograph": partial(
        make_study, series=1, slices=1, sample="chest/coronal", size=(2048, 2048), Modality="DX",
        SOPClassUID=uid.DigitalXRayImageStorageForPresentation,
    ),
    "mammogram": partial(
        make_study, series=1, slices=1, sample="chest/coronal", size=(2400, 3000), Modality="MG",
        SOPClassUID=uid.DigitalMammographyXRayImageStorageForPresentation,
    ),
    "CT, 600 slices": partial(make_study, series=3, slices=200),
    "CT, 6,000 slices": partial(make_study, series=3, slices=2000),
    "JPEG 2000, 100 slices": partial(make_study, series=1, slices=100, syntax=uid.JPEG2000Lossless),
    "JPEG-LS, 100 slices": partial(make_study, series=1, slices=100, syntax=uid.JPEGLSLossless),
    "enhanced CT, 300 frames": make_enhanced,
    "MR, 40 series of 20": partial(make_study, series=40, slices=20, sample="brain/axial", size=(256, 256)),
}  # fmt: skip

"""One frame as a viewer would show it (DICOM PS3.4 N.2: modality LUT, VOI LUT, presentation)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_windowing, as_pixel_options, get_decoder

from medvqa_monai.dicom import codecs
from medvqa_monai.dicom.attributes import numbers, of_frame
from medvqa_monai.dicom.files import OpenImage
from medvqa_monai.errors import ImageError
from medvqa_monai.io.hounsfield import AIR_HU

Window = tuple[float, float]
"""Centre and width."""
SOFT_TISSUE: Window = (40, 400)
_WIDEST_FOR_CONTRAST, _SAMPLE_SIDE = 700, 256
_MAX_HU = 3071


def decode(image: OpenImage, index: int) -> np.ndarray:
    """The stored values of one frame; colour as RGB."""
    syntax, start = image.header.file_meta.TransferSyntaxUID, image.pixels.tell()
    options: Any = {"samples_per_pixel": 1, "planar_configuration": 0, "bits_stored": image.header.BitsAllocated}
    options |= {name: value for name, value in as_pixel_options(image.header).items() if value is not None}
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError as error:
        raise ImageError(f"its transfer syntax cannot be decoded: {syntax.name}") from error
    try:
        stored, described = decoder.as_array(
            image.pixels,
            index=index,
            decoding_plugin=codecs.PLUGIN if syntax in codecs.SYNTAXES else "",
            **options | {"pixel_keyword": image.keyword, "pixel_vr": image.vr},
        )
    except Exception as error:  # Each codec raises its own.
        cause = str(error).splitlines()[-1].strip().removeprefix(f"{codecs.PLUGIN}: ") if str(error) else repr(error)
        raise ImageError(f"damaged: its pixels cannot be decoded ({cause})") from error
    finally:
        image.pixels.seek(start)
    is_mislabelled = described.get("pixel_representation") == 1 and stored.dtype.kind == "u"
    return stored.view(f"i{stored.itemsize}") if is_mislabelled else stored


def render(stored: np.ndarray, header: Dataset, index: int = 0, window: Window | None = None) -> np.ndarray:
    """8-bit grey or RGB. `window` replaces the header's own."""
    if header.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(stored, header)[..., :3]
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    if stored.ndim == 3:
        return (stored >> max(0, (header.get("BitsStored") or 8) - 8)).astype(np.uint8)
    sample = stored[:: 1 + len(stored) // _SAMPLE_SIDE, :: 1 + stored.shape[1] // _SAMPLE_SIDE]
    shown = _modality_values(sample[~_is_padding(sample, header)], header, index)
    to_grey = _window_function(window) if window else _voi_function(shown, header, index)
    inverted = header.PhotometricInterpretation == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE"

    def display(values: np.ndarray) -> np.ndarray:
        grey = np.nan_to_num(to_grey(_modality_values(values, header, index))).clip(0, 255)
        return np.where(_is_padding(values, header), 0, 255 - grey if inverted else grey).round().astype(np.uint8)

    if stored.dtype.kind == "f" or stored.dtype.itemsize > 2:
        return display(stored)
    # Through a table, whose negative indices count from its end just as two's complement does.
    return display(np.arange(256**stored.dtype.itemsize).astype(stored.dtype))[stored]


def needs_soft_tissue(header: Dataset, index: int) -> bool:
    """A lung or bone window hides contrast."""
    window = _header_window(of_frame(header, index, "FrameVOILUTSequence"))
    return _is_hounsfield(header, index) and window is not None and window[1] > _WIDEST_FOR_CONTRAST


def convert_to_hounsfield(stored: np.ndarray, header: Dataset, index: int) -> np.ndarray | None:
    """Return a CT frame in HU with its padding as air, or None if the stored values do not map to HU."""
    source = of_frame(header, index, "PixelValueTransformationSequence")
    # Iodine, electron density and similar maps have the modality CT and another unit. US is "unspecified".
    unit = str(source.get("RescaleType") or "HU").strip().upper()
    # Some workstations write "Hounsfield Unit", or "Houndsfield Unit", in their reformats.
    has_other_unit = unit not in ("HU", "US") and not unit.startswith("HOUN")
    if stored.ndim != 2 or has_other_unit or not _is_hounsfield(header, index):
        return None
    return np.where(_is_padding(stored, header), AIR_HU, _modality_values(stored, header, index)).clip(AIR_HU, _MAX_HU)


def _modality_values(stored: np.ndarray, header: Dataset, index: int) -> np.ndarray:
    source = of_frame(header, index, "PixelValueTransformationSequence")
    if source.get("ModalityLUTSequence"):
        return _look_up(stored, source.ModalityLUTSequence[0], header)[0]
    (slope,), (intercept,) = numbers(source, "RescaleSlope", 1) or (1,), numbers(source, "RescaleIntercept", 1) or (0,)
    return stored.astype(np.float32) * (slope or 1) + intercept


def _voi_function(shown: np.ndarray, header: Dataset, index: int) -> Callable[[np.ndarray], np.ndarray]:
    """The first that shows anything: the header's table, its first window, soft tissue for CT, the frame's range."""
    source = of_frame(header, index, "FrameVOILUTSequence")
    choices: list[Callable[[np.ndarray], np.ndarray]] = []
    if source.get("VOILUTSequence"):
        choices.append(lambda values: 255 * np.divide(*_look_up(values, source.VOILUTSequence[0], header)))
    if window := _header_window(source):
        choices.append(_window_function(window, source.get("VOILUTFunction")))
    if _is_hounsfield(header, index):
        choices.append(_window_function(SOFT_TISSUE))
    for choice in choices:
        if shown.size and np.ptp(choice(shown)):
            return choice
    # Eight bits that use their range were windowed before they were stored.
    if not shown.size or (header.BitsAllocated == 8 and shown.min() >= 0 and 63 < shown.max() <= 255):
        return lambda values: values
    low, high = np.percentile(shown, [0.5, 99.5])
    low, high = (low, high) if high > low else (shown.min(), shown.max())
    return lambda values: 255 * (values - low) / (high - low or 1)


def _header_window(source: Dataset) -> Window | None:
    pairs = zip(numbers(source, "WindowCenter"), numbers(source, "WindowWidth"), strict=False)
    return next((pair for pair in pairs if pair[1] > 0), None)


def _window_function(window: Window, function: str | None = None) -> Callable[[np.ndarray], np.ndarray]:
    settings = Dataset()  # pydicom scales its output to the stored range, so describe an 8-bit one.
    settings.PhotometricInterpretation, settings.BitsStored, settings.PixelRepresentation = "MONOCHROME2", 8, 0
    settings.WindowCenter, settings.WindowWidth = (f"{number:.9g}" for number in window)
    is_exact = function == "LINEAR_EXACT" or window[1] <= 1
    settings.VOILUTFunction = "SIGMOID" if function == "SIGMOID" else "LINEAR_EXACT" if is_exact else "LINEAR"

    def to_grey(values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return apply_windowing(values, settings)

    return to_grey


def _look_up(values: np.ndarray, table: Dataset, header: Dataset) -> tuple[np.ndarray, int]:
    """The table's outputs, and the greatest it could give. pydicom's own lookup wraps round in 8-bit tables."""
    count, first, bits = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        width = 1 if len(entries) < 2 * (count % 65536 or 65536) else 2
        entries = np.frombuffer(entries, f"{'>' if header.original_encoding[1] is False else '<'}u{width}")
    entries = np.asarray(entries, np.float32).ravel()
    positions = np.nan_to_num(values.astype(np.float32) - first).clip(0, len(entries) - 1).round().astype(np.int32)
    return entries[positions], max(2**bits - 1, int(entries.max()))


def _is_hounsfield(header: Dataset, index: int) -> bool:
    source = of_frame(header, index, "PixelValueTransformationSequence")
    is_section = header.get("Modality") == "CT" and "LOCALIZER" not in (header.get("ImageType") or ())
    return is_section and "RescaleIntercept" in source and header.BitsAllocated > 8


def _is_padding(stored: np.ndarray, header: Dataset) -> np.ndarray:
    prefixes = ("", "Float", "DoubleFloat")
    limits = [
        n for p in prefixes for name in ("Value", "RangeLimit") for n in numbers(header, f"{p}PixelPadding{name}")
    ]
    if stored.dtype.kind == "i":
        # Some writers store a negative padding value as unsigned.
        limits = [limit - 65536 if limit > 32767 else limit for limit in limits]
    padding = (stored >= min(limits)) & (stored <= max(limits)) if limits else np.zeros(stored.shape, bool)
    return padding | ~np.isfinite(stored)

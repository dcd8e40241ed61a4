"""Opening one DICOM file: its header, and a stream at its pixel data. The pixels are checked for length, not read."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_file_meta_info

from medvqa_monai.errors import ImageError, MedVQAError, NotAnImage
from medvqa_monai.results import UNREADABLE

MAX_PIXELS, MAX_FRAMES, MAX_INFLATED_BYTES = 2**26, 50_000, 2**28
UNDEFINED_LENGTH = 0xFFFFFFFF
MANUFACTURER = "medvqa-monai"
_PIXEL_KEYWORDS = {0x0010: "PixelData", 0x0008: "FloatPixelData", 0x0009: "DoubleFloatPixelData"}
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_NOT_PICTURES = ("RT ", "Segmentation", "Spectroscopy", "Surface", "Raw Data")
_PICTURES = ("Image Storage", "Parametric Map", "US Volume")
SIZE_KEYWORDS = [
    *("SOPClassUID", "Manufacturer", "Rows", "Columns", "NumberOfFrames", "BitsAllocated", "SamplesPerPixel"),
    "PhotometricInterpretation",
]


@dataclass(frozen=True)
class OpenImage:
    header: Dataset
    frames: int
    pixels: BinaryIO
    """At the start of the pixel data's value."""
    keyword: str
    vr: str


def is_dicom(start: bytes) -> bool:
    """From the first 132 bytes. A file without a preamble starts with an early element of group 2 or 8."""
    return start[128:132] == b"DICM" or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0")


@contextmanager
def open_image(path: Path, keywords: Sequence[str] | None = None) -> Iterator[OpenImage]:
    """Reads `keywords`, or the whole header. Raises NotAnImage or ImageError, from the caller's block too."""
    try:
        with path.open("rb") as stream:
            yield _open(path, stream, None if keywords is None else [*SIZE_KEYWORDS, *keywords])
    except MedVQAError:
        raise
    except Exception as error:
        # A damaged file can raise anything in the parser, and the message may quote a patient's details.
        if isinstance(error, OSError) and error.strerror:
            raise ImageError(f"{UNREADABLE}: {error.strerror}") from error
        raise ImageError(f"damaged: its header cannot be parsed ({type(error).__name__})") from error


def _open(path: Path, stream: BinaryIO, keywords: list[str] | None) -> OpenImage:
    start = stream.read(512)
    if not is_dicom(start):
        if path.suffix.lower() == ".dcm" or (0 < len(start) < 132 and not start[:128].strip(b"\0")):
            raise ImageError("damaged: the file is empty" if not start else "damaged: it does not start as DICOM does")
        raise NotAnImage("not a DICOM file")
    if uid.DeflatedExplicitVRLittleEndian.encode() in start:
        _check_inflated_size(path, stream)
    stream.seek(0)
    header = pydicom.dcmread(stream, stop_before_pixels=True, force=True, specific_tags=keywords)  # type: ignore[arg-type]
    if "TransferSyntaxUID" not in header.file_meta:
        implicit = header.original_encoding[0]
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    syntax = header.file_meta.TransferSyntaxUID
    # pydicom parses a deflated file from a buffer of its own.
    pixels: BinaryIO = header.buffer if syntax == uid.DeflatedExplicitVRLittleEndian else stream  # type: ignore[assignment]
    element = pixels.read(8)
    frames = count_frames(header, has_pixels=len(element) == 8)
    if syntax in uid.MPEGTransferSyntaxes:
        raise NotAnImage(f"a video ({syntax.name}), and only still images are read")
    order = "<" if header.original_encoding[1] else ">"
    _, number, length = struct.unpack(f"{order}HHL", element)
    vr = "OW"
    if element[4:6] in (b"OB", b"OW", b"OF", b"OD", b"UN") and not header.original_encoding[0]:
        vr, (length,) = element[4:6].decode(), struct.unpack(f"{order}L", pixels.read(4))
    _check_complete(header, frames, pixels, length)
    return OpenImage(header, frames, pixels, _PIXEL_KEYWORDS[number], vr)


def count_frames(header: Dataset, *, has_pixels: bool) -> int:
    """Raises NotAnImage, or ImageError for an image that is past a limit or has no size."""
    _refuse_other_objects(header, has_pixels=has_pixels)
    return _check_size(header)


def _refuse_other_objects(header: Dataset, *, has_pixels: bool) -> None:
    kind = uid.UID(header.get("SOPClassUID") or getattr(header, "file_meta", {}).get("MediaStorageSOPClassUID") or "")
    if header.get("Manufacturer") == MANUFACTURER:
        raise NotAnImage("not an image: one of this program's own reports")
    is_known = kind.type == "SOP Class"
    is_picture = any(word in kind.name for word in _PICTURES) and not any(word in kind.name for word in _NOT_PICTURES)
    if is_known and not is_picture:
        raise NotAnImage(f"not an image: {kind.name}")
    if not has_pixels and not is_known and "SOPClassUID" in header and "Rows" not in header and _is_private(kind):
        raise NotAnImage("not an image: a private object without pixels")
    if not has_pixels:
        raise ImageError("damaged: it has no pixel data; it may be half copied")


def _is_private(kind: uid.UID) -> bool:
    """The start of a standard UID, cut short, is not a private one."""
    return kind.is_private and not "1.2.840.10008.".startswith(kind)


def _check_size(header: Dataset) -> int:
    for keyword in ("Rows", "Columns", "BitsAllocated"):
        if not header.get(keyword):
            raise ImageError(f"damaged: it has no {keyword}")
    frames = int(header.get("NumberOfFrames") or 1)
    if header.Rows * header.Columns > MAX_PIXELS:
        raise ImageError(f"a frame of {header.Columns} x {header.Rows} is past the limit of {MAX_PIXELS:,} pixels")
    if not 0 < frames <= MAX_FRAMES:
        raise ImageError(f"{frames:,} frames is past the limit of {MAX_FRAMES:,} in a file")
    return frames


def _check_complete(header: Dataset, frames: int, pixels: BinaryIO, length: int) -> None:
    start = pixels.tell()
    if length == UNDEFINED_LENGTH:
        if not has_every_fragment(pixels):
            raise ImageError("damaged: its compressed pixel data is truncated; it may be half copied")
    else:
        pixels.seek(0, io.SEEK_END)
        size = pixels.tell()
        samples = 2 if header.get("PhotometricInterpretation") == "YBR_FULL_422" else header.get("SamplesPerPixel") or 1
        needed, held = frames * header.Rows * header.Columns * samples * header.BitsAllocated // 8, size - start
        if min(held, length) < needed:
            raise ImageError(f"damaged: its pixel data is truncated ({min(held, length):,} of {needed:,} bytes)")
    pixels.seek(start)


def has_every_fragment(pixels: BinaryIO) -> bool:
    """Steps from the start of compressed pixel data to its end."""
    while (item := pixels.read(8))[:4] == _ITEM and len(item) == 8:
        pixels.seek(struct.unpack("<L", item[4:])[0], io.SEEK_CUR)
    return item[:4] == _END_OF_ITEMS


def _check_inflated_size(path: Path, stream: BinaryIO) -> None:
    """pydicom inflates a whole file in memory, whatever size that comes to."""
    meta = read_file_meta_info(path)
    if meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian:
        return
    stream.seek(144 + meta.FileMetaInformationGroupLength)
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while chunk := stream.read(2**14):
        if (size := size + len(inflater.decompress(chunk))) > MAX_INFLATED_BYTES:
            raise ImageError(f"it inflates past the limit of {MAX_INFLATED_BYTES:,} bytes")

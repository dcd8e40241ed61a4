"""A header's raw values, in a third of the time that parsing takes. The slices of a series differ in only a few."""

import io
from collections.abc import Hashable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pydicom import Dataset, uid
from pydicom.filereader import data_element_generator

from medvqa_monai.dicom.files import UNDEFINED_LENGTH, has_every_fragment

_HEAD_BYTES, _SYNTAX, _FUNCTIONAL_GROUPS, _PIXEL_GROUP = 2**15, 0x00020010, 0x5200, 0x7FE0
_IMPLICIT = uid.ImplicitVRLittleEndian.encode() + b"\0"


class Skimmed(NamedTuple):
    shared: Hashable
    """Two files that agree in this agree in every wanted attribute but their own, and both are whole or neither."""
    own: Dataset


def skim(path: Path, wanted: list[Any], own: frozenset[int]) -> Skimmed | None:
    """None for any file out of the ordinary. `own` are those of the `wanted` tags that each slice has for itself."""
    try:
        with path.open("rb") as stream:
            # From memory where the header fits, which spares a system call for each element.
            return _skim(io.BytesIO(stream.read(_HEAD_BYTES)), stream, wanted, own) or _skim(
                stream, stream, wanted, own
            )
    except Exception:  # The full parser will name the cause.
        return None


def _skim(head: BinaryIO, file: BinaryIO, wanted: list[Any], own: frozenset[int]) -> Skimmed | None:
    head.seek(128)
    if head.read(4) != b"DICM":
        return None
    meta = data_element_generator(head, False, True, lambda tag, *_: tag >> 16 != 2)
    syntax = {int(each.tag): each.value for each in meta}[_SYNTAX]
    is_implicit = syntax == _IMPLICIT
    found = data_element_generator(head, is_implicit, True, lambda t, *_: t >> 16 == _PIXEL_GROUP, specific_tags=wanted)
    elements = {int(each.tag): each for each in found}
    pixels = head.read(8 if is_implicit else 12)
    if len(pixels) < 8 or not all(each.is_raw and each.tag >> 16 != _FUNCTIONAL_GROUPS for each in elements.values()):
        return None
    start = file.seek(head.tell())
    is_compressed = int.from_bytes(pixels[-4:], "little") == UNDEFINED_LENGTH
    held = has_every_fragment(file) if is_compressed else file.seek(0, io.SEEK_END) - start
    values = tuple((tag, each.VR, bool(each.value) if tag in own else each.value) for tag, each in elements.items())
    return Skimmed((syntax, pixels, held, values), Dataset({each.tag: each for each in elements.values()}))

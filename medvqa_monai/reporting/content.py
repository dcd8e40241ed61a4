"""SR content items (DICOM PS3.3 C.17.3), each as the bytes of a sequence item in explicit little endian and UTF-8.

A report repeats a few elements thousands of times. As objects they take longer than the model does to answer, so
pydicom encodes each distinct one once.
"""

import struct
from collections.abc import Sequence
from functools import lru_cache

from pydicom import DataElement, config
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import ItemTag, Tag

from medvqa_monai.reporting.codes import Code
from medvqa_monai.schema.estimates import FrameRef

CONTAINS, CONTEXT, MODIFIER = "CONTAINS", "HAS OBS CONTEXT", "HAS CONCEPT MOD"
_CACHED = 4096


def item(**attributes: str | float | list[bytes] | None) -> bytes:
    """A list is a sequence of items. An attribute that is None is left out."""
    given = sorted((keyword_dict[name], value) for name, value in attributes.items() if value is not None)
    body = b"".join(_write(sequence(*each)) if isinstance(each[1], list) else _element(*each) for each in given)  # type: ignore[arg-type]
    return struct.pack("<HHL", ItemTag.group, ItemTag.element, len(body)) + body


def sequence(tag: int | str, items: Sequence[bytes]) -> RawDataElement:
    value = b"".join(items)
    return RawDataElement(Tag(tag), "SQ", len(value), value, 0, False, True)


def container(name: Code, children: list[bytes], *, template_id: str | None = None, is_prose: bool = False) -> bytes:
    return _content(
        "CONTAINER",
        name,
        ContinuityOfContent="SEPARATE" if is_prose else "CONTINUOUS",
        ContentTemplateSequence=[template(template_id)] if template_id else None,
        ContentSequence=children,
    )


@lru_cache(_CACHED)
def text(name: Code, value: str, relationship: str = CONTAINS) -> bytes:
    return _content("TEXT", name, relationship, TextValue=value)


@lru_cache(_CACHED)
def uid(name: Code, value: str, relationship: str = CONTAINS) -> bytes:
    return _content("UIDREF", name, relationship, UID=value)


@lru_cache(_CACHED)
def coded(name: Code, value: Code, relationship: str = CONTAINS) -> bytes:
    return _content("CODE", name, relationship, ConceptCodeSequence=[code(value)])


def number(name: Code, value: float, unit: Code) -> bytes:
    measured = item(MeasurementUnitsCodeSequence=[code(unit)], NumericValue=str(value), FloatingPointValue=value)
    return _content("NUM", name, MeasuredValueSequence=[measured])


@lru_cache(_CACHED)
def image(name: Code, frame: FrameRef) -> bytes:
    return _content("IMAGE", name, ReferencedSOPSequence=[reference(frame)])


def reference(frame: FrameRef) -> bytes:
    return item(
        ReferencedSOPClassUID=frame.sop_class_uid,
        ReferencedSOPInstanceUID=frame.sop_instance_uid,
        ReferencedFrameNumber=frame.frame,
    )


def _content(kind: str, name: Code, relationship: str = CONTAINS, **value: str | list[bytes] | None) -> bytes:
    return item(RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=[code(name)], **value)


@lru_cache(_CACHED)
def code(concept: Code) -> bytes:
    return item(CodeValue=concept.value, CodingSchemeDesignator=concept.scheme_designator, CodeMeaning=concept.meaning)


def template(identifier: str) -> bytes:
    return item(MappingResource="DCMR", TemplateIdentifier=identifier)


@lru_cache(_CACHED)
def _element(tag: int, value: str | float) -> bytes:
    return _write(DataElement(tag, dictionary_VR(tag), value, validation_mode=config.IGNORE))


def _write(element: DataElement | RawDataElement) -> bytes:
    stream = DicomBytesIO()
    stream.is_little_endian, stream.is_implicit_VR = True, False
    write_data_element(stream, element, ["UTF8"])
    return stream.getvalue()

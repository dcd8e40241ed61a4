"""Studies on a DICOMweb server: found by QIDO-RS, described by their metadata, and fetched a frame at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, Any

from dicomweb_client import DICOMwebClient
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.datadict import keyword_dict

from medvqa_monai.dicom.files import SIZE_KEYWORDS, count_frames
from medvqa_monai.dicom.studies import KEYWORDS, Instance, Study, describe_instance, group_studies, require_uids
from medvqa_monai.errors import ImageError, MedVQAError, NotAnImage
from medvqa_monai.pacs.addresses import Tls
from medvqa_monai.pacs.web_client import WebError, open_client, web_errors
from medvqa_monai.results import Skipped

Metadata = dict[str, dict[str, Any]]
PAGE = 200
_STUDY, _SERIES, _INSTANCE, _PER_FRAME = "0020000D", "0020000E", "00080018", "52009230"
_DESCRIBING = {f"{keyword_dict[keyword]:08X}" for keyword in (*KEYWORDS, *SIZE_KEYWORDS)}


class WebSource:
    """Searches at once, so that the reports which a run stores cannot shift its own pages."""

    def __init__(self, url: str, query: Sequence[str], tls: Tls) -> None:
        self.client, filters = open_client(url, tls), dict(map(_parse_filter, query))
        self.name = self.client.base_url
        self.study_uids: dict[str, None] = {}
        offset = 0
        with web_errors():
            # A server may cut a page short, so only an empty one is the last.
            while page := self.client.search_for_studies(limit=PAGE, offset=offset, search_filters=filters):
                found = dict.fromkeys(_value(each, _STUDY) for each in page)
                if found.keys() <= self.study_uids.keys() and len(page) > 1:
                    raise MedVQAError("the DICOMweb server repeats a page of its results; narrow the --query")
                if found.keys() <= self.study_uids.keys():
                    break
                self.study_uids |= found
                offset += len(page)
        if not self.study_uids:
            raise MedVQAError("no study on the DICOMweb server matches")

    def studies(self, skipped: list[Skipped]) -> Iterator[Study]:
        for study_uid in self.study_uids:
            try:
                with web_errors():
                    images = [
                        _RemoteImage(self.client, each) for each in self.client.retrieve_study_metadata(study_uid)
                    ]
            except WebError as error:
                skipped.append(Skipped(f"{self.name}/studies/{study_uid}", str(error), failed=True))
                continue
            instances = []
            for image in images:
                try:
                    instances.append(require_uids(image.describe()))
                except (ImageError, NotAnImage) as error:
                    skipped.append(Skipped.because(image, error))
            yield from group_studies(instances, skipped)


class _RemoteImage:
    def __init__(self, client: DICOMwebClient, metadata: Metadata) -> None:
        self.client, self.metadata, self.lock = client, metadata, Lock()
        self.uids = _value(metadata, _STUDY), _value(metadata, _SERIES), _value(metadata, _INSTANCE)
        self.by_frame = False
        self.whole: IO[bytes] | None = None

    def __str__(self) -> str:
        return "{}/studies/{}/series/{}/instances/{}".format(self.client.base_url, *self.uids)

    def describe(self) -> Instance:
        header = _dataset({tag: value for tag, value in self.metadata.items() if tag in _DESCRIBING})
        try:
            frames = count_frames(header, has_pixels="Rows" in header)
            instance = describe_instance(self, header, frames)
        except (ValueError, TypeError) as error:
            raise ImageError(f"damaged: its header cannot be parsed ({type(error).__name__})") from error
        if "Video" in uid.UID(instance.sop_class_uid).name:
            raise NotAnImage("a video, and only still images are read")
        # A lone frame does not say which colour space the server decoded it to, and metadata leaves out long tables.
        is_plain = str(header.get("PhotometricInterpretation")).startswith("MONOCHROME") and header.BitsAllocated <= 16
        self.by_frame = frames > 1 and is_plain and not _has_lookup_table(self.metadata)
        return instance

    @contextmanager
    def fetch(self, index: int) -> Iterator[tuple[Path, int]]:
        try:
            with web_errors():
                file = _save(self._frame(index)) if self.by_frame else self._whole()
        except WebError as error:
            raise ImageError(f"cannot be fetched: {error}") from error
        yield Path(file.name), 0 if self.by_frame else index

    def _whole(self) -> IO[bytes]:
        with self.lock:
            self.whole = self.whole or _save(self.client.retrieve_instance(*self.uids))
            return self.whole

    def _frame(self, index: int) -> Dataset:
        """An image of that frame alone."""
        groups = self.metadata.get(_PER_FRAME, {}).get("Value", [])[index : index + 1]
        image = _dataset(self.metadata | {_PER_FRAME: {"vr": "SQ", "Value": groups}})
        wanted = (("application/octet-stream", uid.ExplicitVRLittleEndian),)
        (pixels,) = self.client.retrieve_instance_frames(*self.uids, [index + 1], media_types=wanted)
        image.add_new("PixelData", "OW", bytes(pixels))
        image.NumberOfFrames, image.SpecificCharacterSet = 1, "ISO_IR 192"
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        return image


def _dataset(metadata: Metadata) -> Dataset:
    """Without the attributes that cannot be parsed, and without following any link to bulk data."""
    dataset = Dataset()
    for tag, value in metadata.items():
        try:
            dataset.update(Dataset.from_json({tag: value} if tag >= "0008" else {}, lambda _: None))
        except (ValueError, TypeError, KeyError, OverflowError):
            continue
    return dataset


def _has_lookup_table(metadata: Metadata) -> bool:
    items = (item for each in metadata.values() if each.get("vr") == "SQ" for item in each.get("Value") or [])
    return "00283002" in metadata or any(map(_has_lookup_table, items))


def _save(image: Dataset) -> IO[bytes]:
    """A private file that lasts as long as the returned object."""
    file = tempfile.NamedTemporaryFile()  # noqa: SIM115
    image.preamble = bytes(128)
    image.save_as(file)
    file.flush()
    return file


def _value(metadata: Metadata, tag: str) -> str:
    return str((metadata.get(tag, {}).get("Value") or [""])[0])


def _parse_filter(text: str) -> tuple[str, str]:
    """A server would ignore a misspelt key or an empty value, and match every study."""
    keyword, _, value = (part.strip() for part in text.partition("="))
    if keyword not in keyword_dict or not value:
        raise MedVQAError("--query takes a DICOM keyword and a value, such as StudyDate=20260101-20260131")
    return keyword, value

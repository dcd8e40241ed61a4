"""From a folder as it comes to studies and series, reading headers only."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from pydicom import Dataset
from pydicom.datadict import keyword_dict

from medvqa_monai.dicom.attributes import numbers, of_frame, values
from medvqa_monai.dicom.files import SIZE_KEYWORDS, open_image
from medvqa_monai.dicom.geometry import Orientation, orientation_of, plane_and_normal
from medvqa_monai.dicom.skim import skim
from medvqa_monai.dicom.walk import walk
from medvqa_monai.errors import ImageError, NotAnImage
from medvqa_monai.files import short_hash
from medvqa_monai.results import Skipped

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
KEYWORDS = (
    *_UIDS,
    *("PatientID", "PatientName", "PatientBirthDate", "SeriesNumber", "InstanceNumber", "ImageType"),
    *("ImageOrientationPatient", "ImagePositionPatient"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
)
_WANTED_TAGS = [keyword_dict[name] for name in (*KEYWORDS, *SIZE_KEYWORDS)]
_OWN_TAGS = frozenset(keyword_dict[name] for name in ("SOPInstanceUID", "InstanceNumber", "ImagePositionPatient"))
_MOST_REMEMBERED = 256
_parsed: dict[Hashable, tuple["Instance", Orientation]] = {}


class Placement(NamedTuple):
    plane: str | None
    position: float
    """Along the plane's normal, in millimetres."""


class Remote(Protocol):
    """An image on a server. As a string, it is its address."""

    def fetch(self, index: int) -> AbstractContextManager[tuple[Path, int]]:
        """A file that holds this frame, and the frame's index in it. Raises ImageError."""


@dataclass(frozen=True, slots=True)
class Instance:
    path: Path | Remote
    patient: str
    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str
    series_number: float
    number: float
    is_localiser: bool
    frames: tuple[Placement, ...]

    def fetch(self, index: int) -> AbstractContextManager[tuple[Path, int]]:
        return nullcontext((self.path, index)) if isinstance(self.path, Path) else self.path.fetch(index)


@dataclass(frozen=True)
class Series:
    uid: str
    instances: list[Instance]


@dataclass(frozen=True)
class Study:
    uid: str
    patient: str
    """A hash of the patient's ID, name and birth date, which tells apart two who share a study UID."""
    series: list[Series]

    def failed(self, reason: str) -> list[Skipped]:
        return [Skipped(str(each.path), reason, failed=True) for series in self.series for each in series.instances]


class Source(Protocol):
    name: str
    """Where the paths of its images start."""

    def studies(self, skipped: list[Skipped]) -> Iterator[Study]:
        """Adds whatever it cannot use to `skipped`."""


class FolderSource:
    def __init__(self, root: Path, ignore: Path | None = None) -> None:
        self.root, self.ignore, self.name = root.absolute(), ignore, str(root.absolute())

    def studies(self, skipped: list[Skipped]) -> Iterator[Study]:
        found, unused = find_studies(self.root, ignore=self.ignore)
        skipped += unused
        return iter(found)


def study_key(study_uid: str, patient: str) -> str:
    """Names a study in files and logs. A UID cannot: it may hold anything, and two patients may share one."""
    return short_hash(study_uid, patient)


def read_instance(path: Path) -> Instance:
    """Raises NotAnImage or ImageError. A slice like one that was parsed before need only be skimmed."""
    skimmed = skim(path, _WANTED_TAGS, _OWN_TAGS)
    if skimmed and (sibling := _parsed.get(skimmed.shared)) and (instance := _like(sibling, path, skimmed.own)):
        return instance
    instance = parse_instance(path)
    if skimmed:
        sibling = instance, numbers(skimmed.own, "ImageOrientationPatient", 6)
        # The skim stands in only where it has been seen to give what the parser does.
        if _like(sibling, path, skimmed.own) == instance:
            if len(_parsed) > _MOST_REMEMBERED:
                _parsed.clear()
            _parsed[skimmed.shared] = sibling
    return instance


def parse_instance(path: Path) -> Instance:
    with open_image(path, KEYWORDS) as image:
        return describe_instance(path, image.header, image.frames)


def _like(sibling: tuple[Instance, Orientation], path: Path, own: Dataset) -> Instance | None:
    instance, orientation = sibling
    try:
        sop_instance, number = str(own.get("SOPInstanceUID") or ""), (numbers(own, "InstanceNumber") or (0,))[0]
        frames = (_placement(orientation, own),)
    except Exception:  # The parser will name the cause.
        return None
    return replace(instance, path=path, sop_instance_uid=sop_instance, number=number, frames=frames)


def describe_instance(path: Path | Remote, header: Dataset, frame_count: int) -> Instance:
    study, series, sop_class, sop_instance = (str(header.get(keyword) or "") for keyword in _UIDS)
    name = str(header.get("PatientName") or "").casefold().replace("^", " ").split()
    patient = short_hash(str(header.get("PatientID") or ""), " ".join(name), str(header.get("PatientBirthDate") or ""))
    series_number, number = ((numbers(header, keyword) or (0,))[0] for keyword in ("SeriesNumber", "InstanceNumber"))
    is_localiser = "LOCALIZER" in values(header, "ImageType")
    frames = tuple(
        _placement(orientation_of(header, index), of_frame(header, index, "PlanePositionSequence"))
        for index in range(frame_count)
    )
    return Instance(path, patient, study, series, sop_class, sop_instance, series_number, number, is_localiser, frames)


def require_uids(instance: Instance) -> Instance:
    uids = (instance.study_uid, instance.series_uid, instance.sop_class_uid, instance.sop_instance_uid)
    if not all(uids):
        raise ImageError(f"it has no {_UIDS[uids.index('')]}, so a report cannot refer to it")
    return instance


def _placement(orientation: Orientation, position: Dataset) -> Placement:
    (plane, normal), corner = plane_and_normal(orientation), numbers(position, "ImagePositionPatient", 3)
    return Placement(plane, round(sum(a * b for a, b in zip(normal, corner, strict=False)), 1))


def find_studies(
    root: Path, *, ignore: Path | None = None, need_uids: bool = True
) -> tuple[list[Study], list[Skipped]]:
    """Every study under `root`, or in that one file, and every file that was not used. `ignore` is not entered."""
    skipped: list[Skipped] = []
    instances = []
    for found in walk([root], ignore):
        read = found if isinstance(found, Skipped) else try_instance(found.path, need_uids=need_uids)
        skipped.append(read) if isinstance(read, Skipped) else instances.append(read)
    return group_studies(instances, skipped), skipped


def try_instance(path: Path, *, need_uids: bool = True) -> Instance | Skipped:
    try:
        instance = read_instance(path)
        return require_uids(instance) if need_uids else instance
    except (ImageError, NotAnImage) as error:
        return Skipped.because(path, error)


def group_studies(instances: Iterable[Instance], skipped: list[Skipped]) -> list[Study]:
    """The order owes nothing to file names. Second copies of an instance are added to `skipped`."""
    grouped: dict[tuple[str, str], dict[str, dict[str, Instance]]] = defaultdict(lambda: defaultdict(dict))
    for instance in instances:
        series = grouped[instance.study_uid, instance.patient][instance.series_uid]
        first = series.setdefault(instance.sop_instance_uid or str(instance.path), instance)
        if first is not instance:
            skipped.append(Skipped(str(instance.path), "a duplicate: another file has its SOP Instance UID"))
    studies = []
    for (study_uid, patient), by_series in sorted(grouped.items()):
        found = [
            Series(series_uid, sorted(each.values(), key=lambda one: (one.number, one.sop_instance_uid)))
            for series_uid, each in by_series.items()
        ]
        studies.append(Study(study_uid, patient, sorted(found, key=lambda s: (s.instances[0].series_number, s.uid))))
    return studies

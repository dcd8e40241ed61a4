"""A table of labelled DICOM series: `series.csv` beside a `series/` directory. docs/training.md has the columns."""

import csv
import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

from medvqa_monai.datasets.csv_rows import iter_csv_rows
from medvqa_monai.errors import MedVQAError
from medvqa_monai.schema.attributes import ATTRIBUTES, MR_WEIGHTING

TABLE_FILENAME = "series.csv"
_REQUIRED_COLUMNS = ("series", "patient", "collection")
_LABEL_COLUMNS = (*ATTRIBUTES, "mr_sequence", "view")
_TEST_INTERVAL, _MAX_SERIES_PER_TEST_PATIENT = 5, 15
_LABEL_ALIASES = {"pet": "nuclear", "dwi": "diffusion", "adc": "diffusion"}
_LOCALIZER_PLANES = {"coronal": "frontal", "sagittal": "lateral"}
_RADIOGRAPH_PLANES = {"ap": "frontal", "pa": "frontal", "lateral": "lateral"}


@dataclass(frozen=True)
class ScannerRecord:
    """The labels of one series.

    Attributes:
        labels: The labels of each attribute. An attribute without an entry is unknown.
        slice_ranges: For regions and organs, the indices of the files, sorted by name, that show each of them.
    """

    directory: Path
    patient: str
    collection: str
    labels: Mapping[str, tuple[str, ...]]
    slice_ranges: Mapping[str, range] | None = None
    is_test: bool = False


def read_scanner_records(directory: Path) -> list[ScannerRecord]:
    """Read `series.csv` in `directory`, and assign every fifth patient of each collection to the test split.

    Raises:
        MedVQAError: If a column or a series directory is missing, or a label is unknown.
    """
    rows = iter_csv_rows(directory / TABLE_FILENAME, _REQUIRED_COLUMNS, _LABEL_COLUMNS)
    records = [_parse_row(row, directory, location) for location, row in rows]
    test_patients = _select_test_patients(records)
    return [replace(record, is_test=record.patient in test_patients) for record in records]


def _parse_row(row: Mapping[str, str], directory: Path, location: str) -> ScannerRecord:
    series_directory = directory / "series" / row["series"]
    if not series_directory.is_dir():
        raise MedVQAError(f"{location}: the series directory {series_directory} does not exist")
    cells = {column: row[column].casefold() for column in _LABEL_COLUMNS}
    if sequence := cells["mr_sequence"]:
        weighting = _LABEL_ALIASES.get(sequence, sequence)
        cells[MR_WEIGHTING.id] = weighting if weighting in MR_WEIGHTING.label_names else "other"
    if cells["view"] == "localizer":
        # A CT localizer is a radiograph from a CT scanner, so its pixels have no single correct modality.
        cells["modality"] = ""
        cells["plane"] = _LOCALIZER_PLANES.get(cells["plane"], "")
    cells["plane"] = cells["plane"] or _RADIOGRAPH_PLANES.get(cells["view"], "")
    labels = {}
    for spec in ATTRIBUTES.values():
        parts = (part.strip() for part in cells[spec.id].split("+"))
        names = tuple(_LABEL_ALIASES.get(part, part) for part in parts if part)
        if unknown := [name for name in names if name not in spec.label_names]:
            raise MedVQAError(f"{location}: {spec.id} is {unknown[0]!r}; use one of {', '.join(spec.label_names)}")
        if names:
            labels[spec.id] = names
    collection = " ".join(row["collection"].split())
    patient = f"{collection}/{row['patient']}"
    return ScannerRecord(series_directory, patient, collection, labels, _load_slice_ranges().get(row["series"]))


def _select_test_patients(records: list[ScannerRecord]) -> set[str]:
    """The order is that of a hash, so the split depends on neither a seed nor the order of the rows."""
    collections = {record.patient: record.collection for record in records}
    patient_counts = Counter(collections.values())

    def get_sort_key(patient: str) -> tuple[str, str]:
        # Small collections form one group, so that some are held out whole.
        group = collections[patient] if patient_counts[collections[patient]] >= _TEST_INTERVAL else ""
        return group, hashlib.sha256(patient.encode()).hexdigest()

    selected = sorted(collections, key=get_sort_key)[::_TEST_INTERVAL]
    # A patient with many series would dominate the test scores.
    series_counts = Counter(record.patient for record in records)
    return {patient for patient in selected if series_counts[patient] <= _MAX_SERIES_PER_TEST_PATIENT}


@cache
def _load_slice_ranges() -> dict[str, dict[str, range]]:
    """Return the model-labelled slice ranges of the public series, by series name."""
    lines = (files(__package__) / "scanner_ranges.csv").read_text(encoding="utf-8").splitlines()
    ranges: dict[str, dict[str, range]] = {}
    for row in csv.DictReader(lines):
        series_name = row.pop("series")
        bounds = {label: cell.split("-") for label, cell in row.items() if cell}
        ranges[series_name] = {label: range(int(first), int(last) + 1) for label, (first, last) in bounds.items()}
    return ranges

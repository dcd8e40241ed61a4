"""The rows of a table as a spreadsheet saves it, with any common delimiter, title rows and empty rows."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text

_MAX_TITLE_ROW_COUNT = 20


def iter_csv_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the location of each row, for error messages, and its cells by column name.

    Raises:
        MedVQAError: If the file is not a table, a column is missing or repeated, or a `required` cell is empty.
    """
    text = read_text(path)
    try:
        delimiter, header_index, header = _find_header(path, text, required)
        if repeated := [name for name in (*required, *optional) if header.count(name) > 1]:
            raise MedVQAError(f"{path} has two {repeated[0]!r} columns")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        for raw_cells in islice(reader, header_index + 1, None):
            cells = [cell.strip() for cell in raw_cells]
            if not any(cells) or _normalize_names(cells) == header:
                continue
            location = f"{path}, line {reader.line_num}"
            if any(cells[len(header) :]):
                raise MedVQAError(
                    f"{location}: more cells than columns; put quotes round text that holds the separator"
                )
            row = dict.fromkeys((*required, *optional), "") | dict(zip(header, cells, strict=False))
            if empty := [name for name in required if not row[name]]:
                raise MedVQAError(f"{location}: the {empty[0]} is empty")
            yield location, row
    except csv.Error as error:
        raise MedVQAError(f"{path} is not a valid CSV table: {error}") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the delimiter, the index and the names of the row that has the most `required` columns."""
    candidates = [
        (delimiter, index, _normalize_names(row))
        for delimiter in ",;\t|"
        for index, row in enumerate(
            islice(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), _MAX_TITLE_ROW_COUNT)
        )
    ]
    best = max(candidates, key=lambda candidate: len(set(candidate[2]) & set(required)), default=(",", 0, []))
    if missing := [name for name in required if name not in best[2]]:
        raise MedVQAError(f"{path} has no {missing[0]!r} column; its header needs {', '.join(required)}")
    return best


def _normalize_names(cells: Sequence[str]) -> list[str]:
    """Return "body_region" for "Body Region"."""
    return ["_".join(cell.casefold().replace("-", " ").split()) for cell in cells]

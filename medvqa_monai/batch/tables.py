"""The files that a batch writes from its ledger: the rows of `run`, and a table with one row for each series."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict
from itertools import batched
from typing import Any

import pyarrow
from pyarrow import parquet

from medvqa_monai.batch.ledger import Ledger
from medvqa_monai.files import open_atomically
from medvqa_monai.reporting.output import ANSWERS, SKIPPED, write_lines
from medvqa_monai.reporting.records import SeriesRecord

PARQUET, CSV = "series.parquet", "series.csv"
_FIELDS = ("answer", "status", "source", "pixel_answer", "confidence", "header_answer", "audit")
_CELLS_PER_GROUP = 200_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_tables(ledger: Ledger) -> int:
    """Returns the number of series. The table has no paths or descriptions: people put patients' names in those."""
    folder, schema, count = ledger.path.parent, _schema(ledger.question_ids()), 0
    with open_atomically(folder / SKIPPED) as stream:
        write_lines(stream, map(asdict, ledger.skipped()))
    records = (record for record, _ in ledger.series())
    with (
        open_atomically(folder / ANSWERS) as answers,
        open_atomically(folder / CSV) as csv_stream,
        open_atomically(folder / PARQUET) as parquet_stream,
        parquet.ParquetWriter(parquet_stream, schema) as table,
    ):
        text = io.TextIOWrapper(csv_stream, "utf-8-sig", newline="")  # Excel needs the mark to read UTF-8.
        sheet = csv.writer(text)
        sheet.writerow(map(_as_text, schema.names))
        for group in batched(records, 1 + _CELLS_PER_GROUP // len(schema)):
            write_lines(answers, (row for record in group for row in record.rows))
            rows = list(map(_table_row, group))
            table.write_table(pyarrow.Table.from_pylist(rows, schema))
            sheet.writerows([_as_text(row.get(name)) for name in schema.names] for row in rows)
            count += len(group)
        text.detach()
    return count


def _schema(question_ids: Sequence[str]) -> pyarrow.Schema:
    columns = {"study_uid": "string", "series_uid": "string", "files": "int64", "report": "string"}
    for name in question_ids:
        columns |= {f"{name}.{field}": "float64" if field == "confidence" else "string" for field in _FIELDS}
    return pyarrow.schema(list(columns.items()))


def _table_row(record: SeriesRecord) -> dict[str, Any]:
    cells = {f"{row['question_id']}.{field}": row[field] for row in record.rows for field in _FIELDS}
    own = {"study_uid": record.study_uid, "series_uid": record.uid, "files": record.file_count}
    return own | {"report": record.rows[0]["report"]} | cells


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

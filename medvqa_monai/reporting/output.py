"""The output folder: a report for each study, answers.jsonl and skipped.jsonl."""

import json
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from itertools import count, takewhile
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

from filelock import FileLock

from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import open_atomically, write_atomically
from medvqa_monai.reporting.findings import SeriesFindings, StudyFindings
from medvqa_monai.reporting.sr import encode, make_report
from medvqa_monai.results import Skipped

ANSWERS, SKIPPED, LEDGER = "answers.jsonl", "skipped.jsonl", "batch.sqlite"


class OutputFolder:
    """A study that is answered again replaces its report and rows. What other runs wrote of other studies stays."""

    def __init__(self, folder: Path, source: Path | str, *, summary_image: bool = False) -> None:
        self.folder, self.source, self.summary_image = folder, source, summary_image
        self.reports: set[str] = set()
        self.skipped: list[Skipped] = []
        if (folder / LEDGER).exists():
            raise MedVQAError(f"{folder} holds the output of medvqa batch; use that command, or another folder")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._rows = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError as error:
            raise MedVQAError(f"cannot write to {folder}: {error.strerror}") from error

    def add(self, findings: StudyFindings) -> str:
        """Returns the name of the report's file."""
        save_files(self.folder, findings.key, make_files(findings, summary_image=self.summary_image))
        name = report_name(findings.key)
        write_lines(self._rows, (row for series in findings.series for row in rows_of(series, name)))
        self.reports.add(name)
        return name

    def close(self) -> None:
        with FileLock(self.folder / ".lock"), self._rows:
            with open_atomically(self.folder / ANSWERS) as stream:
                _keep_earlier(self.folder / ANSWERS, stream, lambda row: row.get("report") not in self.reports)
                self._rows.seek(0)
                copyfileobj(self._rows, stream)
            with open_atomically(path := self.folder / SKIPPED) as stream:
                _keep_earlier(path, stream, lambda row: not Path(row["path"]).is_relative_to(self.source))
                write_lines(stream, map(asdict, self.skipped))


def report_name(key: str) -> str:
    return f"report-{key}.dcm"


def make_files(findings: StudyFindings, *, summary_image: bool) -> dict[str, bytes]:
    """The report and any summary images, by name."""
    files = {report_name(findings.key): make_report(findings)}
    if summary_image:
        from medvqa_monai.reporting.summary_image import make_summary_images  # highdicom is slow to load.

        pages = enumerate(make_summary_images(findings), 1)
        files |= {_summary_name(findings.key, page): encode(image) for page, image in pages}
    return files


def save_files(folder: Path, key: str, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)
    for outdated in files_of(folder, key):
        if outdated.name not in files:
            outdated.unlink()


def files_of(folder: Path, key: str) -> list[Path]:
    """A study's report and summary images. Listing the folder would take longer with every study in it."""
    pages = (folder / _summary_name(key, page) for page in count(1))
    return [*filter(Path.exists, [folder / report_name(key)]), *takewhile(Path.exists, pages)]


def rows_of(series: SeriesFindings, report: str | None) -> list[dict[str, Any]]:
    frames = {frame: asdict(frame) for frame in {frame for row in series.rows for frame in row.frames}}
    # asdict would copy every frame again for each row.
    fields = ({name: getattr(row, name) for name in row.__slots__} for row in series.rows)
    return [row | {"frames": [frames[frame] for frame in row["frames"]], "report": report} for row in fields]


def write_lines(stream: IO[bytes], rows: Iterable[Mapping[str, Any]]) -> None:
    stream.writelines(json.dumps(row).encode() + b"\n" for row in rows)


def _summary_name(key: str, page: int) -> str:
    return f"summary-{key}-{page}.dcm"


def _keep_earlier(path: Path, stream: IO[bytes], is_current: Callable[[dict[str, Any]], bool]) -> None:
    if not path.exists():
        return
    with path.open("rb") as earlier:
        for line in earlier:
            try:
                keep = is_current(json.loads(line))
            except (ValueError, KeyError, TypeError, AttributeError):
                keep = True  # Someone edited it; it is not ours to drop.
            stream.write(line.rstrip(b"\n") + b"\n" if keep else b"")

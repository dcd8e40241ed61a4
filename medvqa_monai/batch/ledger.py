"""batch.sqlite: every file that a batch has read, and every study's answers. docs/batch.md has the format."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

from medvqa_monai.dicom.studies import Instance, Placement, study_key
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import short_hash
from medvqa_monai.reporting.output import ANSWERS, LEDGER
from medvqa_monai.reporting.records import SeriesRecord
from medvqa_monai.results import UNREADABLE, Skipped

FORMAT_VERSION = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE runs (number INTEGER PRIMARY KEY AUTOINCREMENT);
    CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT, run INTEGER NOT NULL, study TEXT, content TEXT NOT NULL);
    CREATE INDEX files_by_study ON files (study);
    CREATE TABLE studies (
        key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, run INTEGER NOT NULL, settled INTEGER NOT NULL,
        reported INTEGER NOT NULL, questions TEXT NOT NULL, skipped TEXT NOT NULL, series BLOB NOT NULL, thumbnails TEXT
    );
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
# The answers of a study whose files are gone are kept, in case only a mount is missing.
_PRESENT = "FROM studies WHERE EXISTS (SELECT 1 FROM files WHERE study = key)"
_SECONDS_BETWEEN_COMMITS = 1


class Entry(NamedTuple):
    fingerprint: str
    run: int
    settled: bool
    """False if it failed in a way that another try may mend."""
    reported: bool
    has_series: bool
    has_thumbnails: bool


class Ledger:
    """One process holds it at a time."""

    def __init__(self, folder: Path, *, write: bool) -> None:
        self.path, self.run, self._committed = folder / LEDGER, 0, 0.0
        if not self.path.exists():
            if not write:
                raise MedVQAError(f"{folder} has no {LEDGER}; give the -o folder of medvqa batch")
            if (folder / ANSWERS).exists():
                raise MedVQAError(f"{folder} holds {ANSWERS} but no {LEDGER}; give medvqa batch a folder of its own")
            folder.mkdir(parents=True, exist_ok=True)
        try:
            self._open(write=write)
        except sqlite3.DatabaseError as error:
            if "locked" in str(error):
                raise MedVQAError(f"another medvqa batch or select is using {folder}") from error
            raise MedVQAError(f"cannot open {self.path}: {error}") from error

    def _open(self, *, write: bool) -> None:
        self._sql = sqlite3.connect(self.path, timeout=0.5)
        if write:
            # In exclusive mode the log needs no shared memory, so the folder may be on a network share.
            self._sql.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            )
        (version,) = self._sql.execute("PRAGMA user_version").fetchone()
        if write and not version:
            self._sql.executescript(_SCHEMA)
        elif version != FORMAT_VERSION:
            raise MedVQAError(f"{self.path} has format version {version}, and this release reads {FORMAT_VERSION}")
        if write:
            self.run = self._sql.execute("INSERT INTO runs DEFAULT VALUES").lastrowid or 0
            self._sql.commit()

    def close(self) -> None:
        self._sql.commit()
        if self.run:
            self._sql.execute("PRAGMA journal_mode = DELETE")  # One file, which opens on a read-only disk too.
        self._sql.close()

    def save_soon(self) -> None:
        if time.monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self._sql.commit()
            self._committed = time.monotonic()

    def recognise(self, path: Path, stamp: str) -> tuple[bool, str | None]:
        """Whether the file is as it was when last read, and if so its study's key. It then counts as seen."""
        name = os.fsencode(path)
        row = self._sql.execute("SELECT study FROM files WHERE path = ? AND stamp = ?", (name, stamp)).fetchone()
        if row:
            self._sql.execute("UPDATE files SET run = ? WHERE path = ?", (self.run, name))
        return bool(row), row and row[0]

    def add_file(self, read: Instance | Skipped, stamp: str | None) -> str | None:
        """Returns its study's key. A file without a stamp is read again by the next run."""
        if isinstance(read, Skipped):
            key, content = None, [read.reason, read.failed]
            stamp = None if read.reason.startswith(UNREADABLE) else stamp
        else:
            key, content = study_key(read.study_uid, read.patient), [getattr(read, name) for name in read.__slots__[1:]]
        row = (os.fsencode(str(read.path)), stamp, self.run, key, json.dumps(content))
        self._sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
        return key

    def forget_unseen(self, roots: Iterable[Path]) -> None:
        """Files that are gone from this run's input, and those that its studies had elsewhere."""
        for root in map(os.fsencode, roots):
            inside = root.rstrip(b"/") + b"/"
            self._sql.execute(
                "DELETE FROM files WHERE run < ? AND (path = ? OR path BETWEEN ? AND ?)",
                (self.run, root, inside, inside + b"\xff\xff"),
            )
        self._sql.execute(
            "DELETE FROM files WHERE run < :run AND study IN (SELECT study FROM files WHERE run = :run)",
            {"run": self.run},
        )

    def seen_studies(self) -> list[str]:
        query = "SELECT DISTINCT study FROM files WHERE run = ? AND study IS NOT NULL"
        return [key for (key,) in self._sql.execute(query, (self.run,))]

    def digest_of(self, key: str) -> str | None:
        """Of the study's files. None while some that an earlier run knew have not been seen by this one."""
        files = self._sql.execute("SELECT path, stamp, run FROM files WHERE study = ? ORDER BY path", (key,)).fetchall()
        return short_hash([file[:2] for file in files]) if all(file[2] == self.run for file in files) else None

    def instances(self, key: str) -> list[Instance]:
        """In the order in which the folders are walked, which decides between two copies of one image."""
        found = []
        for name, content in self._sql.execute("SELECT path, content FROM files WHERE study = ?", (key,)):
            fields = json.loads(content)
            fields[-1] = tuple(Placement(*each) for each in fields[-1])
            found.append(Instance(Path(os.fsdecode(name)), *fields))
        return sorted(found, key=lambda instance: str(instance.path).split(os.sep))  # noqa: PTH206

    def entry(self, key: str) -> Entry | None:
        columns = "fingerprint, run, settled, reported, questions != '[]', thumbnails IS NOT NULL"
        row = self._sql.execute(f"SELECT {columns} FROM studies WHERE key = ?", (key,)).fetchone()
        return Entry(*row) if row else None

    def add_study(
        self, key: str, fingerprint: str, series: Sequence[SeriesRecord], skipped: Sequence[Skipped], *, reported: bool
    ) -> None:
        may_pass = any(each.reason.startswith(UNREADABLE) for each in skipped)
        settled = not may_pass and (bool(series) or not any(each.failed for each in skipped))
        questions = json.dumps([row["question_id"] for each in series[:1] for row in each.rows])
        packed = zlib.compress(json.dumps(list(map(vars, series))).encode())
        row = (
            key,
            fingerprint,
            self.run,
            settled,
            reported,
            questions,
            json.dumps(list(map(astuple, skipped))),
            packed,
        )
        self._sql.execute("REPLACE INTO studies VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)

    def add_thumbnails(self, key: str, thumbnails: dict[str, str]) -> None:
        self._sql.execute("UPDATE studies SET thumbnails = ? WHERE key = ?", (json.dumps(thumbnails), key))

    def question_ids(self) -> list[str]:
        lists = self._sql.execute(f"SELECT questions {_PRESENT} GROUP BY questions ORDER BY MAX(run) DESC")
        return list(dict.fromkeys(name for (names,) in lists for name in json.loads(names)))

    def series(self) -> Iterator[tuple[SeriesRecord, str]]:
        """Each with its thumbnail, which may be empty."""
        for packed, thumbnails in self._sql.execute(f"SELECT series, thumbnails {_PRESENT} ORDER BY key"):
            pictures: dict[str, Any] = json.loads(thumbnails or "{}")
            for fields in json.loads(zlib.decompress(packed)):
                yield SeriesRecord(**fields), pictures.get(fields["uid"], "")

    def skipped(self) -> Iterator[Skipped]:
        for name, content in self._sql.execute("SELECT path, content FROM files WHERE study IS NULL ORDER BY path"):
            yield Skipped(os.fsdecode(name), *json.loads(content))
        for (skipped,) in self._sql.execute(f"SELECT skipped {_PRESENT} AND skipped != '[]' ORDER BY key"):
            yield from (Skipped(*fields) for fields in json.loads(skipped))

"""What the listener keeps on disk, so that a kill at any moment loses nothing. docs/pacs.md has the layout."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

from pydantic import TypeAdapter

from medvqa_monai.dicom.studies import Instance, study_key
from medvqa_monai.errors import MedVQAError
from medvqa_monai.reporting.findings import ReportRef, SeriesFindings

FORMAT_VERSION = 1
_DATABASE = "spool.sqlite"
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE studies (key TEXT PRIMARY KEY, reported REAL NOT NULL, record BLOB NOT NULL);
    CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, report BLOB NOT NULL);
    CREATE INDEX outbox_by_key ON outbox (key);
    CREATE TABLE attempts (key TEXT PRIMARY KEY, count INTEGER NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Record:
    """What is remembered of a reported study once its images are gone."""

    settings: str
    """A digest of the model and the questions."""
    report: ReportRef
    series: list[SeriesFindings]

    def covered(self, key: str) -> set[str]:
        return {_file_name(key, each.uid, image.sop_instance_uid) for each in self.series for image in each.images}


_RECORD = TypeAdapter(Record)


class Spool:
    def __init__(self, folder: Path, settings: str) -> None:
        self.arriving, self.images, self.failed = (folder / name for name in ("arriving", "images", "failed"))
        self.settings, self._lock = settings, RLock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / _DATABASE).exists() and {each.name for each in folder.iterdir()} - {"lost+found"}:
            raise MedVQAError(f"{folder} holds other files; give the spool a folder of its own")
        self._holder = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise MedVQAError(f"another listener is using {folder}") from error
        self._database = _open_database(folder / _DATABASE)
        shutil.rmtree(self.arriving, ignore_errors=True)  # Nothing in it was acknowledged.
        for each in (self.arriving, self.images, self.failed):
            each.mkdir(mode=0o700, exist_ok=True)
        _sync(folder)

    def close(self) -> None:
        self._database.close()
        os.close(self._holder)

    def keep(self, instance: Instance) -> Path:
        """Moves an arrived file among the images. When this returns, a power cut would not lose it."""
        key = study_key(instance.study_uid, instance.patient)
        path = self.images / _file_name(key, instance.series_uid, instance.sop_instance_uid)
        _sync(arrived := Path(str(instance.path)))
        arrived.replace(path)
        _sync(self.images)
        return path

    def set_aside(self, paths: Iterable[Path]) -> None:
        for path in filter(Path.exists, paths):
            path.replace(self.failed / path.name)

    def count_attempt(self, key: str) -> int:
        """Counted before the work, so that a study which crashes the process cannot do so for ever."""
        self._run("INSERT INTO attempts VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET count = count + 1", key)
        return self._run("SELECT count FROM attempts WHERE key = ?", key)[0][0]

    def clear_attempts(self, key: str) -> None:
        self._run("DELETE FROM attempts WHERE key = ?", key)

    def record(self, key: str) -> Record | None:
        """None too if it was made with another model or other questions, whose answers must not be mixed in."""
        for (packed,) in self._run("SELECT record FROM studies WHERE key = ?", key):
            record = _RECORD.validate_json(zlib.decompress(packed))
            return record if record.settings == self.settings else None
        return None

    def commit(self, key: str, record: Record, report: bytes) -> None:
        packed = zlib.compress(_RECORD.dump_json(record))
        with self._lock, self._database:
            self._database.execute("REPLACE INTO studies VALUES (?, ?, ?)", (key, time.time(), packed))
            self._database.execute("INSERT INTO outbox (key, report) VALUES (?, ?)", (key, report))

    def undelivered(self) -> list[tuple[int, str]]:
        """The number and key of each study's oldest waiting report: a predecessor goes first."""
        return self._run("SELECT MIN(number), key FROM outbox GROUP BY key ORDER BY 1")

    def report(self, number: int) -> bytes:
        return self._run("SELECT report FROM outbox WHERE number = ?", number)[0][0]

    def mark_delivered(self, number: int, key: str) -> None:
        self._run("DELETE FROM outbox WHERE number = ?", number)
        self.delete_delivered_images(key)

    def delete_delivered_images(self, key: str) -> None:
        with self._lock:
            record = None if self._run("SELECT 1 FROM outbox WHERE key = ?", key) else self.record(key)
        for name in record.covered(key) if record else ():
            (self.images / name).unlink(missing_ok=True)

    def forget_before(self, moment: float) -> None:
        self._run("DELETE FROM studies WHERE reported < ? AND key NOT IN (SELECT key FROM outbox)", moment)

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._database:
            return self._database.execute(statement, values).fetchall()


def _open_database(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        # A delivered report, which names its patient, must not linger in a free page.
        database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;")
        (version,) = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        raise MedVQAError(f"{path} is damaged: {error}") from error
    if not version:
        database.executescript(_SCHEMA)
    elif version != FORMAT_VERSION:
        raise MedVQAError(f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}")
    return database


def _file_name(key: str, series_uid: str, sop_instance_uid: str) -> str:
    """A UID is never trusted as a path."""
    return f"{key}-{hashlib.sha256(repr((series_uid, sop_instance_uid)).encode()).hexdigest()[:24]}.dcm"


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

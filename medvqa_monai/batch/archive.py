"""One pass over an archive: read the headers that are new, and answer the studies that have changed.

A study's files may lie anywhere, so only the end of the walk proves it whole. In most archives they lie together: a
study is answered as soon as the walk has left it behind, and again at the end if more of it has turned up.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from medvqa_monai import __version__
from medvqa_monai.batch import tasks
from medvqa_monai.batch.ledger import Ledger
from medvqa_monai.batch.progress import Progress
from medvqa_monai.batch.tasks import Outcome, Settings
from medvqa_monai.batch.workers import Workers
from medvqa_monai.dicom.studies import Instance
from medvqa_monai.dicom.walk import File, walk
from medvqa_monai.files import read_text, short_hash
from medvqa_monai.reporting.output import report_name, save_files
from medvqa_monai.results import Skipped

_FILES_PER_TASK, _TASKS_PER_WORKER = 128, 2
_CRASHED = "crashed or hung its worker"


class _Chunk(NamedTuple):
    size: int
    known_studies: set[str | None]
    new_files: list[File]
    headers: Future[list[Instance | Skipped]] | None


class _Job(NamedTuple):
    key: str
    fingerprint: str | None
    """None if only thumbnails are wanted."""


class ArchivePass:
    def __init__(self, ledger: Ledger, workers: Workers, settings: Settings, progress: Progress) -> None:
        self.ledger, self.workers, self.settings, self.progress = ledger, workers, settings, progress
        self.output = ledger.path.parent
        rules = settings.rules and read_text(settings.rules)
        self._recipe = short_hash(
            __version__, settings.model_version, settings.questions, rules, settings.summary_image
        )
        self._jobs: dict[Future[Outcome], _Job] = {}
        self._early = self._too_early = 0
        self._depth = _TASKS_PER_WORKER * workers.count

    def run(self, roots: Sequence[Path]) -> None:
        self._answer_while_walking(roots)
        self._finish_jobs(leaving=0)
        self.ledger.forget_unseen(roots)
        left = [key for key in self.ledger.seen_studies() if self._job_for(key)]
        self.progress.begin_stragglers(len(left))
        for key in left:
            self._start(self._job_for(key))
            self.progress.advance(1)
        self._finish_jobs(leaving=0)

    def _answer_while_walking(self, roots: Sequence[Path]) -> None:
        around: set[str | None] = set()
        for chunk in self._read_ahead(roots):
            studies = chunk.known_studies | self._record(chunk.new_files, chunk.headers)
            self._too_early += sum(self._has_begun(key) for key in studies - around if key)
            # Where studies are scattered, answering early would do most of them twice.
            for key in sorted(filter(None, around - studies)) if self._too_early <= 2 + self._early / 10 else ():
                if not self._has_begun(key):
                    self._early += 1
                    self._start(self._job_for(key))
            around = studies
            self.progress.advance(chunk.size)
            self._finish_jobs(leaving=self._depth)

    def _read_ahead(self, roots: Sequence[Path]) -> Iterator[_Chunk]:
        found, reading = walk(roots, ignore=self.output), deque[_Chunk]()
        for files in batched(found, _FILES_PER_TASK):
            reading.append(self._begin_chunk(files))
            self._depth = _TASKS_PER_WORKER * self.workers.count  # A cluster may grow.
            if len(reading) > self._depth:
                yield reading.popleft()
        yield from reading

    def _begin_chunk(self, files: Sequence[File | Skipped]) -> _Chunk:
        studies, new = set(), []
        for file in files:
            if isinstance(file, Skipped):
                self.ledger.add_file(file, None)
                continue
            is_known, key = self.ledger.recognise(*file)
            studies.add(key) if is_known else new.append(file)
        return _Chunk(len(files), studies, new, self._read(new) if new else None)

    def _read(self, files: Sequence[File]) -> Future[list[Instance | Skipped]]:
        return self.workers.submit(tasks.read_headers, [file.path for file in files])

    def _record(self, files: list[File], headers: Future[list[Instance | Skipped]] | None) -> set[str | None]:
        """Returns the keys of the files' studies."""
        try:
            read = headers.result() if headers else []
        except self.workers.lost:
            if len(files) == 1:
                return {self.ledger.add_file(Skipped(str(files[0].path), f"its header {_CRASHED}", True), None)}
            singly = [(file, self._read([file])) for file in files]
            return {key for file, header in singly for key in self._record([file], header)}
        return {self.ledger.add_file(each, file.stamp) for file, each in zip(files, read, strict=True)}

    def _has_begun(self, key: str) -> bool:
        entry = self.ledger.entry(key)
        return bool(entry and entry.run == self.ledger.run) or any(job.key == key for job in self._jobs.values())

    def _job_for(self, key: str) -> _Job | None:
        """None if the study needs nothing, or cannot be judged before the walk has ended."""
        if (files := self.ledger.digest_of(key)) is None:
            return None
        fingerprint, entry = short_hash(self._recipe, files), self.ledger.entry(key)
        if entry and entry.fingerprint == fingerprint:
            if entry.run == self.ledger.run:
                return None
            has_report = entry.reported and (self.output / report_name(key)).exists()
            if entry.settled and (has_report or not self.settings.reports or not entry.has_series):
                wants_thumbnails = self.settings.page and entry.has_series and not entry.has_thumbnails
                return _Job(key, None) if wants_thumbnails else None
        return _Job(key, fingerprint)

    def _start(self, job: _Job | None) -> None:
        if job:
            call = (tasks.answer, self.settings) if job.fingerprint else (tasks.draw_thumbnails,)
            self._jobs[self.workers.submit(*call, self.ledger.instances(job.key))] = job
            self._finish_jobs(leaving=self._depth)

    def _finish_jobs(self, leaving: int) -> None:
        """Keeps the jobs that are done, and waits until no more than `leaving` are not."""
        while done := wait(self._jobs, None if len(self._jobs) > leaving else 0, FIRST_COMPLETED).done:
            for future in done:
                self._keep(self._jobs.pop(future), future)
            self.ledger.save_soon()
        self.ledger.save_soon()

    def _keep(self, job: _Job, future: Future[Outcome]) -> None:
        try:
            outcome = future.result()
        except self.workers.lost:
            paths = (str(each.path) for each in self.ledger.instances(job.key))
            outcome = Outcome(skipped=[Skipped(path, f"its study {_CRASHED}", failed=True) for path in paths])
        if job.fingerprint:
            if outcome.files:  # Before the ledger says so.
                save_files(self.output, job.key, outcome.files)
            self.ledger.add_study(
                job.key, job.fingerprint, outcome.series, outcome.skipped, reported=bool(outcome.files)
            )
            self.progress.count_study()
        if outcome.thumbnails is not None:
            self.ledger.add_thumbnails(job.key, outcome.thumbnails)

"""`medvqa listen`: collects each study until it is quiet, answers it, and hands its report to the courier."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import Instance, group_studies, read_instance, require_uids, study_key
from medvqa_monai.errors import ImageError, MedVQAError, NotAnImage, cause_of
from medvqa_monai.inference.model import Model
from medvqa_monai.pacs import metrics
from medvqa_monai.pacs.courier import Courier
from medvqa_monai.pacs.destinations import Destination
from medvqa_monai.pacs.receiver import Door, Receiver
from medvqa_monai.pacs.settings_digest import compute_settings_digest
from medvqa_monai.pacs.spool import Record, Spool
from medvqa_monai.pipeline.late_images import merge_late_series
from medvqa_monai.pipeline.study import answer_study
from medvqa_monai.questions import Question
from medvqa_monai.reporting.sr import make_report

MAX_ATTEMPTS, REMEMBER_DAYS, DRAIN_SECONDS = 5, 30, 20
_TICK, _HOUR = 0.02, 3600
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Draft:
    record: Record | None
    """Covers the earlier images too."""
    report: bytes | None = None
    """None if no new image could be used."""


@dataclass
class _Collecting:
    images: dict[Path, Instance] = field(default_factory=dict)
    last_arrival: float = 0.0
    draft: _Draft | None = None


class Listener:
    def __init__(
        self, folder: Path, model: Model, questions: Sequence[Question], destination: Destination, quiet_seconds: float
    ) -> None:
        self.model, self.questions, self.quiet_seconds = model, questions, quiet_seconds
        self.spool = Spool(folder, compute_settings_digest(model.manifest.version, questions))
        self.courier = Courier(self.spool, destination)
        # In the order of their last images, so that the first is the quietest.
        self.studies: dict[str, _Collecting] = {}
        self.lock, self.is_stopping = Lock(), False
        self.receiver: Receiver | None = None
        metrics.COLLECTING.set_function(lambda: len(self.studies))

    def serve(self, door: Door) -> None:
        """Until `is_stopping` is set. Then it reports on what it holds."""
        self._recover()
        self.receiver = Receiver(door, self.spool, self._collect)
        self.courier.start()
        _log.info("Listening as %s on %s:%d", door.title, *self.receiver.server.server_address[:2])
        next_sweep = 0.0
        try:
            while not self.is_stopping:
                if not self.courier.is_alive():
                    raise MedVQAError("the spool's database failed; nothing that was acknowledged is lost")
                if time.monotonic() >= next_sweep:
                    self.spool.forget_before(time.time() - 24 * _HOUR * REMEMBER_DAYS)
                    next_sweep = time.monotonic() + _HOUR
                if not self._step():
                    time.sleep(_TICK)
        finally:
            self.receiver.close(DRAIN_SECONDS)
        for key, study in list(self.studies.items()):
            self._advance(key, study, is_quiet=True)
        self.courier.finish(DRAIN_SECONDS)
        _log.info(
            "Stopped. Studies left in the spool: %d", len({*self.studies, *dict(self.spool.undelivered()).values()})
        )

    def trouble(self) -> str | None:
        if self.is_stopping or not self.receiver:
            return "stopping" if self.is_stopping else "starting"
        return None if self.receiver.has_room() else "the spool's disk is full"

    def _recover(self) -> None:
        for path in list(self.spool.images.iterdir()):
            try:
                self._collect(replace(instance := require_uids(read_instance(path)), path=self.spool.keep(instance)))
            except (ImageError, NotAnImage) as error:
                _log.error("Moved a spooled file to failed/: %s", error)
                self.spool.set_aside([path])
        if self.studies:
            _log.info("Studies found in the spool: %d", len(self.studies))

    def _collect(self, instance: Instance) -> None:
        key = study_key(instance.study_uid, instance.patient)
        with self.lock:
            self.studies[key] = study = self.studies.pop(key, None) or _Collecting()
            study.images[Path(str(instance.path))] = instance
            study.last_arrival, study.draft = time.monotonic(), None

    def _step(self) -> bool:
        """A study is answered halfway through its quiet time, so that its report is ready when that ends."""
        with self.lock:
            studies = list(self.studies.items())
        for key, study in studies:
            silence = time.monotonic() - study.last_arrival
            if silence >= self.quiet_seconds or (silence >= self.quiet_seconds / 2 and not study.draft):
                self._advance(key, study, is_quiet=silence >= self.quiet_seconds)
                return True
        return False

    def _advance(self, key: str, study: _Collecting, *, is_quiet: bool) -> None:
        with self.lock:
            images, arrival, draft = dict(study.images), study.last_arrival, study.draft
        try:
            draft = draft or self._draft(key, images)
            with self.lock:
                if study.last_arrival != arrival:
                    return
                study.draft = draft
                if is_quiet:
                    self._settle(key, images, draft)
                    del self.studies[key]
        except Exception as error:
            _log.error("Study %s failed, and will be tried again: %s", key, cause_of(error))
            study.last_arrival = time.monotonic()
            time.sleep(1)

    def _draft(self, key: str, images: dict[Path, Instance]) -> _Draft:
        earlier = self.spool.record(key)
        covered = earlier.covered(key) if earlier else set()
        new = [instance for path, instance in images.items() if path.name not in covered]
        draft = _Draft(earlier)
        if new and self.spool.count_attempt(key) <= MAX_ATTEMPTS:
            draft = self._answer(key, new, earlier)
        self.spool.clear_attempts(key)
        return draft

    @metrics.ANSWERING.time()
    def _answer(self, key: str, instances: Sequence[Instance], earlier: Record | None) -> _Draft:
        (study,) = group_studies(instances, [])
        rendered = [render_series(series) for series in study.series]
        for reason, count in Counter(skipped.reason for each in rendered for skipped in each.skipped).items():
            _log.warning("Study %s: %d of its images: %s", key, count, reason)
        findings = answer_study(self.model, study, rendered, self.questions)
        if not findings.series:
            return _Draft(earlier)
        if earlier:
            questions = [question for question in self.questions if self.model.uses_attributes(question)]
            series = merge_late_series(earlier.series, findings.series, questions)
            findings = replace(findings, series=series, predecessor=earlier.report)
        return _Draft(Record(self.spool.settings, findings.report, findings.series), make_report(findings))

    def _settle(self, key: str, images: dict[Path, Instance], draft: _Draft) -> None:
        covered = draft.record.covered(key) if draft.record else set()
        if unused := [path for path in images if path.name not in covered]:
            self.spool.set_aside(unused)
            metrics.SET_ASIDE.inc(len(unused))
            _log.error("Study %s: %d images could not be used, and were moved to failed/", key, len(unused))
        if draft.record and draft.report:
            self.spool.commit(key, draft.record, draft.report)
            self.courier.wake.set()
            _log.info("Study %s: report %d, on %d series", key, draft.record.report.number, len(draft.record.series))
        elif len(unused) < len(images):
            self.spool.delete_delivered_images(key)
            _log.info("Study %s: its images were reported before", key)

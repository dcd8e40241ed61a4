"""Delivers the spool's reports, and tries again with back-off for as long as it takes."""

import io
import logging
import time
from threading import Event, Thread
from typing import NamedTuple

import pydicom

from medvqa_monai.errors import cause_of
from medvqa_monai.pacs import metrics
from medvqa_monai.pacs.destinations import Destination
from medvqa_monai.pacs.spool import Spool

_FIRST_WAIT, _LONGEST_WAIT, _TICK = 1.0, 60.0, 0.5
_log = logging.getLogger(__name__)


class _Retry(NamedTuple):
    wait: float
    due: float


class Courier(Thread):
    """Each report has its own back-off, so that one which the PACS refuses does not hold up the others."""

    def __init__(self, spool: Spool, destination: Destination) -> None:
        super().__init__(daemon=True)
        self.spool, self.destination, self.wake = spool, destination, Event()
        self.retries: dict[int, _Retry] = {}
        self.is_last_round = False

    def run(self) -> None:
        while not self.is_last_round:
            self.wake.clear()
            if not self._deliver_due():
                self.wake.wait(_TICK)
        while (waiting := self.spool.undelivered()) and all(self._deliver(*each) for each in waiting):
            pass

    def finish(self, patience: float) -> None:
        """Delivers what the PACS will take now. The rest stays in the spool."""
        self.is_last_round = True
        self.wake.set()
        self.join(patience)

    def _deliver_due(self) -> bool:
        waiting, now = self.spool.undelivered(), time.monotonic()
        metrics.UNDELIVERED.set(len(waiting))
        due = [
            (number, key) for number, key in waiting if number not in self.retries or self.retries[number].due <= now
        ]
        return sum(self._deliver(*each) for each in due if not self.is_last_round) > 0

    def _deliver(self, number: int, key: str) -> bool:
        try:
            self.destination(pydicom.dcmread(io.BytesIO(self.spool.report(number))))
            self.spool.mark_delivered(number, key)
        except Exception as error:
            wait = min(2 * self.retries[number].wait, _LONGEST_WAIT) if number in self.retries else _FIRST_WAIT
            self.retries[number] = _Retry(wait, time.monotonic() + wait)
            metrics.DELIVERIES.labels("failed").inc()
            _log.warning("Study %s: not delivered: %s. Next try in %.0f s", key, cause_of(error), wait)
            return False
        self.retries.pop(number, None)
        metrics.DELIVERIES.labels("delivered").inc()
        _log.info("Study %s: report delivered", key)
        return True

"""The progress bar of a batch."""

import time
from collections.abc import Sequence
from pathlib import Path
from threading import Thread

from rich import progress as bars
from rich.console import Console

from medvqa_monai.dicom.walk import walk

_SECONDS_BETWEEN_LINES = 60


class Progress:
    """Where nobody watches a terminal, it logs a line now and then."""

    def __init__(self, roots: Sequence[Path], ignore: Path) -> None:
        self.studies, self._started = 0, time.monotonic()
        self._logged, self._console = self._started, Console(stderr=True)
        self._bars = bars.Progress(
            "{task.description}",
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            "{task.fields[rate]}",
            bars.TimeRemainingColumn(),
            "left",
            console=self._console,
            disable=not self._console.is_terminal,
            speed_estimate_period=300,
            refresh_per_second=2,
            transient=True,
        )
        self._bar = self._bars.add_task("Files", total=None, rate="")
        # The total comes from a walk of its own, so that answering need not wait for it.
        Thread(target=self._count_files, args=(self._bar, roots, ignore), daemon=True).start()

    def __enter__(self) -> "Progress":
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    @property
    def rate(self) -> str:
        return f"{self.studies:,} answered, {self.studies / (time.monotonic() - self._started):.1f} studies a second"

    def count_study(self) -> None:
        self.studies += 1
        self.advance(0)

    def begin_stragglers(self, count: int) -> None:
        self._bars.update(self._bar, visible=False)
        self._bar = self._bars.add_task("Remaining studies", total=count, rate=self.rate)

    def advance(self, steps: int) -> None:
        self._bars.update(self._bar, advance=steps, rate=self.rate)
        if self._bars.disable and time.monotonic() - self._logged > _SECONDS_BETWEEN_LINES:
            self._logged = time.monotonic()
            self._console.print(self._bars.make_tasks_table(self._bars.tasks))

    def _count_files(self, bar: bars.TaskID, roots: Sequence[Path], ignore: Path) -> None:
        self._bars.update(bar, total=sum(1 for _ in walk(roots, ignore)))

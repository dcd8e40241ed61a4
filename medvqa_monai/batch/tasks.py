"""What a worker does. It only reads: whatever must be written goes back to the one process that holds the ledger."""

import faulthandler
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medvqa_monai import cores, sdk
from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import Instance, Study, group_studies, try_instance
from medvqa_monai.errors import MedVQAError, cause_of
from medvqa_monai.inference.encoders import Device
from medvqa_monai.inference.model import Model, load_model
from medvqa_monai.pipeline.study import answer_study
from medvqa_monai.questions import Question
from medvqa_monai.reporting.output import make_files, report_name
from medvqa_monai.reporting.records import SeriesRecord, records_of, thumbnail
from medvqa_monai.results import Skipped

if TYPE_CHECKING:
    from medvqa_monai.rules import Rules


@dataclass(frozen=True)
class Settings:
    model: Path | None
    model_version: str
    device: Device
    questions: Sequence[Question]
    rules: Path | None = None
    reports: bool = True
    summary_image: bool = False
    page: bool = False


@dataclass
class Outcome:
    series: list[SeriesRecord] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    thumbnails: dict[str, str] | None = None
    """By series UID, if they were asked for."""


def guarded(seconds: float, threads: int, task: Callable[..., Any], *arguments: Any) -> Any:
    """Ends the process if the task hangs. faulthandler's watchdog can do so while a decoder holds the interpreter."""
    cores.keep_to(threads)
    with Path(os.devnull).open("w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            return task(*arguments)
        finally:
            faulthandler.cancel_dump_traceback_later()


def read_headers(paths: Sequence[Path]) -> list[Instance | Skipped]:
    return [try_instance(path) for path in paths]


def answer(settings: Settings, instances: Sequence[Instance]) -> Outcome:
    """Raises MedVQAError if this worker can answer no study at all."""
    model, rules = _warm_model(settings.model, settings.model_version, settings.device), open_rules(settings.rules)
    outcome = Outcome()
    (study,) = group_studies(instances, outcome.skipped)
    try:
        study = rules.select(study, outcome.skipped) if rules else study
        _fill(outcome, settings, model, study)
    except Exception as error:
        return Outcome(skipped=outcome.skipped + study.failed(f"its study failed: {cause_of(error)}"))
    return outcome


def draw_thumbnails(instances: Sequence[Instance]) -> Outcome:
    """For a study that was answered without them."""
    (study,) = group_studies(instances, [])
    frames = {series.uid: render_series(series, 1).frames for series in study.series}
    return Outcome(thumbnails={uid: thumbnail(each[0].picture) for uid, each in frames.items() if each})


@cache
def open_rules(path: Path | None) -> "Rules | None":
    if path is None:
        return None
    sdk.import_lean()
    from medvqa_monai.rules import Rules

    return Rules(path)


def _fill(outcome: Outcome, settings: Settings, model: Model, study: Study) -> None:
    rendered = [render_series(series) for series in study.series]
    outcome.skipped += [skipped for each in rendered for skipped in each.skipped]
    findings = answer_study(model, study, rendered, settings.questions)
    if findings.series and settings.reports:
        outcome.files = make_files(findings, summary_image=settings.summary_image)
    outcome.series = records_of(findings, report_name(findings.key) if settings.reports else None)
    if settings.page:
        outcome.thumbnails = {uid: thumbnail(picture) for uid, picture in findings.key_pictures.items()}


@cache
def _warm_model(folder: Path | None, version: str, device: Device) -> Model:
    model = load_model(folder, device)
    if model.manifest.version != version:
        raise MedVQAError(f"a worker has version {model.manifest.version} of the model, and this run needs {version}")
    return model

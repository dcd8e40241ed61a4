"""`batch` and `select`: a whole archive, and cohorts from it."""

import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from medvqa_monai.cli.common import (
    EXISTING,
    PATH,
    Command,
    Refusal,
    device_option,
    json_option,
    model_option,
    output_options,
    questions_option,
)
from medvqa_monai.cli.outcome import exit_status, print_causes
from medvqa_monai.cli.questions import warn_of_unanswerable
from medvqa_monai.errors import needs_extra

if TYPE_CHECKING:
    from medvqa_monai.batch.ledger import Ledger
    from medvqa_monai.batch.tasks import Settings
    from medvqa_monai.batch.workers import Workers
    from medvqa_monai.inference.encoders import Device
    from medvqa_monai.questions import Question


@click.command(cls=Command)
@click.option("-i", "--input", "source", type=EXISTING, required=True, help="A folder, or a text file of paths.")
@click.option("-o", "--output", type=PATH, required=True, help="The folder for reports, rows and tables.")
@questions_option
@model_option
@device_option
@output_options
@click.option("--reports/--no-reports", default=True, help="Whether to write a DICOM SR for each study.")
@click.option("--ray", "address", metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")
@click.option("--workers", type=click.IntRange(1), help="Processes on this machine.  [default: one a core]")
@click.option("--timeout", type=click.FloatRange(1, 1e6), default=600, help="Seconds before a study counts as hung.")
def batch(
    source: Path,
    output: Path,
    questions: Path | None,
    model: Path | None,
    device: "Device",
    rules: Path | None,
    summary_image: bool,
    page: bool,
    reports: bool,
    address: str | None,
    workers: int | None,
    timeout: float,
) -> None:
    """Answer a whole archive on every core and GPU. The same command again does only what is missing or changed.

    \b
    Example: medvqa batch -i sample_dicoms -o index --page
    """
    if summary_image and not reports:
        raise Refusal("--summary-image goes with the reports; leave out --no-reports")
    if workers and address is not None:
        raise Refusal("--workers is for this machine; on Ray, the cluster's resources decide")
    with needs_extra("batch"):
        import pyarrow  # noqa: F401 - missed now, rather than once the work is done.

        from medvqa_monai.batch.inputs import roots_of
        from medvqa_monai.batch.ledger import Ledger
        from medvqa_monai.batch.tasks import Settings, open_rules
        from medvqa_monai.questions import load_questions

    model, rules = model and model.absolute(), rules and rules.absolute()
    asked, roots = load_questions(questions), roots_of(source)
    version = _check_model(model, asked)
    open_rules(rules)
    try:
        with (
            closing(_open_workers(address, device, workers, timeout)) as team,
            closing(Ledger(output, write=True)) as ledger,
        ):
            settings = Settings(model, version, team.device, asked, rules, reports, summary_image, page)
            _finish(ledger, settings, finished=_work(ledger, team, settings, roots))
    except sqlite3.Error as error:
        raise Refusal(f"cannot keep the ledger in {output}: {error}") from error


@click.command(cls=Command)
@click.argument("output", type=EXISTING)
@click.argument("conditions", nargs=-1, metavar="[QUESTION=ANSWER]...")
@click.option("--min-confidence", type=click.FloatRange(0, 1), help="Replaces the model's own bar for an answer.")
@click.option("--audit", type=click.Choice(["disagreement", "gap"]), help="Only series with this flag on some answer.")
@click.option("--link", type=PATH, help="Make this new folder, with links to the series' files.")
@json_option
def select(
    output: Path,
    conditions: tuple[str, ...],
    min_confidence: float | None,
    audit: str | None,
    link: Path | None,
    as_json: bool,
) -> None:
    """List the series of a batch that meet every condition: study UID, series UID and folder.

    Commas separate answers of which any will do. The answer `unsure` finds the series that have none.

    \b
    Example: medvqa select index plane=axial body_region=abdomen,pelvis iv_contrast=yes --link cohort
    """
    from medvqa_monai.batch import cohort
    from medvqa_monai.batch.ledger import Ledger

    if link and link.exists() and any(link.iterdir()):
        raise Refusal(f"{link} already holds something; choose another folder, or delete it")
    count = 0
    with closing(Ledger(output, write=False)) as ledger:
        wanted = cohort.read_conditions(conditions, ledger.question_ids())
        for record in cohort.select(ledger, wanted, min_confidence, audit):
            paths, count = cohort.paths_of(ledger, record), count + 1
            if link:
                cohort.link(record, paths, link)
            if as_json:
                found = {"study_uid": record.study_uid, "series_uid": record.uid, "paths": list(map(str, paths))}
                print(json.dumps(found | {"answers": {row["question_id"]: row["answer"] for row in record.rows}}))
            else:
                print(record.study_uid, record.uid, os.path.commonpath(paths) if paths else "", sep="\t")
    click.echo(f"{count:,} series {'matches' if count == 1 else 'match'}.", err=True)


def _check_model(model_directory: Path | None, questions: "list[Question]") -> str:
    """Warn of unanswerable questions, and return the model's version. Only the workers keep the model loaded."""
    from medvqa_monai.inference.model import load_model

    model = load_model(model_directory, "cpu")
    warn_of_unanswerable(model, questions)
    return model.manifest.version


def _open_workers(address: str | None, device: "Device", count: int | None, seconds: float) -> "Workers":
    with needs_extra("batch"):
        if address is None:
            from medvqa_monai.batch.workers import LocalWorkers

            return LocalWorkers(device, count, seconds)
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        from medvqa_monai.batch.cluster import RayWorkers

        return RayWorkers(address, device, seconds)


def _work(ledger: "Ledger", workers: "Workers", settings: "Settings", roots: list[Path]) -> bool:
    """False if a signal stopped it."""
    from medvqa_monai.batch.archive import ArchivePass
    from medvqa_monai.batch.progress import Progress

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Progress(roots, ledger.path.parent) as progress:
            ArchivePass(ledger, workers, settings, progress).run(roots)
    except KeyboardInterrupt:
        return False
    click.echo(f"{progress.rate}." if progress.studies else "No study was new or changed.", err=True)
    return True


def _finish(ledger: "Ledger", settings: "Settings", *, finished: bool) -> None:
    from medvqa_monai.batch.tables import CSV, PARQUET, write_tables
    from medvqa_monai.review import PAGE, write_page

    count = write_tables(ledger)
    if settings.page:
        write_page(ledger.path.parent, ledger.series(), ledger.skipped())
    causes = print_causes(ledger.skipped())
    if count:
        names = ", ".join([PAGE] * settings.page + ["answers.jsonl", CSV])
        click.echo(f"Wrote {names} and {PARQUET}, on {count:,} series.")
    if not finished:
        raise click.ClickException("stopped before every study was answered; the same command carries on")
    sys.exit(exit_status(causes, has_answers=bool(count)))

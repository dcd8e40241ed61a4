"""How `run` and `batch` end."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from medvqa_monai.cli.common import Refusal

if TYPE_CHECKING:
    from medvqa_monai.results import Skipped

Causes = Counter[tuple[bool, str]]
"""The number of files, by whether it was harmless to skip them, and why they were."""
_CAUSES_SHOWN = 12


def print_causes(skipped: Iterable["Skipped"]) -> Causes:
    """Causes, but no paths: people name folders after patients, and this text ends up in logs."""
    causes = Counter((not each.failed, each.reason) for each in skipped)
    for (is_harmless, reason), count in sorted(causes.items())[:_CAUSES_SHOWN]:
        click.echo(f"{'Skipped' if is_harmless else 'Failed'}, {counted(count, 'file')}: {reason}", err=True)
    if causes:
        click.echo("skipped.jsonl names every file that was not used.", err=True)
    return causes


def exit_status(causes: Causes, *, has_answers: bool) -> int:
    if not has_answers:
        raise Refusal("no image could be used" if causes else "the input holds no files, so no DICOM images")
    return 0 if all(is_harmless for is_harmless, _ in causes) else 1


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

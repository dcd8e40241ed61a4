"""Tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from medvqa_monai.reporting.wording import audit_note
from medvqa_monai.results import Answer, Row, percent

_SCORES = ("served_accuracy", "bleu", "wbss", "cbss", "calibration_error", "coverage", "precision", "spread")


def print_table(title: str | None, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    # Text, so that brackets in a question are not taken for markup.
    table = Table(*columns, title=title and Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    console.width = console.width if console.is_terminal else 160
    console.print(table)


def print_answers(answers: Sequence[Answer]) -> None:
    rows = []
    for answer in answers:
        guess = (answer.text, percent(answer.confidence)) if answer.text and answer.has_meaningful_text else ("", "")
        rows.append((answer.question, answer.interpretation or "", *guess, answer.status, answer.reason or ""))
    print_table(None, ["Question", "Interpretation", "Best answer", "Confidence", "Status", "Why"], rows)


def print_study(title: str, series: Iterable[tuple[str, Sequence[Row]]]) -> None:
    lines = []
    for name, rows in series:
        for index, row in enumerate([row for row in rows if row.status != "not_applicable"] or rows[:1]):
            has_guess = row.confidence and row.interpretation
            guess = f"{row.pixel_answer}, {percent(row.confidence or 0)}" if has_guess else ""
            stated = row.answer or f"({row.status.replace('_', ' ')})"
            lines.append(("" if index else name, row.question, stated, row.source or "", guess, audit_note(row) or ""))
    print_table(title, ["Series", "Question", "Answer", "From", "Pixels", "Audit"], lines)


def print_attribute_scores(title: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    rows = (
        (
            name,
            f"{score['count']:,}",
            f"{score['accuracy']:.1%}",
            "{:.1%} to {:.1%}".format(*score["interval"]),
            f"{score['coverage']:.1%}",
            f"{score['precision']:.1%}" if score["stated_count"] else "-",
        )
        for name, score in scores.items()
    )
    print_table(title, ["Attribute", "Asked", "Accuracy", "95% interval", "Stated", "Stated and right"], rows)


def print_scores(title: str, scores: Mapping[str, Any]) -> None:
    if "attributes" in scores:
        print_attribute_scores(title, scores["attributes"])
        return
    parts = {**scores.get("categories", {}), **scores.get("sets", {}), "all": scores}
    rows = (
        (name, f"{each['count']:,}", f"{each['accuracy']:.1%}", "{:.1%} to {:.1%}".format(*each["interval"]))
        for name, each in parts.items()
    )
    print_table(title, ["Category", "Questions", "Accuracy", "95% interval"], rows)
    print("  ".join(f"{name.replace('_', ' ')} {scores[name]:.3f}" for name in _SCORES if scores.get(name) is not None))

"""One HTML file, complete in itself, for looking through many series and correcting their answers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from medvqa_monai.files import open_atomically
from medvqa_monai.questions import BUILT_IN
from medvqa_monai.reporting.records import SeriesRecord
from medvqa_monai.results import NOTICE, Skipped

PAGE = "review.html"
_SERIES_PER_BLOCK, _MOST_FAILURES = 500, 1000
_CELL = ("status", "answer", "pixel_answer", "confidence", "header_answer", "audit", "reason")


def write_page(folder: Path, series: Iterable[tuple[SeriesRecord, str]], skipped: Iterable[Skipped]) -> None:
    """`series` gives each record with its thumbnail, and is read once."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    failures = Counter((each.reason, str(Path(each.path).parent)) for each in skipped if each.failed)
    questions: dict[tuple[str, str], dict[str, Any]] = {}
    content = environment.get_template("page.html").stream(
        blocks=_blocks(series, questions),
        questions=questions.values(),
        failures=failures.most_common(_MOST_FAILURES),
        failed_files=failures.total(),
        notice=NOTICE,
    )
    with open_atomically(folder / PAGE) as stream:
        content.dump(stream, "utf-8", errors="replace")


def _blocks(
    series: Iterable[tuple[SeriesRecord, str]], questions: dict[tuple[str, str], dict[str, Any]]
) -> Iterator[tuple[list[Any], list[str]]]:
    """Thumbnails go in blocks of their own, which the page parses only to show one. Fills `questions` on the way."""

    def cell(row: dict[str, Any]) -> list[Any]:
        if (key := (name := row["question_id"], row["question"])) not in questions:
            answers = BUILT_IN[name].answers if name in BUILT_IN else ()
            questions[key] = {"number": len(questions), "id": name, "text": row["question"], "answers": answers}
        return [questions[key]["number"], *(row[field] for field in _CELL)]

    for block in batched(series, _SERIES_PER_BLOCK):
        rows = [[r.title, r.study_uid, r.uid, r.patient, r.image, list(map(cell, r.rows))] for r, _ in block]
        yield rows, [thumbnail for _, thumbnail in block]

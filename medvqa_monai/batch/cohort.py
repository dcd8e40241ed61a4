"""`medvqa select`: the series of a batch that have given answers."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from medvqa_monai.batch.ledger import Ledger
from medvqa_monai.dicom.studies import group_studies, study_key
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import short_hash
from medvqa_monai.questions import BUILT_IN
from medvqa_monai.reporting.records import SeriesRecord
from medvqa_monai.results import BELOW_THRESHOLD_PREFIX
from medvqa_monai.schema.estimates import ReasonCode

Wanted = Sequence[tuple[str, set[str]]]
"""Each question's id, and the answers of which it must have one."""
_UNSURE = "unsure"


def read_conditions(texts: Sequence[str], question_ids: Sequence[str]) -> Wanted:
    """From texts such as plane=axial and body_region=abdomen,pelvis."""
    ids, wanted = {name.casefold(): name for name in question_ids}, []
    for text in texts:
        given, _, listed = (part.strip() for part in text.partition("="))
        answers = {answer.strip().casefold() for answer in listed.split(",")} - {""}
        if not answers:
            raise MedVQAError(f"write {text!r} as QUESTION=ANSWER, such as plane=axial")
        if (name := given if given in question_ids else ids.get(given.casefold())) is None:
            offered = get_close_matches(given, question_ids, 1) or question_ids[:20]
            raise MedVQAError(f"the batch has no question {given!r}; it has {', '.join(offered) or 'no answers'}")
        if name in BUILT_IN and (odd := answers - {*BUILT_IN[name].answers, _UNSURE}):
            raise MedVQAError(f"{min(odd)!r} is no answer to {name}: use {', '.join(BUILT_IN[name].answers)}, unsure")
        wanted.append((name, answers))
    return wanted


def select(ledger: Ledger, wanted: Wanted, bar: float | None, audit: str | None) -> Iterator[SeriesRecord]:
    for record, _ in ledger.series():
        rows = {row["question_id"]: row for row in record.rows}
        is_flagged = audit is None or any(row["audit"] == audit for row in record.rows)
        if is_flagged and all(name in rows and answers & _answers(rows[name], bar) for name, answers in wanted):
            yield record


def paths_of(ledger: Ledger, record: SeriesRecord) -> list[Path]:
    instances = ledger.instances(study_key(record.study_uid, record.patient))
    studies = group_studies([each for each in instances if each.series_uid == record.uid], [])
    return [Path(str(each.path)) for study in studies for each in study.series[0].instances]


def link(record: SeriesRecord, paths: Sequence[Path], cohort: Path) -> None:
    folder = cohort / study_key(record.study_uid, record.patient) / short_hash(record.uid)
    folder.mkdir(parents=True)
    for number, path in enumerate(paths, 1):
        (folder / f"{number:05}.dcm").symlink_to(path)


def _is_below_threshold(row: Mapping[str, Any]) -> bool:
    if "reason_code" in row:
        return row["reason_code"] == ReasonCode.BELOW_THRESHOLD
    return (row["reason"] or "").startswith(BELOW_THRESHOLD_PREFIX)


def _answers(row: Mapping[str, Any], bar: float | None) -> set[str]:
    """`bar` replaces the model's own. A reliable header's answer always counts."""
    text = row["answer"]
    if bar is not None and (row["source"] == "pixels" or _is_below_threshold(row)):
        text = row["pixel_answer"] if row["confidence"] >= bar else None
    if text is None:
        return {_UNSURE} if row["status"] in ("answered", "unsure") else set()
    return {part.casefold() for part in text.split(", ")}

"""A row, in the words that a reader sees."""

from medvqa_monai.results import Row, percent
from medvqa_monai.schema.attributes import ATTRIBUTES

_CAPITALS = ("ct", "mr", "t1", "t2", "flair")


def sentence(row: Row) -> str:
    """Never the model's guess where it is unsure."""
    spec = ATTRIBUTES.get(row.question_id)
    if spec and spec.question == row.question:
        asked = f"{spec.title}:"
    else:
        asked = f"{row.question} [{row.interpretation}]" if row.interpretation else row.question
    if row.answer is None:
        return f"{asked} {'not applicable' if row.status == 'not_applicable' else 'undetermined'}"
    answer = row.answer.upper() if row.answer in _CAPITALS else row.answer
    basis = "header" if row.source == "header" else f"pixels, {percent(row.confidence or 0)}"
    return f"{asked} {answer} ({'; '.join(filter(None, [basis, audit_note(row)]))})"


def audit_note(row: Row) -> str | None:
    if row.audit != "disagreement":
        return None
    other = f"the pixels say {row.pixel_answer}" if row.source == "header" else f"the header says {row.header_answer}"
    return f"CHECK: {other}"

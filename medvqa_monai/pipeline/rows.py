"""The row of one question about one series, from the pixels and the header."""

from collections.abc import Sequence
from dataclasses import replace

from medvqa_monai.inference.abstention import check_estimate
from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.pipeline.acquisitions import withdraw_contradictions
from medvqa_monai.pipeline.audit import audit_header
from medvqa_monai.questions import Question
from medvqa_monai.reporting.findings import SeriesFindings
from medvqa_monai.results import Row, get_status
from medvqa_monai.schema.attributes import MODALITY
from medvqa_monai.schema.estimates import Abstention, AttributeEstimate, ReasonCode, SeriesEvidence, Verdict
from medvqa_monai.schema.intents import QuestionIntent

_HEADER_CONFLICT = Abstention(ReasonCode.CONFLICT, "the pixels and the header do not agree on what this series is")


def fill_attribute_rows(series_list: Sequence[SeriesFindings], questions: Sequence[Question]) -> list[SeriesFindings]:
    """Compute the rows of `questions`, which the model answers from its attributes, for all series of a study."""
    questions_by_id = {question.id: question for question in questions}
    evidences = iter(withdraw_contradictions([series.evidence for series in series_list if series.evidence]))
    results = []
    for series in series_list:
        if series.evidence is None:
            results.append(series)
            continue
        evidence = next(evidences)
        rows = [
            _build_attribute_row(row, questions_by_id[row.question_id], evidence)
            if row.question_id in questions_by_id and row.reason_code is not ReasonCode.CONDITION_NOT_MET
            else row
            for row in series.rows
        ]
        results.append(replace(series, rows=rows))
    return results


def build_fusion_row(
    row: Row, question: Question, intent: QuestionIntent | None, pixel_verdict: Verdict, evidence: SeriesEvidence
) -> Row:
    """Return the row of a question that the fusion network answers. The header answers only a parsed question."""
    verdict = pixel_verdict
    if intent:
        header_verdict = evaluate_intent(intent, _get_reliable_estimates(evidence))
        if not header_verdict.abstention or header_verdict.abstention.code is ReasonCode.OTHER_MODALITY:
            verdict = header_verdict
    return _build_row(row, question, intent, verdict, pixel_verdict, evidence)


def _build_attribute_row(row: Row, question: Question, evidence: SeriesEvidence) -> Row:
    intent = question.intent
    assert intent is not None
    pixel_verdict = evaluate_intent(intent, evidence.pixel_estimates, question.min_confidence)
    verdict = evaluate_intent(intent, _combine_estimates(evidence), question.min_confidence)
    if not verdict.abstention and not verdict.is_from_header:
        # The header may confirm a part of the question, but the row's pixel answer must be the stated one.
        if verdict.text == pixel_verdict.text:
            pixel_verdict = verdict
        else:
            verdict = replace(verdict, abstention=_HEADER_CONFLICT)
    return _build_row(row, question, intent, verdict, pixel_verdict, evidence)


def _get_reliable_estimates(evidence: SeriesEvidence) -> dict[str, AttributeEstimate]:
    return {name: evidence.header_estimates[name] for name in evidence.reliable_header_ids}


def _combine_estimates(evidence: SeriesEvidence) -> dict[str, AttributeEstimate]:
    estimates, reliable = evidence.pixel_estimates, _get_reliable_estimates(evidence)
    header_modality, pixel_modality = reliable.get(MODALITY.id), estimates.get(MODALITY.id)
    if header_modality and pixel_modality and header_modality.labels != pixel_modality.labels:
        # The pixel modality selected the calibration of the other attributes.
        is_expected = evidence.is_ct_localizer and not check_estimate(pixel_modality)
        if not is_expected:
            estimates = {
                name: replace(estimate, abstention=estimate.abstention or _HEADER_CONFLICT)
                for name, estimate in estimates.items()
            }
    return estimates | reliable


def _build_row(
    row: Row,
    question: Question,
    intent: QuestionIntent | None,
    verdict: Verdict,
    pixel_verdict: Verdict,
    evidence: SeriesEvidence,
) -> Row:
    """`row` gives the identifiers and the interpretation."""
    row = Row(
        row.study_uid, row.series_uid, row.question_id, row.question, "answered", interpretation=row.interpretation
    )
    if abstention := verdict.abstention:
        row = replace(row, status=get_status(verdict), reason=abstention.message, reason_code=abstention.code)
        if abstention.code is ReasonCode.OTHER_MODALITY:
            return replace(row, status="not_applicable")
    else:
        row = replace(row, answer=verdict.text, source="header" if verdict.is_from_header else "pixels")
    if intent and not (header_verdict := evaluate_intent(intent, evidence.header_estimates)).abstention:
        row = replace(row, header_answer=header_verdict.text)
    if pixel_verdict.text is not None and row.reason_code is not ReasonCode.NOT_UNDERSTOOD:
        confidence = round(pixel_verdict.confidence, 4)
        row = replace(row, pixel_answer=pixel_verdict.text, confidence=confidence, frames=pixel_verdict.frames)
    if abstention or (evidence.is_ct_localizer and verdict.is_from_header):
        return row
    return replace(row, audit=audit_header(pixel_verdict, row.header_answer, is_built_in=question.is_built_in))

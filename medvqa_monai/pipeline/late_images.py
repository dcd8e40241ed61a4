"""The results of a study whose images arrive in several parts, after the earlier images were deleted."""

from collections.abc import Sequence
from dataclasses import replace

from medvqa_monai.inference.abstention import NOT_EXCLUDED, check_estimate, check_threshold
from medvqa_monai.pipeline.rows import fill_attribute_rows
from medvqa_monai.questions import Question
from medvqa_monai.reporting.findings import SeriesFindings
from medvqa_monai.schema.attributes import ATTRIBUTES, Aggregation, AttributeSpec
from medvqa_monai.schema.estimates import Abstention, AttributeEstimate, LabelEstimate, ReasonCode

_PARTS_DISAGREE = Abstention(ReasonCode.CONFLICT, "the parts of the series arrived separately, and do not agree")


def merge_late_series(
    earlier: Sequence[SeriesFindings], late: Sequence[SeriesFindings], attribute_questions: Sequence[Question]
) -> list[SeriesFindings]:
    """Merge the parts of each series, and compute the rows of `attribute_questions` again."""
    merged = {series.uid: series for series in earlier}
    for series in late:
        merged[series.uid] = _merge_parts(merged[series.uid], series) if series.uid in merged else series
    return fill_attribute_rows(list(merged.values()), attribute_questions)


def _merge_parts(earlier: SeriesFindings, late: SeriesFindings) -> SeriesFindings:
    assert late.evidence is not None
    if earlier.evidence is None:
        evidence = replace(late.evidence, pixel_estimates=_recover_estimates(earlier))
        rows = [
            new if new.status == "not_applicable" else old for old, new in zip(earlier.rows, late.rows, strict=True)
        ]
        earlier = replace(earlier, evidence=evidence, rows=rows)
    larger, smaller = sorted((earlier, late), key=lambda part: -len(part.images))
    assert larger.evidence is not None and smaller.evidence is not None
    others = smaller.evidence.pixel_estimates
    estimates = {
        name: _merge_estimates(ATTRIBUTES[name], estimate, others.get(name, AttributeEstimate((), threshold=None)))
        for name, estimate in larger.evidence.pixel_estimates.items()
    }
    evidence = replace(larger.evidence, pixel_estimates=estimates)
    return replace(larger, images=earlier.images + late.images, evidence=evidence)


def _recover_estimates(series: SeriesFindings) -> dict[str, AttributeEstimate]:
    """A spool record of format 1 has only the rows. Those of the built-in questions give the estimates."""
    estimates = {}
    for row in series.rows:
        if row.question_id in ATTRIBUTES and row.pixel_answer and row.confidence is not None:
            labels = tuple(row.pixel_answer.split(", "))
            is_stated = row.answer == row.pixel_answer
            presences = {name: LabelEstimate(True, row.confidence, row.frames) for name in labels}
            estimates[row.question_id] = AttributeEstimate(
                labels, row.confidence, 0.0 if is_stated else None, frames=row.frames, label_estimates=presences
            )
    return estimates


def _merge_estimates(spec: AttributeSpec, larger: AttributeEstimate, smaller: AttributeEstimate) -> AttributeEstimate:
    """Apply the attribute's aggregation to the two parts."""
    if spec.aggregation is Aggregation.ANY_FRAME:
        return _merge_label_sets(spec, larger, smaller)
    if spec.aggregation is Aggregation.ANY_PHASE and smaller.labels == ("yes",):
        if larger.labels == smaller.labels and not check_estimate(larger):
            return larger
        if not check_estimate(smaller):
            return smaller
        return larger if larger.labels == smaller.labels else replace(larger, abstention=_PARTS_DISAGREE)
    return larger


def _merge_label_sets(spec: AttributeSpec, larger: AttributeEstimate, smaller: AttributeEstimate) -> AttributeEstimate:
    """A label is present if either part states that, and absent only if both do."""
    label_estimates = {}
    added = {}
    for name in spec.label_names:
        own = larger.label_estimates.get(name, LabelEstimate(False, 0.0, abstention=NOT_EXCLUDED))
        other = _get_stated_label(smaller, name)
        if other and other.is_present and name not in larger.labels:
            own = other
            added[name] = other
        elif not own.is_present and other is None:
            own = replace(own, abstention=NOT_EXCLUDED)
        label_estimates[name] = own
    return replace(
        larger,
        labels=tuple(name for name in spec.label_names if name in larger.labels or name in added),
        confidence=min([larger.confidence, *(label.confidence for label in added.values())]),
        frames=tuple(dict.fromkeys([*larger.frames, *(frame for label in added.values() for frame in label.frames)])),
        label_estimates=label_estimates,
    )


def _get_stated_label(estimate: AttributeEstimate, name: str) -> LabelEstimate | None:
    label = estimate.label_estimates.get(name)
    if label is None or estimate.abstention or label.abstention:
        return None
    return None if check_threshold(label.confidence, estimate.threshold, None) else label

"""A study in, its rows out. Every entry point calls `answer_study`."""

from collections.abc import Sequence
from dataclasses import replace

from pydicom import Dataset

from medvqa_monai.cores import map_on_cores
from medvqa_monai.dicom.attributes import values
from medvqa_monai.dicom.frames import RenderedSeries
from medvqa_monai.dicom.header_facts import header_facts, is_ct_localiser
from medvqa_monai.dicom.studies import Study
from medvqa_monai.inference.model import Model
from medvqa_monai.pipeline.acquisitions import read_acquisition
from medvqa_monai.pipeline.rows import build_fusion_row, fill_attribute_rows
from medvqa_monai.questions import Question
from medvqa_monai.reporting.findings import SeriesFindings, StudyFindings, name_and_title
from medvqa_monai.results import Row
from medvqa_monai.schema.estimates import AttributeEstimate, FrameRef, ReasonCode, SeriesEvidence

_MAX_CONCURRENT_SERIES = 3  # One series keeps the encoder busy while the others are preprocessed.


def answer_study(
    model: Model, study: Study, rendered: Sequence[RenderedSeries], questions: Sequence[Question]
) -> StudyFindings:
    """Answer `questions` for each series. A series without a rendered frame gets no rows."""
    usable = [series for series in rendered if series.frames]
    results = map_on_cores(
        lambda series: _answer_series(model, study, series, questions), usable, _MAX_CONCURRENT_SERIES
    )
    return StudyFindings(
        study,
        usable[0].header if usable else Dataset(),
        fill_attribute_rows(list(results), [question for question in questions if model.uses_attributes(question)]),
        {series.series.uid: series.frames[len(series.frames) // 2].picture for series in usable},
        model.manifest.name,
        model.manifest.version,
        repr(list(questions)),
    )


def _answer_series(
    model: Model, study: Study, rendered: RenderedSeries, questions: Sequence[Question]
) -> SeriesFindings:
    """The rows of questions about attributes stay empty, because they depend on the other series of the study."""
    header = rendered.header
    unmet_conditions = [_find_unmet_condition(question, header) for question in questions]
    applicable = [question for question, reason in zip(questions, unmet_conditions, strict=True) if not reason]
    encoded = model.encode(rendered.frames, applicable)
    facts = header_facts(header, rendered.plane)
    evidence = SeriesEvidence(
        pixel_estimates=model.estimator.estimate(encoded),
        header_estimates={name: AttributeEstimate(fact.answers, is_from_header=True) for name, fact in facts.items()},
        reliable_header_ids=tuple(name for name, fact in facts.items() if fact.reliable),
        is_ct_localizer=is_ct_localiser(header),
        acquisition=read_acquisition(header, rendered.plane),
    )
    fusion_questions = [question for question in applicable if not model.uses_attributes(question)]
    fusion_verdicts = (verdict for verdict, _ in model.ask_fusion_network(encoded, fusion_questions))
    rows = []
    for question, reason in zip(questions, unmet_conditions, strict=True):
        row = Row(study.uid, rendered.series.uid, question.id, question.text, "unsure")
        row = replace(row, interpretation=model.interpret(question))
        if reason:
            row = replace(row, status="not_applicable", reason=reason, reason_code=ReasonCode.CONDITION_NOT_MET)
        elif not model.uses_attributes(question):
            row = build_fusion_row(row, question, model.get_intent(question), next(fusion_verdicts), evidence)
        rows.append(row)
    images = [FrameRef(instance.sop_class_uid, instance.sop_instance_uid) for instance in rendered.series.instances]
    return SeriesFindings(rendered.series.uid, *name_and_title(header), images, rows, evidence)


def _find_unmet_condition(question: Question, header: Dataset) -> str | None:
    for keyword, expected in question.when.items():
        if set(map(_normalize_value, values(header, keyword))).isdisjoint(map(_normalize_value, expected)):
            return f"it is asked only when {keyword} is {' or '.join(expected)}"
    return None


def _normalize_value(value: object) -> str:
    text = str(value).strip().casefold()
    return text.rstrip("0").rstrip(".") if text.count(".") == 1 and text.replace(".", "").isdecimal() else text

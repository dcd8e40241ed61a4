import pytest

from medvqa_monai.pipeline.acquisitions import read_acquisition
from medvqa_monai.pipeline.rows import fill_attribute_rows
from medvqa_monai.questions import as_questions
from medvqa_monai.schema.estimates import AttributeEstimate, ReasonCode
from tests.builders import item, make_estimates, make_series_findings

CONTRAST_QUESTIONS = as_questions(["iv_contrast", "Is this a plain CT?"])


def answer_study(*series_specs):
    """Each spec is a contrast label, a plane and header attributes. Return the answers of each series."""
    series_list = [
        make_series_findings(
            CONTRAST_QUESTIONS,
            make_estimates(modality="ct", iv_contrast=label),
            uid=str(index),
            acquisition=read_acquisition(item(**{"FrameOfReferenceUID": "1.2", **header}), plane),
        )
        for index, (label, plane, header) in enumerate(series_specs)
    ]
    return [tuple(row.answer for row in series.rows) for series in fill_attribute_rows(series_list, CONTRAST_QUESTIONS)]


@pytest.mark.parametrize(
    ("first_header", "second_header"),
    [({}, {}), ({"AcquisitionTime": "101500"}, {"AcquisitionDateTime": "20260101101508.5"})],
)
def test_contradicting_reformats_are_withheld_in_every_wording(first_header, second_header):
    assert answer_study(("yes", "axial", first_header), ("no", "coronal", second_header)) == [(None, None)] * 2


@pytest.mark.parametrize(
    "second_header", [{"AcquisitionTime": "101700"}, {"AcquisitionTime": "101500", "FrameOfReferenceUID": "1.3"}]
)
def test_separate_acquisitions_keep_their_answers(second_header):
    answers = answer_study(("no", "axial", {"AcquisitionTime": "101500"}), ("yes", "coronal", second_header))
    assert answers == [("no", "yes"), ("yes", "no")]


def test_reformat_without_time_is_kept_if_some_source_series_agrees():
    answers = answer_study(("no", "axial", {}), ("yes", "axial", {}), ("yes", "coronal", {}))
    assert [answer for answer, _ in answers] == ["no", "yes", "yes"]


def build_row(question, pixel_estimates, **header_labels):
    questions = as_questions([question])
    header = {name: AttributeEstimate((label,), is_from_header=True) for name, label in header_labels.items()}
    series = make_series_findings(
        questions, pixel_estimates, header_estimates=header, reliable_header_ids=tuple(header)
    )
    return fill_attribute_rows([series], questions)[0].rows[0]


def test_header_confirms_part_of_question_that_pixels_are_unsure_of():
    estimates = make_estimates(modality="ct", iv_contrast="yes") | make_estimates(0.6, plane="axial")
    row = build_row("Is this axial with contrast?", estimates, plane="axial")
    assert (row.answer, row.source, row.confidence) == ("yes", "pixels", 0.99)


def test_modality_disagreement_withholds_other_pixel_answers():
    row = build_row("iv_contrast", make_estimates(modality="mr", iv_contrast="yes"), modality="ct")
    assert (row.answer, row.reason_code) == (None, ReasonCode.CONFLICT)


def test_typed_contrast_question_is_not_applicable_like_built_in_question():
    estimates = make_estimates(modality="x-ray", iv_contrast="no")
    statuses = [build_row(text, estimates, modality="x-ray").status for text in ("iv_contrast", "Is this unenhanced?")]
    assert statuses == ["not_applicable"] * 2

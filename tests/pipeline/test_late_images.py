from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medvqa_monai.pipeline.late_images import merge_late_series
from medvqa_monai.pipeline.rows import fill_attribute_rows
from medvqa_monai.questions import as_questions
from medvqa_monai.schema.attributes import BODY_REGION
from tests.builders import make_estimates, make_series_findings


def merge_parts(question, *parts, is_format_1=False):
    """Each part is an image count and estimates. Return the merged answer."""
    questions = as_questions([question])
    earlier, late = (
        fill_attribute_rows([make_series_findings(questions, estimates, image_count=count)], questions)[0]
        for count, estimates in parts
    )
    (series,) = merge_late_series([replace(earlier, evidence=None) if is_format_1 else earlier], [late], questions)
    assert len(series.images) == len(earlier.images) + len(late.images)
    return series.rows[0].answer


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize(("counts", "expected"), [((9, 1), "axial"), ((1, 9), "coronal")])
def test_merge_uses_answer_of_part_with_more_instances(counts, expected, is_format_1):
    parts = zip(counts, (make_estimates(plane="axial"), make_estimates(plane="coronal")), strict=True)
    assert merge_parts("plane", *parts, is_format_1=is_format_1) == expected


@pytest.mark.parametrize(
    ("question", "attribute_id", "labels", "answers"),
    [
        ("Does this show the liver?", "organs", ("liver", "lung"), ("yes", "no")),
        ("Is the liver outside the field of view?", "organs", ("liver", "lung"), ("no", "yes")),
    ],
)
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from([0, 1, None])), min_size=2, max_size=2))
def test_merge_shows_organ_of_either_part_and_denies_it_only_if_both_do(question, attribute_id, labels, answers, parts):
    states = {state for _, state in parts}
    estimates = {state: make_estimates(**{attribute_id: labels[state]}) for state in (0, 1)}
    estimates[None] = make_estimates(0.6, **{attribute_id: labels[1]})
    expected = answers[0] if 0 in states else answers[1] if states == {1} else None
    assert merge_parts(question, *((count, estimates[state]) for count, state in parts)) == expected


@pytest.mark.parametrize("is_format_1", [False, True])
@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.sets(st.sampled_from(BODY_REGION.label_names), min_size=1)),
        min_size=2,
        max_size=2,
    )
)
def test_merge_lists_regions_of_both_parts(is_format_1, parts):
    expected = ", ".join(name for name in BODY_REGION.label_names if name in parts[0][1] | parts[1][1])
    estimates = ((count, make_estimates(body_region=" ".join(sorted(regions)))) for count, regions in parts)
    assert merge_parts("body_region", *estimates, is_format_1=is_format_1) == expected


@pytest.mark.parametrize(("confidence", "expected"), [(0.99, "yes"), (0.6, None)])
def test_merge_does_not_deny_contrast_of_late_phase(confidence, expected):
    unenhanced = make_estimates(modality="ct", iv_contrast="no")
    enhanced = unenhanced | make_estimates(confidence, iv_contrast="yes")
    assert merge_parts("iv_contrast", (9, unenhanced), (3, enhanced)) == expected

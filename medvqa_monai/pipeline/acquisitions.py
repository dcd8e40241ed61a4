"""Consistency between the reformats of one acquisition."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydicom import Dataset
from pydicom.valuerep import TM

from medvqa_monai.dicom.attributes import values
from medvqa_monai.files import short_hash
from medvqa_monai.inference.abstention import check_estimate
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.estimates import Abstention, Acquisition, ReasonCode, SeriesEvidence

# The slices of one helical scan differ by up to this much. A scan before contrast precedes the next by more.
_MAX_TIME_DIFFERENCE_SECONDS = 30
_CONTRADICTION = Abstention(ReasonCode.CONFLICT, "another reformat of the same acquisition has another answer")


def read_acquisition(header: Dataset, plane: str | None) -> Acquisition:
    frame_of_reference = short_hash(*(str(values(header, name)) for name in ("Modality", "FrameOfReferenceUID")))
    texts = [str(value)[8:14] for value in values(header, "AcquisitionDateTime")]
    texts += [str(value).replace(":", "") for value in values(header, "AcquisitionTime")]
    for text in texts:
        with suppress(ValueError):
            if time := TM(text):
                return Acquisition(frame_of_reference, 3600 * time.hour + 60 * time.minute + time.second, plane)
    return Acquisition(frame_of_reference, None, plane)


def withdraw_contradictions(evidences: Sequence[SeriesEvidence]) -> list[SeriesEvidence]:
    """Withhold a per-acquisition attribute from each series that another reformat of its acquisition contradicts.

    No answer is copied between series: a virtual unenhanced image shares its acquisition with an enhanced one.
    """
    results = list(evidences)
    for attribute_id in (spec.id for spec in ATTRIBUTES.values() if spec.is_per_acquisition):
        answers = {
            index: (evidence.acquisition, estimate.labels)
            for index, evidence in enumerate(evidences)
            if (estimate := evidence.pixel_estimates.get(attribute_id)) and not check_estimate(estimate)
        }
        distinct_answers = set(answers.values())
        plane_answers = {(item.frame_of_reference, item.plane, labels) for item, labels in distinct_answers}
        for index, answer in answers.items():
            if any(_is_contradiction(answer, other, plane_answers) for other in distinct_answers):
                estimates = results[index].pixel_estimates
                withdrawn = replace(estimates[attribute_id], abstention=_CONTRADICTION)
                results[index] = replace(results[index], pixel_estimates=estimates | {attribute_id: withdrawn})
    return results


def _is_contradiction(
    answer: tuple[Acquisition, tuple[str, ...]],
    other_answer: tuple[Acquisition, tuple[str, ...]],
    plane_answers: set[tuple[str, str | None, tuple[str, ...]]],
) -> bool:
    (first, first_labels), (second, second_labels) = answer, other_answer
    if first_labels == second_labels or first.frame_of_reference != second.frame_of_reference:
        return False
    if first.time_seconds is not None and second.time_seconds is not None:
        return abs(first.time_seconds - second.time_seconds) <= _MAX_TIME_DIFFERENCE_SECONDS
    # Without times, one series may be a reformat of the other, unless either plane has a series that agrees.
    sources = {
        (first.frame_of_reference, first.plane, second_labels),
        (first.frame_of_reference, second.plane, first_labels),
    }
    return sources.isdisjoint(plane_answers)

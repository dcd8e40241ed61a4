"""A series selector for other MONAI Deploy apps that goes by the pixels rather than the header."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from monai.deploy.core import ConditionType, Fragment, Operator, OperatorSpec
from monai.deploy.core.domain.dicom_series import DICOMSeries
from monai.deploy.core.domain.dicom_series_selection import SelectedSeries, StudySelectedSeries
from monai.deploy.core.domain.dicom_study import DICOMStudy

from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import group_studies, read_instance
from medvqa_monai.errors import ImageError, MedVQAError, NotAnImage
from medvqa_monai.inference.encoders import Device
from medvqa_monai.inference.model import load_model
from medvqa_monai.questions import BUILT_IN, Question, as_questions
from medvqa_monai.text import normalize_answer

_TERMS = {
    answer: (each.id, answer) for each in BUILT_IN.values() if each.id != "iv_contrast" for answer in each.answers
}
_TERMS |= {"with contrast": ("iv_contrast", "yes"), "without contrast": ("iv_contrast", "no")}
_log = logging.getLogger(__name__)


class PixelSeriesSelectorOperator(Operator):
    """Has the ports and the output type of the stock DICOMSeriesSelectorOperator.

    `wanted` is a list of built-in answers, such as "axial, abdomen, with contrast", or a mapping of questions to
    their answers. A series is selected only if the model is sure of every one. Without `all_matched`, each study
    gives its surest series alone.
    """

    def __init__(
        self,
        fragment: Fragment,
        *args: Any,
        wanted: str | Mapping[str, str],
        all_matched: bool = False,
        min_confidence: float | None = None,
        model: str | os.PathLike[str] | None = None,
        device: Device = "auto",
        **kwargs: Any,
    ) -> None:
        self.wanted = [(replace(asked, min_confidence=min_confidence), answer) for asked, answer in _parse(wanted)]
        self.all_matched, self.model = all_matched, load_model(model, device)
        super().__init__(fragment, *args, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("dicom_study_list")
        spec.output("study_selected_series_list").condition(ConditionType.NONE)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        op_output.emit(self.filter(op_input.receive("dicom_study_list")), "study_selected_series_list")

    def filter(self, studies: Sequence[DICOMStudy]) -> list[StudySelectedSeries]:
        selections = []
        for study in studies:
            scored = sorted(((self._confidence(each), each) for each in study.get_all_series()), key=lambda s: -s[0])
            selection = StudySelectedSeries(study)
            for confidence, series in scored if self.all_matched else scored[:1]:
                if confidence:
                    selection.add_selected_series(SelectedSeries(", ".join(a for _, a in self.wanted), series, None))
            if selection.selected_series:
                selections.append(selection)
        return selections

    def _confidence(self, series: DICOMSeries) -> float:
        """That of the least sure answer; zero if the series is not wanted."""
        instances = []
        for each in series.get_sop_instances():
            try:
                instances.append(read_instance(Path(each.get_native_sop_instance().filename)))
            except NotAnImage:
                continue
            except ImageError as error:
                _log.warning("An image was passed over: %s", error)
        frames = render_series(group_studies(instances, [])[0].series[0]).frames if instances else []
        if not frames:
            return 0.0
        questions = [question for question, _ in self.wanted]
        answers = self.model.answer(self.model.encode(frames, questions), questions)
        return min(
            seen.confidence if seen.status == "answered" and answer in (seen.text, *str(seen.text).split(", ")) else 0.0
            for seen, (_, answer) in zip(answers, self.wanted, strict=True)
        )


def _parse(wanted: str | Mapping[str, str]) -> list[tuple[Question, str]]:
    if isinstance(wanted, str):
        terms = [normalize_answer(term) for term in wanted.split(",")]
        if unknown := [term for term in terms if term not in _TERMS]:
            raise MedVQAError(f"cannot select by {unknown[0]!r}: choose from {', '.join(_TERMS)}")
        return [(BUILT_IN[_TERMS[term][0]], _TERMS[term][1]) for term in terms]
    if not wanted:
        raise MedVQAError("'wanted' is empty")
    return list(zip(as_questions(list(wanted)), map(normalize_answer, wanted.values()), strict=True))

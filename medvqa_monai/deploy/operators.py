"""The operators of the graph. One study at a time passes through them, as a `Job`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from holoscan.conditions import BooleanCondition
from monai.deploy.core import Fragment, Operator, OperatorSpec

from medvqa_monai.dicom.frames import RenderedSeries, render_series
from medvqa_monai.dicom.studies import Source, Study
from medvqa_monai.errors import cause_of
from medvqa_monai.inference.model import Model
from medvqa_monai.pipeline.study import answer_study
from medvqa_monai.questions import Question
from medvqa_monai.reporting.findings import StudyFindings
from medvqa_monai.reporting.output import OutputFolder
from medvqa_monai.rules import Rules

OnReport = Callable[[StudyFindings, str], None]


@dataclass
class Job:
    study: Study
    rendered: list[RenderedSeries] = field(default_factory=list)
    findings: StudyFindings | None = None


class StudyFinderOperator(Operator):
    """Emits the source's studies one by one."""

    def __init__(self, fragment: Fragment, source: Source, output: OutputFolder, **kwargs: Any) -> None:
        self.source, self.output = source, output
        self.waiting: Iterator[Study] | None = None
        self.count, self.is_done = 0, False
        self.has_more = BooleanCondition(fragment, name="has_more")
        super().__init__(fragment, self.has_more, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.output("job")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        if self.waiting is None:
            self.waiting = self.source.studies(self.output.skipped)
        if study := next(self.waiting, None):
            self.count += 1
            op_output.emit(Job(study), "job")
        else:
            self.is_done = True
            self.has_more.disable_tick()


class _Step(Operator):
    """An exception would end the graph and lose the remaining studies, so a failure costs only its own."""

    def __init__(self, fragment: Fragment, output: OutputFolder, **kwargs: Any) -> None:
        self.output = output
        super().__init__(fragment, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("job")
        spec.output("job")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        op_output.emit(self.attempt(op_input.receive("job")), "job")

    def attempt(self, job: Job) -> Job:
        try:
            self.work(job)
            return job
        except Exception as error:
            self.output.skipped += job.study.failed(f"its study failed in {self.name}: {cause_of(error)}")
            return Job(replace(job.study, series=[]))

    def work(self, job: Job) -> None:
        raise NotImplementedError


class SeriesSelectorOperator(_Step):
    """Keeps the series that match the stock selector's rules; without rules, all of them."""

    def __init__(self, fragment: Fragment, output: OutputFolder, rules: Rules | None, **kwargs: Any) -> None:
        self.rules = rules
        super().__init__(fragment, output, **kwargs)

    def work(self, job: Job) -> None:
        if self.rules:
            job.study = self.rules.select(job.study, self.output.skipped)


class FrameRendererOperator(_Step):
    def work(self, job: Job) -> None:
        job.rendered = [render_series(series) for series in job.study.series]
        self.output.skipped += [skipped for each in job.rendered for skipped in each.skipped]


class QuestionAnswererOperator(_Step):
    def __init__(
        self, fragment: Fragment, output: OutputFolder, model: Model, questions: Sequence[Question], **kwargs: Any
    ) -> None:
        self.model, self.questions = model, questions
        super().__init__(fragment, output, **kwargs)

    def work(self, job: Job) -> None:
        job.findings, job.rendered = answer_study(self.model, job.study, job.rendered, self.questions), []


class ReportWriterOperator(_Step):
    def __init__(self, fragment: Fragment, output: OutputFolder, on_report: OnReport | None, **kwargs: Any) -> None:
        self.on_report, self.count = on_report, 0
        super().__init__(fragment, output, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("job")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        self.attempt(op_input.receive("job"))
        self.count += 1

    def work(self, job: Job) -> None:
        if job.findings and job.findings.series:
            name = self.output.add(job.findings)
            if self.on_report:
                self.on_report(job.findings, name)

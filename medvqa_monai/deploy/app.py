"""The application: find studies, select series, render frames, answer the questions, write the reports."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from monai.deploy.core import Application

from medvqa_monai.deploy import operators
from medvqa_monai.dicom.studies import Source
from medvqa_monai.inference.model import Model
from medvqa_monai.questions import Question
from medvqa_monai.reporting.output import OutputFolder
from medvqa_monai.rules import Rules


class MedVQAApp(Application):
    def __init__(
        self,
        source: Source,
        output: OutputFolder,
        model: Model,
        questions: Sequence[Question],
        *,
        rules: Path | None = None,
        on_report: operators.OnReport | None = None,
    ) -> None:
        super().__init__(["medvqa"])  # Holoscan would otherwise read the process's arguments as its own.
        self.output, self.model, self.questions, self.on_report = output, model, questions, on_report
        self.studies = source
        self.rules = Rules(rules) if rules else None

    def compose(self) -> None:
        self.finder = operators.StudyFinderOperator(self, self.studies, self.output, name="finding")
        selector = operators.SeriesSelectorOperator(self, self.output, self.rules, name="selecting")
        renderer = operators.FrameRendererOperator(self, self.output, name="rendering")
        answerer = operators.QuestionAnswererOperator(self, self.output, self.model, self.questions, name="answering")
        self.writer = operators.ReportWriterOperator(self, self.output, self.on_report, name="reporting")
        for upstream, downstream in pairwise([self.finder, selector, renderer, answerer, self.writer]):
            self.add_flow(upstream, downstream)

    @property
    def finished(self) -> bool:
        """False after a signal, on which the SDK stops the graph as if it had run to its end."""
        return self.finder.is_done and self.writer.count == self.finder.count

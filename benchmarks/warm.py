"""The seconds that the operator graph takes on a study once the model is loaded: in all, then step by step.

Usage: python -m benchmarks.warm STUDY [REPEATS]
"""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from medvqa_monai import load_model, sdk
from medvqa_monai.dicom.studies import FolderSource
from medvqa_monai.questions import load_questions
from medvqa_monai.reporting.output import OutputFolder

os.environ["HOLOSCAN_LOG_LEVEL"] = "OFF"
sdk.import_lean()
from medvqa_monai.deploy import MedVQAApp, operators  # noqa: E402

rounds: list[dict[str, float]] = []


def timed(owner: Any, method: str, step: str) -> None:
    work = getattr(owner, method)

    def call(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = work(*arguments)
        rounds[-1][step] += time.perf_counter() - start
        return result

    setattr(owner, method, call)


timed(FolderSource, "studies", "headers")
timed(operators.FrameRendererOperator, "work", "rendering")
timed(operators.QuestionAnswererOperator, "work", "answering")
timed(operators.ReportWriterOperator, "work", "reporting")
model, study = load_model(), Path(sys.argv[1])
for _ in range(1 + int(sys.argv[2] if sys.argv[2:] else 3)):
    with tempfile.TemporaryDirectory() as name:
        rounds.append(defaultdict(float))
        began, output = time.perf_counter(), OutputFolder(Path(name), study)
        MedVQAApp(FolderSource(study), output, model, load_questions(None)).run()
        output.close()
        rounds[-1]["all"] = time.perf_counter() - began
        if len(output.reports) != 1:
            sys.exit(f"{study} did not give one report")
print(json.dumps({step: round(median(each[step] for each in rounds[1:]), 3) for step in rounds[0]}))

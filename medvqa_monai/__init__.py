"""Visual question answering for radiology: DICOM studies in, DICOM SR out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medvqa_monai.errors import MedVQAError
    from medvqa_monai.inference.model import Model, load_model
    from medvqa_monai.reporting.read import read_report
    from medvqa_monai.results import Answer

# Both libraries report usage unless told otherwise before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = ["Answer", "MedVQAError", "Model", "load_model", "read_report"]

_HOMES = {
    "Answer": "results",
    "MedVQAError": "errors",
    "Model": "inference.model",
    "load_model": "inference.model",
    "read_report": "reporting.read",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `medvqa --help` does not wait for NumPy and ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

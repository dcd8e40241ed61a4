"""ONNX Runtime sessions."""

from pathlib import Path

import onnxruntime

from medvqa_monai.errors import MedVQAError


def open_graph(path: Path, threads: int = 0) -> onnxruntime.InferenceSession:
    """With no `threads`, one call uses every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its exceptions share no other base.
        raise MedVQAError(f"{path} is missing or damaged: {str(error).splitlines()[0]}") from error

"""The image encoder on the chosen device: pixels [frames, 3, size, size] to features [frames, width]."""

import ctypes
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from threading import Semaphore
from typing import Literal

import numpy as np

from medvqa_monai.cores import map_on_cores, usable_cores
from medvqa_monai.errors import MedVQAError, needs_extra
from medvqa_monai.inference.graphs import open_graph
from medvqa_monai.model_folder import ENCODER, Manifest

Device = Literal["auto", "cpu", "cuda"]
Encoder = Callable[[np.ndarray], np.ndarray]


class CpuEncoder:
    """One frame a call: int8 ranges are set for each call, so a batch would let frames change each other's answers."""

    def __init__(self, folder: Path) -> None:
        self.graph = open_graph(folder / ENCODER, threads=1)
        self.turns = Semaphore(usable_cores())  # Each call under way holds 20 MB.

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.concatenate(list(map_on_cores(self._encode, pixels)))

    def _encode(self, frame: np.ndarray) -> np.ndarray:
        with self.turns:
            return self.graph.run(None, {"pixels": frame[None]})[0]


def choose_device(device: str) -> Literal["cpu", "cuda"]:
    if device not in ("auto", "cpu", "cuda"):
        raise MedVQAError(f"the device is {device!r}, and must be auto, cpu or cuda")
    if device == "cpu":
        return "cpu"
    problem = _why_no_gpu()
    if problem and device == "cuda":
        raise MedVQAError(f"--device cuda: {problem}")
    return "cpu" if problem else "cuda"


def open_encoder(folder: Path, manifest: Manifest, device: str) -> Encoder:
    if device == "cpu":
        return CpuEncoder(folder)
    with needs_extra("gpu"):
        from medvqa_monai.inference.torch_encoder import TorchEncoder
    return TorchEncoder(folder, manifest, device)


def count_gpus() -> int:
    count = ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


def _why_no_gpu() -> str | None:
    """Asks the driver first, because importing torch takes seconds."""
    if not count_gpus():
        return "no NVIDIA driver with a GPU was found; use --device cpu"
    if not all(map(find_spec, ("torch", "timm", "onnx"))):
        return "a GPU needs the 'gpu' extra: in the checkout, run pip install '.[gpu]'"
    import torch

    return None if torch.cuda.is_available() else f"torch {torch.__version__} cannot use this GPU or its driver"

"""The GPU path. Its encoder is also run on the CPU, so that a machine without a GPU checks all but the device."""

import json

import pytest
import torch
import yaml

from medvqa_monai import load_model
from medvqa_monai.inference.torch_encoder import TorchEncoder
from medvqa_monai.questions import BUILT_IN
from tests.builders import SAMPLES, TINY, command

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_torch_encoder_gives_the_answers_of_the_int8_graph(model, device):
    other = load_model(device="cpu")
    other.encoder = TorchEncoder(model.folder, model.manifest, device)
    for series in ("chest/axial", "chest/coronal", "brain/sagittal"):
        ours, theirs = (each.ask(SAMPLES / series, list(BUILT_IN)) for each in (model, other))
        stated = [(a, b) for a, b in zip(ours, theirs, strict=True) if a.status == "answered"]
        assert len(stated) >= 2
        assert all(a.text == b.text and abs(a.confidence - b.confidence) < 0.1 for a, b in stated)


@needs_gpu
def test_auto_takes_the_gpu():
    assert load_model().device == "cuda"


@needs_gpu
@pytest.mark.parametrize("frozen", [True, False])
def test_training_in_mixed_precision(shapes, tmp_path, frozen):
    changes = {"image": TINY["image"] | {"frozen": frozen}, "training": TINY["training"] | {"amp": True}}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY | changes))
    done = command("train", tmp_path / "tiny.yaml", "--data", shapes, "-o", tmp_path, "--device", "cuda")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "metrics.json").read_text())["accuracy"] > 0.7

import json
import shutil

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from medvqa_monai import MedVQAError, load_model
from medvqa_monai.config import Config
from medvqa_monai.export.from_run import export
from medvqa_monai.export.graphs import write_answerer
from medvqa_monai.facts.schema import DIAGNOSIS, KINDS
from medvqa_monai.inference.decoding import best_answer
from medvqa_monai.inference.graphs import open_graph
from medvqa_monai.inference.torch_encoder import TorchEncoder
from medvqa_monai.metrics.accuracy import calibration_error
from medvqa_monai.networks import VQANet, names
from medvqa_monai.pictures import load_frames
from medvqa_monai.text import Vocabulary
from medvqa_monai.training.calibration import calibrate
from medvqa_monai.training.experiment import train
from medvqa_monai.training.run_folder import load_trained
from medvqa_monai.transforms import LoadFrame
from tests.builders import CAPTURE, TINY

QUESTIONS = ["Is the square bright?", "What size?"]
VARIANTS = {
    **{name: {"fusion": {"name": name}} for name in names("fusion")},
    **{name: {"question": {"name": name}} for name in names("question")},
    **{name: {"head": {"name": name}} for name in names("head")},
    "fine-tuned": {"image": {"name": "test_resnet", "frozen": False}, "training": {"augment": ["shift"]}},
    "transformer": {"image": {"name": "test_vit", "grid": 2, "blocks": [1, 5]}},
}


def exported(shapes, folder, changes):
    train(Config().changed(TINY).changed({"training": {"epochs": 2}}).changed(changes), shapes, folder / "run", "cpu")
    export(folder / "run", folder / "model")
    return load_model(folder / "model", "cpu")


@pytest.mark.parametrize("name", VARIANTS)
def test_an_exported_model_answers_as_the_torch_one_does(shapes, tmp_path, name):
    model = exported(shapes, tmp_path, VARIANTS[name])
    trained, net = load_trained(tmp_path / "run")
    tokens = torch.from_numpy(Vocabulary(trained.words).encode(QUESTIONS))
    for image in (shapes.with_name(f"{number}.png") for number in range(4)):
        pixels, features = LoadFrame(32)(image)[None], model.encode(load_frames(image)).features
        with torch.no_grad():
            scores = {key: each.numpy() for key, each in net.head.scores(net(pixels[[0, 0]], tokens)).items()}
        served = np.concatenate([each.probabilities for each in model.get_answerer().score(features, QUESTIONS)])
        assert served == pytest.approx(scores["probabilities"], abs=1e-3)
        if name != "facts":  # Two epochs do not teach it which questions it supports.
            rows = zip(scores["probabilities"], scores.get("words", [None, None]), strict=True)
            expected = [best_answer(net.head.labels, *row)[0] for row in rows]
            assert [answer.text for answer in model.ask(image, QUESTIONS)] == expected
    assert TorchEncoder(model.folder, model.manifest, "cpu")(pixels.numpy()) == pytest.approx(features, abs=1e-3)


@pytest.mark.parametrize("words", [[2], [3], [2, 3, 2]])
def test_the_exported_memory_votes_on_open_questions_whatever_else_is_asked(tmp_path, words):
    torch.manual_seed(0)
    net = VQANet(vocabulary_size=4, answers=["cyst"], image=TINY["image"], fusion=TINY["fusion"], head="facts").eval()
    cyst, features = net.head.labels.index("cyst"), np.zeros((1, net.image_encoder.width), np.float32)
    net.head.memory.pairs[2] = cyst
    # The reader is taught that word 2 asks for a fact, and word 3 for the diagnosis.
    optimizer = torch.optim.Adam([*net.question_encoder.parameters(), *net.head.reader.parameters()], 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        logits = net(torch.from_numpy(features[[0, 0]]), torch.tensor([[2], [3]]))["kind_logits"]
        cross_entropy(logits, torch.tensor([KINDS.index("plane"), KINDS.index(DIAGNOSIS)])).backward()
        optimizer.step()
    write_answerer(net, tmp_path / "answerer.onnx", half=False)
    feed = {"features": features, "tokens": np.array(words)[:, None], "question_index": np.arange(len(words))}
    (served,) = open_graph(tmp_path / "answerer.onnx").run(["probabilities"], feed | {"image_index": [0] * len(words)})
    assert served[:, cyst] == pytest.approx([float(word == 3) for word in words], abs=1e-3)


def test_a_model_folder_holds_no_pickle_and_no_path(shapes, tmp_path):
    folder = exported(shapes, tmp_path, {"head": {"name": "word-tree"}}).folder
    assert {path.suffix for path in folder.iterdir()} == {".json", ".onnx", ".npy"}
    assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in folder.iterdir())
    with pytest.raises(MedVQAError, match="already holds"):
        export(tmp_path / "run", folder)
    with pytest.raises(MedVQAError, match="is a training run"):
        load_model(tmp_path / "run")


@pytest.mark.parametrize(
    "file", ["model.json", "encoder.onnx", "answerer.onnx", "familiar.npy", "attributes/plane.onnx"]
)
def test_a_damaged_file_of_a_model_is_named(model, tmp_path, file):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / file).write_bytes((folder / file).read_bytes()[:200])
    with pytest.raises(MedVQAError, match=f"{file} is .*damaged"):
        load_model(folder, "cpu").ask(CAPTURE, ["plane", "Is there a mass?"])


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(MedVQAError, match="format version 3"):
        load_model(tmp_path)


def test_calibration_mends_overconfidence_on_unseen_answers():
    chance = np.random.default_rng(0)
    truth = chance.uniform(0.5, 1, (2, 4000))
    claimed, right = truth**3 / (truth**3 + (1 - truth) ** 3), chance.random(truth.shape) < truth
    fitted = calibrate(claimed[0], right[0])
    confidences = np.array([fitted.confidence(each) for each in claimed[1]])
    assert calibration_error(confidences, right[1]) < 0.03 < 0.1 < calibration_error(claimed[1], right[1])
    assert right[1][confidences >= fitted.threshold].mean() > 0.93


@pytest.mark.parametrize("right", [[True] * 10, [True, True, True, False] * 100])
def test_answers_that_are_too_few_or_too_often_wrong_are_never_stated(right):
    assert calibrate([0.999] * len(right), right).threshold is None

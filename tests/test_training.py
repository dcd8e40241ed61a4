import json
import os

import numpy as np
import pytest
import torch
import yaml
from gensim.models import FastText, KeyedVectors, fasttext
from monai.bundle import ConfigParser
from PIL import Image, ImageDraw
from safetensors.torch import load_file

from medvqa_monai import MedVQAError
from medvqa_monai.augmentation import CHANCES
from medvqa_monai.config import Config, QuestionConfig, load_config, shipped_configs
from medvqa_monai.preprocessing import Preprocessing, preprocess
from medvqa_monai.training import engine
from medvqa_monai.training.experiment import train
from medvqa_monai.training.features import FeatureCache
from medvqa_monai.training.vectors import make_vocabulary
from medvqa_monai.transforms import Augment, Augmentd, LoadFrame
from tests.builders import CAPTURE, ROOT, TINY, command

CONFIG = Config().changed(TINY)
TAUGHT = {"image": {"frozen": False}, "teacher": {"name": TINY["image"]["name"]}}


def test_the_commands_train_export_and_serve_a_users_table(shapes, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    run, folder = tmp_path / "run", tmp_path / "model"
    assert command("train", tmp_path / "tiny.yaml", "--data", shapes, "-o", run).returncode == 0
    assert json.loads((run / "metrics.json").read_text())["accuracy"] > 0.9
    assert {"curves.png", "confusion.png", "tensorboard"} <= {path.name for path in run.iterdir()}
    assert command("export", run, "-o", folder).returncode == 0
    assert json.loads(command("evaluate", "--data", shapes, "-m", folder, "--json").stdout)["accuracy"] > 0.9
    assert command("run", "-i", CAPTURE, "-o", tmp_path / "out", "-m", folder).returncode == 0


def test_a_sweep_scores_each_variant_by_its_folds(shapes, tmp_path):
    axis = {"blind": {"fusion": {"name": "question-only"}}, "seeing": {}}
    metrics = train(CONFIG.changed({"data": {"folds": 2}, "sweep": [axis]}), shapes, tmp_path, "cpu")
    blind, seeing = metrics["variants"].values()
    assert metrics["chosen"] == "seeing"
    assert blind["accuracy"] < 0.65 < seeing["accuracy"] == pytest.approx(np.mean(seeing["folds"]))
    assert seeing["count"] == 80


@pytest.mark.parametrize("changes", [{}, TAUGHT], ids=["frozen", "taught"])
def test_a_resumed_run_ends_with_the_same_weights(shapes, tmp_path, monkeypatch, changes):
    config = CONFIG.changed({"fusion": {"dropout": 0.2}, "training": {"epochs": 4, "select_by": "last"}} | changes)
    train(config, shapes, tmp_path / "whole", "cpu")
    saves = []

    def save_then_die(*arguments, save=engine._save):
        saves.append(save(*arguments))
        if len(saves) == 2:
            raise MemoryError

    monkeypatch.setattr(engine, "_save", save_then_die)
    with pytest.raises(MemoryError):
        train(config, shapes, tmp_path / "cut", "cpu")
    train(config, shapes, tmp_path / "cut", "cpu")
    whole, cut = (load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "cut"))
    assert len(saves) == 4
    assert all(torch.equal(whole[name], cut[name]) for name in whole)
    with pytest.raises(MedVQAError, match="other settings"):
        train(CONFIG, shapes, tmp_path / "cut", "cpu")


def test_training_stops_when_validation_stops_improving(shapes, tmp_path):
    train(CONFIG.changed({"training": {"epochs": 60, "patience": 2}}), shapes, tmp_path, "cpu")
    assert 3 <= len(json.loads((tmp_path / "network.json").read_text())["history"]) < 30


def test_two_processes_train_one_model(shapes, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    launch = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "-m", "medvqa_monai"]
    arguments = ["train", tmp_path / "tiny.yaml", "--data", shapes, "-o", tmp_path / "run", "--device", "cpu"]
    done = command(*launch, *arguments, program="torchrun", env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("95% interval") == 1
    assert json.loads((tmp_path / "run/metrics.json").read_text())["accuracy"] > 0.9


def test_features_are_cached_by_content(shapes, tmp_path):
    encoded = []

    def encode(pixels):
        encoded.append(len(pixels))
        return pixels.mean((2, 3))

    image = tmp_path / "image.png"
    for source in ("0.png", "0.png", "3.png"):
        image.write_bytes(shapes.with_name(source).read_bytes())
        features = FeatureCache(encode, "mean", CONFIG.image).features([image])
        assert float(features[0, 0]) == pytest.approx(float(LoadFrame(32)(image).mean()), abs=1e-3)
    assert encoded == [1, 1]


def test_a_changed_augmentation_is_not_served_the_old_views(monkeypatch, tmp_path):
    def folders():
        return [FeatureCache(None, "none", CONFIG.image, ["blur"]).folder(view) for view in (0, 1)]

    before = folders()
    (tmp_path / "later.py").write_text("# another release")
    monkeypatch.setattr("medvqa_monai.augmentation.__file__", str(tmp_path / "later.py"))
    assert [old == new for old, new in zip(before, folders(), strict=True)] == [True, False]


def test_strip_removes_the_scalp_and_windows_what_is_left():
    head = Image.new("RGB", (224, 224))
    ImageDraw.Draw(head).ellipse((20, 20, 204, 204), (100, 100, 100), "white", 4)
    picture = torch.from_numpy(preprocess(head, Preprocessing()))
    views = Augment(["strip"]).set_random_state(0)(picture.expand(32, -1, -1, -1))
    scalp_and_brain = {(round(float(view[0, 112, 21]), 1), round(float(view[0, 112, 112]), 1)) for view in views}
    assert scalp_and_brain == {(1.0, 0.4), (0.0, 0.9)}


def test_unlabel_erases_lettering_and_keeps_the_body():
    plain = Image.new("RGB", (224, 224))
    ImageDraw.Draw(plain).ellipse((40, 60, 180, 180), "gray")
    ImageDraw.Draw(plain).line((80, 120, 140, 120), "white")
    lettered = plain.copy()
    ImageDraw.Draw(lettered).text((170, 4), "MedPix", "white")
    plain, lettered = (torch.from_numpy(preprocess(each, Preprocessing())) for each in (plain, lettered))
    views = Augment(["unlabel"]).set_random_state(0)(lettered.expand(8, -1, -1, -1))
    assert {torch.allclose(view, plain, atol=0.1) for view in views} == {True, False}


@pytest.mark.parametrize("name", [name for name in CHANCES if name != "unlabel"])
def test_an_augmentation_changes_the_picture_within_its_range(name):
    torch.manual_seed(0)
    picture, augment = LoadFrame(64)(CAPTURE), Augmentd("image", [name]).set_random_state(0)
    views = torch.stack([augment({"image": picture})["image"] for _ in range(32)])
    assert (views - picture).abs().max() > 0.03
    assert 0 <= views.min() <= views.max() <= 1


@pytest.mark.parametrize(
    ("vectors", "file"), [("glove", "v.txt"), ("word2vec", "v.txt"), ("word2vec", "v.bin"), ("fasttext", "v.vec")]
)
def test_word_vectors_come_from_a_file(tmp_path, vectors, file):
    table = KeyedVectors(2)
    table.add_vectors(["ct", "other"], [[1.0, 2.0], [3.0, 4.0]])
    table.save_word2vec_format(tmp_path / file, binary=file == "v.bin", write_header=vectors != "glove")
    settings = QuestionConfig(vectors=vectors, file=file, embedding=2)
    vocabulary, found = make_vocabulary(["Is this CT?"], settings, tmp_path, 0)
    assert found[vocabulary.ids["ct"]].tolist() == [1, 2]
    with pytest.raises(MedVQAError, match="vectors of 2 numbers"):
        make_vocabulary(["CT"], settings.model_copy(update={"embedding": 300}), tmp_path, 0)


def test_a_fasttext_model_gives_vectors_for_words_it_never_saw(tmp_path):
    trained = FastText([["radiograph", "axial"]], vector_size=4, min_count=1, bucket=64, workers=1)
    fasttext.save_facebook_model(trained, str(tmp_path / "f.bin"))
    settings = QuestionConfig(vectors="fasttext", file="f.bin", embedding=4)
    assert make_vocabulary(["radiographs"], settings, tmp_path, 0)[1][-1] == pytest.approx(trained.wv["radiographs"])


def test_skip_gram_learns_from_the_users_text(tmp_path):
    chance = np.random.default_rng(0)
    groups = [["ct", "mr", *(f"a{n}" for n in range(30))], ["lung", *(f"b{n}" for n in range(30))]]
    lines = (" ".join(chance.choice(groups[number % 2], 10)) for number in range(2000))
    (tmp_path / "notes.txt").write_text("\n".join(lines))
    settings = QuestionConfig(vectors="skip-gram", file="notes.txt", embedding=16)
    ct, lung, mr = make_vocabulary(["ct lung mr"], settings, tmp_path, 0)[1][-3:]
    assert 2 * np.linalg.norm(ct - mr) < np.linalg.norm(ct - lung)


@pytest.mark.parametrize("name", shipped_configs())
def test_a_shipped_config_loads_by_name(name):
    assert load_config(name).name.removeprefix("medvqa-") == {"attributes": "default"}.get(name, name)


def test_a_misspelt_setting_is_named_with_its_line(tmp_path):
    (tmp_path / "c.yaml").write_text("extends: default\ntraining:\n  epoch: 3\n")
    with pytest.raises(MedVQAError, match=r"line 3.*epochs"):
        load_config(tmp_path / "c.yaml")


def test_the_bundle_example_trains_with_stock_monai(shapes):
    parser = ConfigParser()
    parser.read_config(ROOT / "examples/bundle/train.yaml")
    parser.update({"table": str(shapes), "image": TINY["image"] | {"frozen": False}, "epochs": 25})
    parser.get_parsed_content("initialize")
    trainer = parser.get_parsed_content("trainer")
    trainer.run()
    assert trainer.state.metrics["accuracy"] > 0.7

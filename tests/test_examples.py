import json
import os

import numpy as np
import yaml

from medvqa_monai import load_model
from tests.builders import ROOT, SAMPLES, TINY, command


def test_our_selector_feeds_the_stock_operators_of_another_app(tmp_path):
    app = ROOT / "examples/selecting_app.py"
    done = command("exec", app, "-i", SAMPLES / "chest", "-o", tmp_path, program="monai-deploy")
    assert done.returncode == 0, done.stderr
    assert np.load(tmp_path / "volume.npy").shape == (5, 133, 256)


def test_a_new_fusion_trains_and_is_served_without_its_code(shapes, tmp_path):
    small = TINY | {"image": TINY["image"] | {"blocks": [], "crop": False}, "fusion": {"width": 32, "hidden": 32}}
    small |= {
        "data": {"folds": 0, "yes_no_only": False},
        "training": TINY["training"] | {"augment": [], "image_rate": 1},
    }
    (tmp_path / "small.yaml").write_text(
        yaml.safe_dump({"extends": str(ROOT / "examples/new_fusion/film.yaml"), **small})
    )
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT / "examples/new_fusion")}, "cwd": tmp_path}
    for call in (("train", "small.yaml", "--data", shapes, "-o", "run"), ("export", "run", "-o", "model")):
        done = command(*call, **options)
        assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "run/config.json").read_text())["config"]["fusion"]["name"] == "film"
    served = load_model(tmp_path / "model")
    assert [served.ask(shapes.parent / f"{n}.png", "Is the square bright?")[0].text for n in (0, 1)] == ["no", "yes"]

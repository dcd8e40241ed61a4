"""The MAP's build context and entry point. scripts/check_image.py builds and runs the real image."""

import json
import os

import pytest
import yaml
from click.testing import CliRunner

from medvqa_monai.cli import map_tools
from medvqa_monai.container import build
from tests.builders import CAPTURE, ROOT, command, read_lines


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    (folder / "my questions.txt").write_text("Is this a CT?\n")
    assert command("package", "-q", folder / "my questions.txt", "--context", folder / "context").returncode == 0
    return folder / "context/root"


def test_the_packaged_app_answers_the_packaged_questions_as_its_manifest_says(root, tmp_path):
    manifest = json.loads((root / "etc/holoscan/app.json").read_text())
    inside = {name: f"{root}{path}" for name, path in manifest["environment"].items()}
    app = f"{root}{json.loads(manifest['command'])[1]}"
    done = command(app, "-i", CAPTURE, "-o", tmp_path, program="python", env=os.environ | inside)
    assert done.returncode == 0, done.stderr
    assert [(row["question"], row["answer"]) for row in read_lines(tmp_path / "answers.jsonl")] == [
        ("Is this a CT?", "yes")
    ]


def test_show_env_and_extract(root, monkeypatch):
    monkeypatch.setattr(map_tools, "ROOT", root)

    def tools(*arguments):
        return CliRunner().invoke(map_tools.tools, arguments, env={"MEDVQA_WEB_TOKEN": "secret"})

    assert json.loads(tools("show", "pkg").output)["resources"]["gpu"] == 0
    assert "MEDVQA_WEB_TOKEN=(hidden)" in tools("env").output
    assert "mount a folder" in tools("extract").output
    (export := root / "var/run/holoscan/export/docs").mkdir(parents=True)
    assert tools("extract").exit_code == 0
    assert [each.name for each in export.parent.iterdir()] == ["docs"]
    assert "DINOv2" in (export / "NOTICE").read_text()


def test_the_app_folder_declares_what_the_package_does():
    lines = (ROOT / "app_package/requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == build.requirements(gpu=False)
    assert yaml.safe_load((ROOT / "app_package/app.yaml").read_text()) == build.app_settings(gpu=False)
    assert {line[:4] for line in {*build.requirements(gpu=True)} - {*lines}} == {"onnx", "timm", "torc"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--base", "debian\nRUN id"], "no image name"),
        (["-m", ROOT / "docs"], "not a model folder"),
        (["--engine", "podman"], "needs podman"),
    ],
)
def test_a_fault_is_named_before_anything_is_built(options, message):
    done = command("package", *options, env=os.environ | {"PATH": ""})
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_licences_travel_when_run_as_a_module_in_the_checkout(tmp_path):
    command("-m", "medvqa_monai", "package", "--context", tmp_path / "context", program="python", cwd=ROOT, check=True)
    assert next(tmp_path.rglob("NOTICE")).read_text() == (ROOT / "NOTICE").read_text()

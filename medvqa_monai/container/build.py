"""`medvqa package`: a build context made from the installed package, and the container tool that builds it."""

import json
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import Requirement

from medvqa_monai import __version__
from medvqa_monai.container import layout
from medvqa_monai.errors import MedVQAError
from medvqa_monai.inference.model import load_model
from medvqa_monai.model_folder import MANIFEST, list_weight_files
from medvqa_monai.questions import load_questions

ENGINES = ("docker", "podman", "buildah")
_NAME, _PACKAGE, _SDK_VERSION = "medvqa-monai", Path(__file__).parents[1], "4.0.0"
_IMAGE_NAME = re.compile(r"[a-zA-Z0-9][\w.:/@-]*", re.ASCII)


def check_image_name(name: str) -> str:
    if not _IMAGE_NAME.fullmatch(name):
        raise MedVQAError(f"{name!r} is no image name, such as medvqa:latest")
    return name


def requirements(*, gpu: bool) -> list[str]:
    """For Linux, whatever this machine is."""
    image = {"sys_platform": "linux", "python_version": "3.13", "extra": "gpu" if gpu else ""}
    declared = map(Requirement, metadata.requires(_NAME) or [])
    return [f"{each.name}{each.specifier}" for each in declared if not each.marker or each.marker.evaluate(image)]


def app_settings(*, gpu: bool) -> dict[str, Any]:
    return {
        "application": {"title": _NAME, "version": __version__, "input-formats": ["file"], "output-formats": ["file"]},
        "resources": {"cpu": 2, "gpu": int(gpu), "memory": "4Gi" if gpu else "1Gi"},
    }


def write_context(folder: Path, *, base: str, gpu: bool, model: Path | None, questions: Path | None) -> None:
    """The model and the questions are tried first, so that a fault shows now and not in the hospital."""
    model_folder, base = load_model(model, "cpu").folder, check_image_name(base)
    load_questions(questions)
    environment = dict(layout.ENVIRONMENT)
    if gpu:
        environment |= {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}
    files = {
        f"{layout.APP}/__main__.py": b"from medvqa_monai.cli.run import run\n\nrun()\n",
        f"{layout.APP}/requirements.txt": "".join(f"{each}\n" for each in requirements(gpu=gpu)).encode(),
        layout.TOOLS: b"#!/opt/venv/bin/python\nfrom medvqa_monai.cli.map_tools import main\n\nmain()\n",
        layout.CONFIG: yaml.safe_dump(app_settings(gpu=gpu)).encode(),
        **{f"{layout.DOCS}/{name}": content for name, content in _documents().items()},
    }
    if questions:
        environment["MEDVQA_QUESTIONS"] = f"{layout.APP}/questions{re.sub(r'[^.a-zA-Z]', '', questions.suffix)}"
        files[environment["MEDVQA_QUESTIONS"]] = questions.read_bytes()
    for file in (Path(MANIFEST), *list_weight_files(model_folder)):
        files[f"{layout.MODELS}/model/{file.as_posix()}"] = (model_folder / file).read_bytes()
    for name, manifest in _manifests(environment, gpu=gpu).items():
        files[layout.MANIFESTS[name]] = json.dumps(manifest, indent=2).encode()

    left_out = shutil.ignore_patterns("__pycache__", "default_model")
    shutil.copytree(_PACKAGE, folder / f"root{layout.APP}/{_PACKAGE.name}", ignore=left_out)
    for path, content in files.items():
        (folder / f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        (folder / f"root{path}").write_bytes(content)
    for each in folder.glob("root/**/"):
        each.chmod(0o755)  # COPY would give the image's /etc and /var the modes of a strict umask.
    variables = " ".join(f"{name}={value}" for name, value in environment.items())
    recipe = Path(__file__).with_name("Containerfile").read_text()
    (folder / "Containerfile").write_text(recipe.format(base=base, environment=variables, version=__version__))


def find_engine(wanted: str | None) -> str:
    """The first that works: Docker's client is often installed without its daemon."""
    names = [wanted] if wanted else ENGINES
    for name in filter(shutil.which, names):
        if not subprocess.run([name, "info"], capture_output=True).returncode:
            return name
    raise MedVQAError(f"building an image needs {' or '.join(names)}, installed and running; or use --context")


def build(engine: str, context: Path, tag: str) -> None:
    if subprocess.run([engine, "build", "--file", context / "Containerfile", "--tag", tag, context]).returncode:
        raise MedVQAError(f"{engine} could not build the image; its output above says why")


def _manifests(environment: dict[str, str], *, gpu: bool) -> dict[str, dict[str, Any]]:
    common = {"apiVersion": "1.0.0", "version": __version__}
    app = {
        "command": json.dumps(["python3", layout.APP]),  # A string, as the official packager writes it.
        "environment": environment,
        "input": {"path": "input/", "formats": ["file"]},
        "output": {"path": "output/", "formats": ["file"]},
        "workingDirectory": layout.WORK,
        "timeout": 0,
        "readiness": None,
        "liveness": None,
        "sdk": "monai-deploy",
        "sdkVersion": _SDK_VERSION,
    }
    package = {
        "applicationRoot": layout.APP,
        "modelRoot": layout.MODELS,
        "models": {"model": f"{layout.MODELS}/model"},
        "resources": app_settings(gpu=gpu)["resources"],
        "platformConfig": "dgpu" if gpu else "cpu",
    }
    return {"app": common | app, "pkg": common | package}


def _documents() -> dict[str, bytes]:
    """The README and the licences, which must travel with the model."""
    # Under python -m, a checkout's egg-info folder comes first, and it has no licences.
    installed = next(each for each in metadata.distributions(name=_NAME) if each.read_text("licenses/NOTICE"))
    documents = {"README.md": str(installed.metadata.json.get("description", "")).encode()}
    return documents | {
        name: (installed.read_text(f"licenses/{name}") or "").encode() for name in ("LICENSE", "NOTICE")
    }

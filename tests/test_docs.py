"""The manual's examples. Those that need only sample_dicoms/ are run; the others' options are checked."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from medvqa_monai import cli
from medvqa_monai.config import load_config
from medvqa_monai.questions import load_questions
from tests.builders import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def check_options(line):
    name, *words = shlex.split(line, comments=True)[1:]
    known = {flag for each in cli.main.commands[name].params for flag in each.opts + each.secondary_opts}
    assert {word.strip("[]") for word in words if re.match(r"\[?--?[a-z]", word)} <= known, line


@each_page
def test_the_examples_work(page, tmp_path):
    for name in ("sample_dicoms", "app_package"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    calls = [[sys.executable, "-c", block] for block in blocks(page, "python")]
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("medvqa "):
            check_options(line)
        if re.match(r"(medvqa|monai-deploy|python) .*(sample_dicoms|select index)", line) and "examples/" not in line:
            calls.append(["sh", "-c", line])
    for call in calls:
        done = subprocess.run(call, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (call, done.stderr)
    for block in blocks(page, "yaml"):
        (tmp_path / "example.yaml").write_text(block)
        assert (load_questions if block.startswith("questions:") else load_config)(tmp_path / "example.yaml")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


@pytest.mark.parametrize("name", cli.main.commands)
def test_every_command_has_an_example_in_its_help(name):
    text = cli.main.commands[name].get_help(click.Context(cli.main.commands[name], terminal_width=200))
    example = re.search(r"Example: (.*)", text)[1]
    assert example.split()[1] == name
    check_options(example)

"""Every way in, on small and large studies, beside stock_app.py in the same run. It prints docs/speed.md's tables.

Usage: scripts/isolated .venv/bin/python -m benchmarks.speed, after scripts/test. It needs GNU time and 4 GB of disk.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click

from benchmarks.inputs import STUDIES, make_study, write_questions
from benchmarks.timing import MEDVQA, ROOT, Cost, baseline, measure, print_heading, print_row
from tests.pacs import Orthanc, Service, storescu, wait_for

REPEATS, USUAL = 3, "CT, 600 slices"
_API = "import sys; from medvqa_monai import load_model; load_model().ask(sys.argv[1], ['modality', 'plane'])"
_TRAINING = "{image: {pretrained: false}, training: {epochs: 5}}"


def warm_steps(study: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.warm", study, str(REPEATS)]))


def stock(study: Path) -> tuple[Cost, float]:
    cold, warm = baseline([study] * (1 + REPEATS)) or sys.exit(f"the baseline failed on {study}")
    return cold, median(warm)


def by_input(folder: Path) -> None:
    print_heading("study", "cold, s", "MB", "ratio", "warm, s", "ratio", "baseline cold, s", "MB", "warm, s")
    for name, make in STUDIES.items():
        study = make(folder / "study")
        os.sync()
        cold = measure(MEDVQA, "run", "-i", study, "-o", folder / "out", repeats=REPEATS)
        warm = warm_steps(study)["all"]
        if theirs := baseline([study] * (1 + REPEATS)):
            their_cold, their_warm = theirs[0], median(theirs[1])
            print_row(name, *cold, their_cold.seconds / cold.seconds, warm, their_warm / warm, *their_cold, their_warm)
        else:
            print_row(name, *cold, "", warm, "", "fails", "", "")
        shutil.rmtree(study)


def by_way(folder: Path, study: Path) -> None:
    """Each beside the baseline on the same images: cold, or warm for a service that keeps running."""
    print_heading("way in", "input", "seconds", "MB", "ratio")
    (cold, warm), series = stock(study), stock(study / "1")[0]

    def show(way: str, given: str, theirs: float, *command: object, repeats: int = REPEATS) -> None:
        ours = measure(*command, repeats=repeats)
        print_row(way, given, *ours, theirs / ours.seconds)

    paths, app = ("-i", study, "-o", folder / "out"), ROOT / "app_package"
    show("`monai-deploy exec`", USUAL, cold.seconds, MEDVQA.with_name("monai-deploy"), "exec", app, *paths)
    show("`ask`", "one of its series", series.seconds, MEDVQA, "ask", study / "1", "modality", "plane")
    show("Python API", "one of its series", series.seconds, sys.executable, "-c", _API, study / "1")
    show("`batch`", USUAL, cold.seconds, MEDVQA, "batch", "-i", study, "-o", folder / "index", repeats=1)
    with Orthanc(folder) as orthanc:
        storescu(orthanc.port, study, title="ORTHANC").check_returncode()
        web = ("-i", f"{orthanc.url}/dicom-web", "-o", folder / "web")
        show("DICOMweb, from Orthanc", USUAL, cold.seconds, MEDVQA, "run", *web)
        with Service(folder, orthanc.address, quiet=0.2) as service:
            start = time.perf_counter()
            storescu(service.port, study).check_returncode()
            wait_for(lambda: "report delivered" in service.log())
            seconds = time.perf_counter() - start
            print_row("`listen`, first image to stored report", USUAL, seconds, "", warm / seconds)

    images = [make_study(folder / f"set/{number}", 1, 1) for number in range(100)]
    (table := folder / "set/table.csv").write_text(
        "image,question,answer\n" + "".join(f"{n}/1/0.dcm,Is this a CT?,{['yes', 'no'][n % 2]}\n" for n in range(100))
    )
    (config := folder / "config.yaml").write_text(_TRAINING)
    first, rest = baseline(images) or sys.exit("the baseline failed on single slices")
    theirs, os.environ["MEDVQA_CACHE"] = first.seconds + sum(rest), str(folder / "cache")
    show("`evaluate`", "100 slices", theirs, MEDVQA, "evaluate", "--data", table)
    training = ("train", config, "--data", table, "-o", folder / "run")
    show("`train`, encoding and 5 epochs", "100 slices", theirs, MEDVQA, *training, repeats=1)


def by_questions(folder: Path, study: Path) -> None:
    print_heading("questions", "cold, s", "times one question")
    seconds: dict[int, list[float]] = {1: [], 10: [], 100: []}
    for count in [*seconds] * 9:  # In turn, so that a slow spell of the machine hits each alike.
        asked = write_questions(folder / "questions.txt", count)
        seconds[count].append(measure(MEDVQA, "run", "-i", study, "-o", folder / "out", "-q", asked).seconds)
    for count, each in seconds.items():
        print_row(count, median(each), median(each) / median(seconds[1]))


def start_up(study: Path) -> None:
    bare = measure(sys.executable, "-c", "import click", repeats=15).seconds
    click.echo(f"\nmedvqa --help: {measure(MEDVQA, '--help', repeats=15).seconds / bare:.1f} times importing click")
    click.echo(f"{USUAL}, warm, in seconds: {warm_steps(study)}")


@click.command()
def main() -> None:
    os.environ["TCP_NODELAY"] = "1"  # dcmtk's switch; without it, each image waits 40 ms.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        by_input(folder)
        study = STUDIES[USUAL](folder / "study")
        os.sync()
        by_way(folder, study)
        by_questions(folder, study)
        start_up(study)


if __name__ == "__main__":
    main()

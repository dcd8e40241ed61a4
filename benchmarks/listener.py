"""The listener's receiving rate beside dcmtk's storescp, and its delay from the end of the quiet time to Orthanc.

Usage: scripts/isolated python -m benchmarks.listener
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import click

from benchmarks.inputs import make_study
from tests.builders import tool
from tests.pacs import Orthanc, Service, free_port, storescu, wait_for

SERIES, SLICES = 3, 200


def images_a_second(port: int, study: Path) -> float:
    start = time.perf_counter()
    if (done := storescu(port, study)).returncode:
        raise click.ClickException(done.stderr)
    return SERIES * SLICES / (time.perf_counter() - start)


def one_round(folder: Path, study: Path, quiet: float) -> tuple[float, float, float]:
    with subprocess.Popen([tool("storescp"), "--output-directory", folder, str(port := free_port())]) as reference:
        time.sleep(0.5)
        theirs = images_a_second(port, study)
        reference.kill()
    os.sync()
    with Orthanc(folder) as orthanc, Service(folder, orthanc.address, quiet=quiet) as service:
        ours, quiet_ends = images_a_second(service.port, study), time.perf_counter() + quiet
        wait_for(lambda: "report delivered" in service.log())
        delay = time.perf_counter() - quiet_ends
        if len(orthanc.reports()) != 1:
            raise click.ClickException("Orthanc does not hold exactly one report")
    return ours, theirs, delay


@click.command()
@click.option("--quiet-seconds", default=5.0)
@click.option("--repeats", default=3)
def main(quiet_seconds: float, repeats: int) -> None:
    os.environ["TCP_NODELAY"] = "1"  # dcmtk's switch; without it, storescp waits 40 ms for each image.
    with tempfile.TemporaryDirectory() as name:
        study = make_study(Path(name, "study"), SERIES, SLICES)
        rounds = [one_round(Path(tempfile.mkdtemp(dir=name)), study, quiet_seconds) for _ in range(repeats)]
    ours, theirs, delay = map(median, zip(*rounds, strict=True))
    click.echo(f"listen {ours:.0f} images a second, storescp {theirs:.0f}: {ours / theirs:.2f} times")
    click.echo(f"{delay:.2f} s from the end of the quiet time to a stored report")


if __name__ == "__main__":
    main()

"""Timing a command, and the baseline."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

ROOT, MEDVQA = Path(__file__).parents[1], Path(sys.executable).with_name("medvqa")
# The baseline, like any app on the SDK, needs the stack size and the CUDA library that `prepare` sees to.
_BASELINE = "import runpy, sys; from medvqa_monai import sdk; sdk.prepare(); runpy.run_path(sys.argv.pop(1))"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of its largest process."""


def measure(*command: object, repeats: int = 1) -> Cost:
    """From a cold start. The median of `repeats`."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as usage:
            start = time.perf_counter()
            # Through GNU time, because a child's own peak would count this process's memory at the fork.
            if subprocess.call(["time", "-f%M", "-o", usage.name, *map(str, command)], stdout=log, stderr=log):
                log.seek(0)
                raise click.ClickException(f"{command} failed:\n{log.read().decode()}")
            costs.append((time.perf_counter() - start, int(usage.read()) / 1024))
    return Cost(*map(median, zip(*costs, strict=True)))


def baseline(studies: Sequence[Path]) -> tuple[Cost, list[float]] | None:
    """Its cost up to its first report, and the seconds that each further study took. None if it cannot read them."""
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-c", _BASELINE, ROOT / "benchmarks/stock_app.py", output, *studies]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            assert process.stdout
            if not process.stdout.readline():
                return None
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]
            return Cost(time.perf_counter() - start, int(peak) / 1024), [float(x.split()[0]) for x in process.stdout]


def print_row(*cells: object) -> None:
    texts = (
        f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}" if isinstance(cell, float) else cell
        for cell in cells
    )
    click.echo(f"| {' | '.join(map(str, texts))} |")


def print_heading(*columns: str) -> None:
    click.echo()
    print_row(*columns)
    click.echo("|---" * len(columns) + "|")

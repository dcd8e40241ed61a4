"""`medvqa batch`: its warm rate beside stock_app.py, its growth with the archive, and the page at 100,000 series.

Usage: python -m benchmarks.archive, after scripts/test. It needs GNU time and 7 GB of disk.
"""

import os
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import click

from benchmarks.inputs import make_study
from benchmarks.timing import MEDVQA, baseline, measure, print_heading, print_row
from medvqa_monai.batch.ledger import Ledger
from medvqa_monai.review import PAGE, write_page
from tests.browser import open_browser
from tests.builders import SAMPLES


def warm_rate(folder: Path, count: int = 20) -> None:
    """The start is taken off both: ours by the difference between a few studies and many."""
    studies = [make_study(folder / f"in/{'few' if n < 2 else 'more'}/{n}", 3, 200) for n in range(count)]
    os.sync()
    few, many = (
        measure(MEDVQA, "batch", "-i", folder / f"in/{p}", "-o", folder / f"out{p}").seconds for p in ("few", "")
    )
    ours, theirs = (count - 2) / (many - few), 1 / fmean((baseline(studies[:7]) or (0, []))[1])
    click.echo(f"600-slice studies a second, warm: {ours:.2f}; baseline {theirs:.2f}; ratio {ours / theirs:.1f}")
    sizes = {
        kind: sum(each.stat().st_size for each in folder.glob(f"out/*.{kind}")) for kind in ("dcm", "sqlite", "jsonl")
    }
    click.echo(f"kB a study: { {kind: round(size / count / 1e3) for kind, size in sizes.items()} }")


def growth(folder: Path) -> None:
    print_heading("studies of 10 slices", "seconds", "MB, all processes", "again, with nothing to do, s")
    made = 0
    for count in (200, 2000):
        for number in range(made, count):
            make_study(folder / f"in/{number:04}", 1, 10, "brain/axial", (256, 256))
        made, command = count, [MEDVQA, "batch", "-i", folder / "in", "-o", folder / f"out{count}"]
        os.sync()
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                resident = subprocess.run(["ps", "-o", "rss=", "--sid", str(process.pid)], capture_output=True).stdout
                peak = max(peak, sum(map(int, resident.split())))
                time.sleep(0.5)
        print_row(count, time.perf_counter() - start, peak / 1024, measure(*command).seconds)


def page(folder: Path, count: int = 100_000) -> None:
    measure(MEDVQA, "batch", "-i", SAMPLES, "-o", folder, "--page")
    series = list(Ledger(folder, write=False).series())
    chosen = (series[number % len(series)] for number in range(count))
    write_page(folder, ((replace(one, uid=f"{one.uid}{n}"), picture) for n, (one, picture) in enumerate(chosen)), [])
    print_heading(f"the page, {(folder / PAGE).stat().st_size / 1e6:.0f} MB", "seconds")
    with open_browser() as browser:
        tab = browser.new_page()
        steps = {
            "open": lambda: tab.goto((folder / PAGE).as_uri()),
            "sort": tab.locator("th button").nth(3).click,
            "next page": tab.locator("#next").click,
            "filter": tab.locator("#counts button").first.click,
            "search": lambda: tab.locator("#search").fill("axial"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            tab.evaluate("new Promise(requestAnimationFrame)")
            print_row(name, time.perf_counter() - start)


@click.command()
def main() -> None:
    for part in (warm_rate, growth, page):
        with tempfile.TemporaryDirectory() as name:
            part(Path(name))


if __name__ == "__main__":
    main()

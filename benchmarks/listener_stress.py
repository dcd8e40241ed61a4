"""200 studies from 8 senders at once, with the listener killed 10 times and Orthanc stopped twice.

Usage: scripts/isolated python -m benchmarks.listener_stress
"""

import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import pydicom

from tests.builders import SAMPLES, save
from tests.pacs import Orthanc, Service, covered_series, free_port, storescu, wait_for

STUDIES, SENDERS, KILLS, OUTAGES = 200, 8, 10, ((30, 50), (70, 90))


def make_study(folder: Path, number: int) -> set[str]:
    """Two series of two images. Returns the series' UIDs."""
    for series, plane in enumerate(("axial", "coronal")):
        for place, source in enumerate(sorted((SAMPLES / "brain" / plane).iterdir())[:2]):
            image = pydicom.dcmread(source)
            image.StudyInstanceUID, image.SeriesInstanceUID = f"2.25.{number}", f"2.25.{number}.{series}"
            image.SOPInstanceUID = f"2.25.{number}.{series}.{place}"
            save(image, folder / f"{series}-{place}.dcm")
    return {f"2.25.{number}.{series}" for series in range(2)}


def megabytes(service: Service) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0]) // 1024


def torment(folder: Path, service: Service, orthanc: Orthanc) -> list[int]:
    """Sends every study until it is acknowledged. Returns the last listener's memory after each tenth study."""
    sent, chance, memory = [], random.Random(0), []

    def send(number: int) -> None:
        for series in "01":  # Apart, and sometimes past the quiet time.
            while storescu(service.port, *folder.glob(f"{number}/{series}-*")).returncode:
                time.sleep(0.3)
            time.sleep(chance.uniform(0, 2.5))
        sent.append(number)

    events = [(count, "kill") for count in range(10, 10 * KILLS + 1, 10)]
    events += [event for begin, end in OUTAGES for event in ((begin, "stop"), (end, "start"))]
    events += [(count, "measure") for count in range(10 * KILLS + 20, STUDIES + 1, 10)]
    with ThreadPoolExecutor(SENDERS) as senders:
        jobs = senders.map(send, range(1, STUDIES + 1))
        for count, event in sorted(events):
            wait_for(lambda: len(sent) >= count, 600)  # noqa: B023
            if event == "kill":
                service.kill()
                service.start()
            elif event == "measure":
                memory.append(megabytes(service))
            else:
                getattr(orthanc, event)()
        list(jobs)
    return memory


@click.command()
def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wanted = {f"2.25.{number}": make_study(folder / str(number), number) for number in range(1, STUDIES + 1)}
        with Orthanc(folder) as orthanc, Service(folder, orthanc.address, port=free_port(), quiet=2) as service:
            memory = torment(folder, service, orthanc)
            wait_for(lambda: not service.files(), 600)
            reports, lost, log = orthanc.reports(), service.files("failed"), service.log()
    by_study = defaultdict(list)
    for report in sorted(reports, key=lambda each: each.InstanceNumber):
        by_study[report.StudyInstanceUID].append(report)
    whole = sum(bool(by_study[uid]) and covered_series(by_study[uid][-1]) == wanted[uid] for uid in wanted)
    doubled = sum(count > 1 for count in Counter((r.StudyInstanceUID, r.InstanceNumber) for r in reports).values())
    click.echo(f"{log.count('Listening') - 1} kills, {log.count('not delivered')} failed deliveries")
    click.echo(f"{whole} of {STUDIES} studies end with a report on all their series; {len(lost)} images set aside")
    click.echo(
        f"{len(reports)} reports, {len(reports) - whole} of them followed by a later one, {doubled} stored twice"
    )
    click.echo(f"Memory in MB after the last kill, every 10 studies: {memory}")
    if whole < STUDIES or doubled or lost or max(memory) > 1.15 * memory[0]:
        raise click.ClickException("the listener did not hold")


if __name__ == "__main__":
    main()

"""Builds the CPU image on a debootstrap base, without a registry or a Docker engine, and tries it as a MAP.

Usage, as root: apt install buildah bubblewrap debootstrap dicom3tools; python scripts/check_image.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

ROOT = Path(__file__).parents[1]
BASE, IMAGE = "localhost/medvqa-base", "localhost/medvqa-check"
SAMPLES, INPUT, OUTPUT = ROOT / "sample_dicoms", "/var/holoscan/input", "/var/holoscan/output"


def call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def check(claim: str, holds: object) -> None:
    if not holds:
        raise click.ClickException(f"not so: {claim}")
    click.echo(f"ok: {claim}")


def make_base(folder: Path) -> None:
    call("debootstrap", "--variant=minbase", "trixie", folder)
    for archive in folder.glob("var/cache/apt/archives/*.deb"):
        archive.unlink()
    # This machine's authorities, in case its network inspects TLS.
    (authorities := folder / "usr/local/share/ca-certificates").mkdir(parents=True)
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", authorities / "host.crt")
    container = call("buildah", "from", "scratch")
    call("buildah", "add", container, folder, "/")
    call("buildah", "config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
    call("buildah", "commit", "--rm", container, BASE)


class Runner:
    """Runs the image as its own settings say, with a read-only root and no network."""

    def __init__(self, container: str, folder: Path) -> None:
        self.root, self.folder = Path(call("buildah", "mount", container)), folder
        self.settings = json.loads(call("buildah", "inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
        self.user = int(self.settings["User"].split(":")[0])
        for point in ("run/holoscan/export", "var/monai/in", "var/monai/out"):  # An engine makes its mount points too.
            (self.root / point).mkdir(parents=True)

    def __call__(
        self, *arguments: str, source: Path = SAMPLES, at: tuple[str, str] = (INPUT, OUTPUT), **variables: str
    ) -> tuple[subprocess.CompletedProcess[str], Path]:
        os.chown(output := Path(tempfile.mkdtemp(dir=self.folder)), self.user, self.user)
        command = ["bwrap", "--unshare-net", "--unshare-pid", "--ro-bind", self.root, "/", "--dev", "/dev"]
        command += ["--proc", "/proc", "--ro-bind", source, at[0], "--bind", output, at[1]]
        command += ["--chdir", self.settings["WorkingDir"], "setpriv", f"--reuid={self.user}", f"--regid={self.user}"]
        command += ["--clear-groups", *self.settings["Entrypoint"], *arguments]
        environment = dict(each.split("=", 1) for each in self.settings["Env"]) | variables
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
        click.echo(done.stderr, nl=False)
        return done, output


def try_image(run: Runner, folder: Path) -> None:
    size = int(call("du", "--summarize", "--bytes", run.root).split()[0])
    check(f"the image is under 1 GB unpacked: {size / 1e6:.0f} MB", size < 1e9)
    check("it does not run as root", run.user)
    start = time.perf_counter()
    done, output = run()
    reports = list(output.glob("*.dcm"))
    check(f"it reports on 3 studies, in {time.perf_counter() - start:.1f} s", (done.returncode, len(reports)) == (0, 3))
    verdicts = [subprocess.run(["dciodvfy", each], capture_output=True, text=True).stderr for each in reports]
    check("dciodvfy finds no error", all("EnhancedSR" in each and "Error" not in each for each in verdicts))
    check("it asks the packaged questions", "Is this a CT?" in (output / "answers.jsonl").read_text())
    paths = {"MONAI_INPUTPATH": "/var/monai/in", "MONAI_OUTPUTPATH": "/var/monai/out"}
    _, output = run("run", at=("/var/monai/in", "/var/monai/out"), **paths)
    check("it honours the Workflow Manager's paths", len(list(output.glob("*.dcm"))) == 3)
    (mixed := folder / "mixed").mkdir()
    check("no input gives status 2", run(source=mixed)[0].returncode == 2)
    shutil.copy(SAMPLES / "capture/01.dcm", mixed)
    (mixed / "empty.dcm").touch()
    check("a damaged file gives status 1", run(source=mixed)[0].returncode == 1)
    check("show", json.loads(run("show", "pkg")[0].stdout)["modelRoot"] == "/opt/holoscan/models")
    check("env", f"HOLOSCAN_INPUT_PATH={INPUT}" in run("env")[0].stdout)
    _, output = run("extract", at=(INPUT, "/run/holoscan/export"))
    extracted = ("app/__main__.py", "config/app.json", "models/model/encoder.onnx", "docs/NOTICE")
    check("extract", all((output / each).stat().st_size for each in extracted))


@click.command()
def main() -> None:
    os.environ.update(STORAGE_DRIVER="vfs", BUILDAH_ISOLATION="chroot")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if BASE not in call("buildah", "images"):
            make_base(folder / "base")
        (questions := folder / "questions.txt").write_text("modality\nplane\nIs this a CT?\n")
        options = ["--engine", "buildah", "--base", BASE, "--tag", IMAGE, "--questions", questions]
        call(sys.executable, "-m", "medvqa_monai", "package", *options)
        container = call("buildah", "from", IMAGE)
        try:
            try_image(Runner(container, folder), folder)
        finally:
            call("buildah", "rm", container)


if __name__ == "__main__":
    main()

"""Against a real Ray cluster of two nodes. test_batch.py runs these under scripts/isolated."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from secrets import token_hex

import pytest

from tests.builders import command, make_archive
from tests.pacs import free_port, wait_for
from tests.test_batch import batch, lines_of, start_batch

HOST = "127.0.0.2"  # Ray would swap 127.0.0.1 for the address by which it reaches the internet.


@pytest.fixture(scope="module")
def address():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "start Ray only under scripts/isolated"
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, the head asks cloud metadata services where it is, even with usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        private = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token_hex()}
        private["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"
        for name, value in {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0", **private}.items():
            patch.setenv(name, value)
        yield from two_nodes(free_port())


def two_nodes(port):
    import ray

    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1", "--num-gpus=0"]
    start += [f"--node-ip-address={HOST}", "--object-store-memory=100000000", "--disable-usage-stats"]
    nodes = []
    try:
        for role in (["--head", f"--port={port}", "--include-dashboard=false"], [f"--address={HOST}:{port}"]):
            nodes.append(subprocess.Popen([*start, *role], stdout=subprocess.PIPE, text=True, start_new_session=True))
            assert any("Ray runtime started" in line for line in nodes[-1].stdout)
        ray.init(f"{HOST}:{port}")
        assert len(ray.nodes()) == 2
        ray.shutdown()
        yield f"{HOST}:{port}"
    finally:
        for node in nodes:
            node.terminate()
            node.wait()


def test_ray_gives_the_local_rows_though_a_worker_is_killed(address, tmp_path):
    source = make_archive(tmp_path / "in", 40)
    running = start_batch(source, tmp_path / "ray", "--ray", address)
    wait_for(lambda: len(list(tmp_path.glob("ray/*.dcm"))) >= 5)
    own = ["pgrep", "--ns", str(os.getpid()), "--nslist", "net", "--full", "^ray::.*guarded"]
    busy = wait_for(lambda: subprocess.run(own, capture_output=True).stdout.split())
    os.kill(int(busy[0]), signal.SIGKILL)
    message = running.communicate(timeout=120)[1]
    assert running.returncode == 0, message
    batch(source, tmp_path / "local")
    assert lines_of(tmp_path / "ray") == lines_of(tmp_path / "local")
    assert len(lines_of(tmp_path / "ray")) == 40 * 5


@pytest.mark.parametrize(
    ("where", "device", "message"), [("local", "cpu", "running cluster"), (None, "cuda", "no GPU")]
)
def test_a_wrong_call_is_named(address, tmp_path, where, device, message):
    done = command("batch", "-i", tmp_path, "-o", tmp_path / "out", "--ray", where or address, "--device", device)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr

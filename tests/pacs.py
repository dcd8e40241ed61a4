"""The listener, a real Orthanc and a stand-in PACS, as the tests and benchmarks start them."""

import io
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pydicom
import requests
from pydicom import uid
from pynetdicom import AE, evt

from tests.builders import tool

DICOMWEB_PLUGIN = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def local_web():
    session = requests.Session()
    session.trust_env = False
    return session


def storescu(port, *arguments, title="MEDVQA"):
    command = [tool("storescu"), "-aec", title, "+sd", "+r", "127.0.0.1", port, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


class Process:
    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Service(Process):
    """`medvqa listen`."""

    def __init__(self, folder, send_to, *options, quiet=1.0, port=0, prefix=(), **popen):
        self.spool, self.log_file, self.port, self.popen = folder / "spool", folder / "listen.log", port, popen
        self.command = [*prefix, Path(sys.executable).with_name("medvqa"), "listen", "--spool", self.spool]
        self.command += ["--send-to", send_to, "--quiet-seconds", quiet, "--device", "cpu", *options]

    def start(self):
        with self.log_file.open("a") as log:
            before = log.tell()
            self.process = subprocess.Popen(
                list(map(str, [*self.command, "--port", self.port])), stderr=log, **self.popen
            )

        def announced():
            assert self.process.poll() is None, self.log()
            return re.search(r"Listening as \w+ on \S+:(\d+)", self.log()[before:])

        self.port = int(wait_for(announced)[1])
        return self

    def log(self):
        return self.log_file.read_text()

    def files(self, folder="images"):
        return list((self.spool / folder).iterdir())


class Orthanc(Process):
    def __init__(self, folder, **settings):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "start Orthanc only under scripts/isolated"
        self.port, http_port, self.web = free_port(), free_port(), local_web()
        self.url, self.address = f"http://127.0.0.1:{http_port}", f"ORTHANC@127.0.0.1:{self.port}"
        self.settings = folder / "orthanc.json"
        own = {"DicomPort": self.port, "HttpPort": http_port, "Plugins": [DICOMWEB_PLUGIN]}
        own |= dict.fromkeys(["StorageDirectory", "IndexDirectory"], str(folder / "orthanc"))
        self.settings.write_text(json.dumps(settings | own))

    def start(self):
        with self.settings.with_suffix(".log").open("a") as log:
            self.process = subprocess.Popen([tool("Orthanc"), self.settings], stderr=log)

        def is_up():
            with suppress(requests.ConnectionError):
                return self.web.get(f"{self.url}/system").status_code

        wait_for(is_up)
        return self

    def find(self, level, **query):
        return self.web.post(f"{self.url}/tools/find", json={"Level": level, "Query": query}).json()

    def reports(self):
        files = (self.web.get(f"{self.url}/instances/{each}/file") for each in self.find("Instance", Modality="SR"))
        return [pydicom.dcmread(io.BytesIO(each.content)) for each in files]

    def upload(self, *files):
        for file in files:
            self.web.post(f"{self.url}/instances", file.read_bytes()).raise_for_status()


class StandInPacs:
    """Answers with `status`, and keeps what it accepts."""

    def __init__(self, ssl_context=None):
        self.status, self.offers, self.reports = 0, [], []
        entity = AE("PACS")
        for sop_class in (uid.EnhancedSRStorage, uid.SecondaryCaptureImageStorage):
            entity.add_supported_context(sop_class)
        self.server = entity.start_server(("127.0.0.1", 0), False, ssl_context, [(evt.EVT_C_STORE, self._store)])
        self.address = f"PACS@127.0.0.1:{self.server.server_address[1]}"

    def _store(self, event):
        self.offers.append(event.request.AffectedSOPInstanceUID)
        if not self.status:
            self.reports.append(pydicom.dcmread(io.BytesIO(event.encoded_dataset())))
        return self.status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()


def covered_series(report):
    return {
        each.SeriesInstanceUID for each in report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    }

"""DICOMweb and delivery: the cases that need Orthanc, and the faults that it would not commit."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pydicom
import pytest

from medvqa_monai import MedVQAError
from medvqa_monai.pacs.addresses import Tls
from medvqa_monai.pacs.destinations import open_destination
from medvqa_monai.pacs.web_client import open_client
from medvqa_monai.pacs.web_source import WebSource
from tests.builders import CAPTURE, command, item, run_isolated
from tests.pacs import DICOMWEB_PLUGIN, StandInPacs, free_port

IMAGE = pydicom.dcmread(CAPTURE)
LISTED = [item(ReferencedSOPInstanceUID=IMAGE.SOPInstanceUID)]
JSON = "application/dicom+json; charset=utf-8"


def test_with_a_real_orthanc():
    if not Path(DICOMWEB_PLUGIN).exists():
        pytest.skip("needs Debian's orthanc and orthanc-dicomweb")
    run_isolated("tests/orthanc_cases.py")


@pytest.fixture
def answering():
    """Starts a server that gives one answer to everything, and returns its URL."""
    servers = []

    def start(status, media_type, body):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.send_response(status)
                self.send_header("Content-Type", media_type)
                self.end_headers()
                self.wfile.write(body.encode())

            do_POST = do_GET

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=servers[-1].serve_forever, args=[0.02]).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    "response",
    [
        (202, JSON, item(FailedSOPSequence=LISTED).to_json()),
        (409, JSON, item(FailedSOPSequence=LISTED).to_json()),
        (200, "text/html", "<h1>Please sign in</h1>"),
        (200, JSON, "{"),
    ],
)
def test_a_stow_result_that_does_not_list_the_report_is_no_delivery(answering, response):
    open_destination(answering(200, JSON, item(ReferencedSOPSequence=LISTED).to_json()), "MEDVQA", Tls())(IMAGE)
    with pytest.raises(MedVQAError):
        open_destination(answering(*response), "MEDVQA", Tls())(IMAGE)


def test_a_server_that_ignores_paging_is_not_asked_for_ever(answering):
    page = json.dumps([item(StudyInstanceUID=uid).to_json_dict() for uid in ("1.1", "1.2")])
    with pytest.raises(MedVQAError, match="repeats a page"):
        WebSource(answering(200, JSON, page), [], Tls())


@pytest.mark.parametrize("query", ["PatientId=7", "PatientID=", "7"])
def test_a_query_that_would_match_everything_is_refused(answering, query):
    with pytest.raises(MedVQAError, match="a DICOM keyword and a value"):
        WebSource(answering(200, JSON, "[]"), [query], Tls())


def test_credentials_are_not_sent_in_the_clear(monkeypatch):
    monkeypatch.setenv("MEDVQA_WEB_TOKEN", "secret")
    with pytest.raises(MedVQAError, match="https://"):
        open_client("http://pacs.invalid/dicom-web", Tls())  # Opening makes no request.


def test_run_sends_its_report_and_summary_or_says_that_it_could_not(tmp_path):
    with StandInPacs() as pacs:
        assert (
            command("run", "-i", CAPTURE, "-o", tmp_path, "--summary-image", "--send-to", pacs.address).returncode == 0
        )
    assert [each.Modality for each in pacs.reports] == ["SR", "OT"]
    done = command("run", "-i", CAPTURE, "-o", tmp_path, "--send-to", f"PACS@127.0.0.1:{free_port()}")
    assert (done.returncode, "PACS cannot be reached" in done.stderr) == (1, True)
    assert len(list(tmp_path.glob("*.dcm"))) == 1

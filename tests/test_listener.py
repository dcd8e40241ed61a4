"""`medvqa listen`, with dcmtk as the sender."""

import socket
import ssl
import struct
import subprocess
from contextlib import ExitStack

import numpy as np
import pydicom
import pytest
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from medvqa_monai import read_report
from medvqa_monai.pacs.listener import MAX_ATTEMPTS
from medvqa_monai.pacs.spool import Spool
from tests.builders import CAPTURE, SAMPLES, command, make_image, rows_of, save, tool, validator_errors
from tests.pacs import Service, StandInPacs, covered_series, free_port, local_web, storescu, wait_for


@pytest.fixture
def pacs():
    with StandInPacs() as started:
        yield started


def stated(rows):
    return {(row.series_uid, row.question_id): (row.status, row.answer) for row in rows}


def status_of_sending(port, path):
    image, entity = pydicom.dcmread(path), AE()
    entity.add_requested_context(image.SOPClassUID, image.file_meta.TransferSyntaxUID)
    link = entity.associate("127.0.0.1", port, ae_title="MEDVQA")
    status = link.send_c_store(image).get("Status")
    link.release()
    return status


def test_a_study_gets_the_report_of_run_and_leaves_nothing_behind(model, pacs, tmp_path):
    metrics = f"http://127.0.0.1:{(port := free_port())}"
    with Service(tmp_path, pacs.address, "--metrics-port", port, quiet=3) as service:
        assert subprocess.run([tool("echoscu"), "-aec", "MEDVQA", "127.0.0.1", str(service.port)]).returncode == 0
        assert storescu(service.port, SAMPLES / "brain").returncode == 0
        assert len(service.files()) == 15
        assert not any(path.stat().st_mode & 0o077 for path in (service.spool, *service.spool.rglob("*")))
        wait_for(lambda: pacs.reports and not service.files())
        # Neither its own report nor the same images again make another.
        report = save(pacs.reports[0], tmp_path / "report.dcm")
        assert storescu(service.port, report, SAMPLES / "brain/axial").returncode == 0
        wait_for(lambda: "reported before" in service.log() and not service.files())
        assert local_web().get(f"{metrics}/health").text == "ok\n"
        assert 'medvqa_deliveries_total{outcome="delivered"} 1.0' in local_web().get(f"{metrics}/metrics").text
        assert service.stop() == 0
    assert len(pacs.offers) == 1
    assert stated(read_report(report)) == stated(rows_of(model, SAMPLES / "brain"))
    assert b"sample" not in (service.log().encode() + (service.spool / "spool.sqlite").read_bytes()).lower()


def test_late_images_lead_to_a_whole_new_report_that_names_its_predecessor(pacs, tmp_path):
    axial = sorted((SAMPLES / "brain/axial").iterdir())
    with Service(tmp_path, pacs.address, quiet=2) as service:
        storescu(service.port, SAMPLES / "brain/coronal", *axial[:3])
        wait_for(lambda: pacs.reports and not service.files())
        service.kill()
        storescu(service.start().port, SAMPLES / "brain/sagittal", *axial[3:])
        wait_for(lambda: len(pacs.reports) == 2 and not service.files())
    first, second = pacs.reports
    (series,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID != second.SOPInstanceUID
    assert (len(covered_series(first)), len(covered_series(second))) == (2, 3)
    assert not validator_errors(path := save(second, tmp_path / "second.dcm"))
    assert sorted(row.answer for row in read_report(path) if row.question_id == "plane") == [
        "axial",
        "coronal",
        "sagittal",
    ]


def test_neither_a_kill_nor_a_refusal_loses_a_study(pacs, tmp_path):
    pacs.status = 0xA700
    with Service(tmp_path, pacs.address, quiet=600) as service:
        storescu(service.port, CAPTURE)
    with Service(tmp_path, pacs.address) as service:
        wait_for(lambda: len(pacs.offers) == 2)
        assert "refused it with status A700" in service.log()
        service.kill()
        assert len(service.files()) == 1
        pacs.status = 0
        service.start()
        wait_for(lambda: not service.files())
    assert set(pacs.offers) == {pacs.reports[0].SOPInstanceUID}


def test_sigterm_reports_what_is_waiting(pacs, tmp_path):
    with Service(tmp_path, pacs.address, quiet=600) as service:
        storescu(service.port, CAPTURE, SAMPLES / "chest/coronal")
        assert service.stop() == 0
    assert (len(pacs.reports), service.files()) == (2, [])


def test_compressed_syntaxes_are_taken_as_they_are(pacs, tmp_path):
    ways = {"-xs": ["dcmcjpeg", "+e1"], "-xy": ["dcmcjpeg", "+eb"], "-xt": ["dcmcjpls"], "-xr": ["dcmcrle"]}
    with Service(tmp_path, pacs.address, quiet=600) as service:
        for number, (flag, (program, *options)) in enumerate(ways.items()):
            image = pydicom.dcmread(CAPTURE)
            image.SeriesInstanceUID, image.SOPInstanceUID = f"1.2.{number}", f"1.3.{number}"
            subprocess.run(
                [tool(program), *options, save(image, tmp_path / "plain.dcm"), tmp_path / "packed.dcm"], check=True
            )
            assert storescu(service.port, flag, tmp_path / "packed.dcm").returncode == 0
        assert all(pydicom.dcmread(path).file_meta.TransferSyntaxUID.is_compressed for path in service.files())
        service.stop()
    rows = read_report(save(pacs.reports[0], tmp_path / "report.dcm"))
    assert [row.answer for row in rows if row.question_id == "modality"] == ["ct"] * 4


def test_bad_objects_and_callers_cost_only_themselves(pacs, tmp_path):
    options = ("--allow", "STORESCU@127.0.0.0/8", "--allow", "FAR@192.0.2.1", "--allow", "PYNETDICOM")
    with Service(tmp_path, pacs.address, *options, "--max-object-mb", 1, "--max-associations", 3) as service:
        for stranger in ("OTHER", "FAR"):
            assert "Calling AE Title Not Recognized" in storescu(service.port, "-aet", stranger, CAPTURE).stderr
        assert "Called AE Title Not Recognized" in storescu(service.port, CAPTURE, title="OTHER").stderr
        large = save(make_image(np.ones((1024, 1024), np.uint16)), tmp_path / "large.dcm")
        assert storescu(service.port, large).returncode != 0
        with socket.create_connection(("127.0.0.1", service.port), 10) as raw:
            raw.sendall(struct.pack(">BBL", 1, 0, 2**32 - 1))
            assert raw.recv(1) == b""
        assert status_of_sending(service.port, save(make_image(Rows=999), tmp_path / "short.dcm")) == 0xC000
        wait_for(lambda: not service.files("arriving"), 10)

        broken = make_image(PixelData=pydicom.encaps.encapsulate([bytes(64)]))
        broken.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
        assert storescu(service.port, "-xs", save(broken, tmp_path / "broken.dcm"), CAPTURE).returncode == 0
        wait_for(lambda: pacs.reports and service.files("failed") and not service.files())

        (entity := AE()).add_requested_context(Verification)
        links = [entity.associate("127.0.0.1", service.port, ae_title="MEDVQA") for _ in range(4)]
        assert links[-1].acceptor.primitive.reason_str == "Local limit exceeded"
        entity.shutdown()


def test_a_full_disk_is_out_of_resources(pacs, tmp_path):
    """On a real 70 MB file system that only the listener sees."""
    (tmp_path / "spool").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=70m none "{tmp_path}/spool" && exec "$@"', "sh"]
    if subprocess.run([tool("env"), *mounted, "true"]).returncode:
        pytest.skip("cannot mount a file system here")
    with Service(tmp_path, pacs.address, prefix=mounted) as service:
        for side in (2048, 8000):  # Into the reserve, and past the disk's end.
            large = save(make_image(np.ones((side, side), np.uint16)), tmp_path / "large.dcm")
            assert status_of_sending(service.port, large) == 0xA700
        assert status_of_sending(service.port, CAPTURE) == 0
        wait_for(lambda: pacs.reports)


def test_a_study_that_keeps_crashing_the_process_is_set_aside(pacs, tmp_path):
    with Service(tmp_path, pacs.address, quiet=600) as service:
        storescu(service.port, CAPTURE)
    spool = Spool(service.spool, "")
    for _ in range(MAX_ATTEMPTS):
        spool.count_attempt(service.files()[0].name[:16])
    spool.close()
    with Service(tmp_path, pacs.address) as service:
        wait_for(lambda: service.files("failed"))
    assert not pacs.offers


def test_tls_on_both_sides_needs_a_known_certificate(tmp_path):
    for name in ("known", "stranger"):
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.pem"]
        subprocess.run([tool("openssl"), *request.split(), *files], check=True, capture_output=True)
    certificate, key = tmp_path / "known.pem", tmp_path / "known.key"
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    with ExitStack() as stack:
        pacs = stack.enter_context(StandInPacs(context))
        options = ("--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate)
        service = stack.enter_context(Service(tmp_path, pacs.address, *options))
        stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))  # A silent caller blocks nobody.

        def sends(name):
            files = (tmp_path / f"{name}.key", tmp_path / f"{name}.pem")
            return storescu(service.port, "+tls", *files, "-pw", "+cf", certificate, CAPTURE).returncode == 0

        assert storescu(service.port, CAPTURE).returncode != 0
        assert (sends("stranger"), sends("known")) == (False, True)
        wait_for(lambda: pacs.reports)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "name its callers with --allow"),
        (["--send-to", "127.0.0.1:104"], "must be AE@HOST:PORT"),
        (["--allow", "CT@scanner"], "an IP address or a network"),
        (["--send-to", "http://me:secret@127.0.0.1/"], "no credentials"),
        (["--spool", SAMPLES], "a folder of its own"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, options, message):
    done = command("listen", "--port", 0, "--send-to", "PACS@127.0.0.1:9", "--spool", tmp_path, *options, timeout=60)
    assert (done.returncode, message in done.stderr, "secret" in done.stderr) == (2, True, False)


def test_two_listeners_cannot_share_a_spool(tmp_path):
    spool = Spool(tmp_path, "")
    done = command("listen", "--port", 0, "--send-to", "PACS@127.0.0.1:9", "--spool", tmp_path, timeout=60)
    spool.close()
    assert "another listener" in done.stderr

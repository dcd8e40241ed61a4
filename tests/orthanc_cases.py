"""Against a real Orthanc. test_dicomweb.py runs these under scripts/isolated."""

import os
import re

import numpy as np
import pydicom
import pytest

from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import find_studies
from medvqa_monai.pacs import web_source
from medvqa_monai.pacs.addresses import Tls
from tests.builders import CAPTURE, ROOT, SAMPLES, command, item, make_image, read_lines, rows_of, save
from tests.pacs import Orthanc, Service, covered_series, free_port, storescu, wait_for

LOGIN = {"AuthenticationEnabled": True, "RegisteredUsers": {"medvqa": "sesame"}}
CREDENTIALS = os.environ | {"MEDVQA_WEB_USER": "medvqa", "MEDVQA_WEB_PASSWORD": "sesame"}


@pytest.mark.parametrize("way_back", ["c-store", "stow"])
def test_a_routed_study_gets_its_report(tmp_path, way_back):
    port = free_port()
    routing = {"DicomModalities": {"medvqa": ["MEDVQA", "127.0.0.1", port]}}
    routing["LuaScripts"] = [str(ROOT / "examples/orthanc/route.lua")]
    with Orthanc(tmp_path, **routing) as orthanc:
        address = orthanc.address if way_back == "c-store" else f"{orthanc.url}/dicom-web"
        with Service(tmp_path, address, "--allow", "ORTHANC", port=port, quiet=2) as service:
            assert storescu(orthanc.port, SAMPLES / "brain", title="ORTHANC").returncode == 0
            wait_for(lambda: any(len(covered_series(each)) == 3 for each in orthanc.reports()) and not service.files())
        assert len(orthanc.find("Study")) == 1


def test_run_takes_studies_from_dicomweb_and_stores_the_reports_back(model, tmp_path):
    with Orthanc(tmp_path, **LOGIN) as orthanc:
        orthanc.web.auth, url = ("medvqa", "sesame"), f"{orthanc.url}/dicom-web"
        orthanc.upload(*SAMPLES.rglob("*.dcm"))
        refused = command("run", "-i", url, "-o", tmp_path / "out")
        assert (refused.returncode, "status 401; check MEDVQA_WEB_USER" in refused.stderr) == (2, True)
        for query in ([], ["--query", "PatientID=SAMPLE-BRAIN"]):
            done = command("run", "-i", url, "-o", tmp_path / "out", "--send-to", url, *query, env=CREDENTIALS)
            assert done.returncode == 0, done.stderr
        assert "Wrote 1 report" in done.stdout
        assert (len(orthanc.reports()), len(orthanc.find("Study"))) == (3, 3)
    fetched = {(r["series_uid"], r["question_id"], r["answer"]) for r in read_lines(tmp_path / "out/answers.jsonl")}
    assert fetched == {(row.series_uid, row.question_id, row.answer) for row in rows_of(model, SAMPLES)}


def test_only_the_needed_frames_are_fetched_from_every_page(tmp_path, monkeypatch):
    frames = np.random.default_rng(0).integers(0, 999, (40, 32, 32), np.uint16)
    groups = [item(FrameVOILUTSequence=[item(WindowCenter=20 * at, WindowWidth=900)]) for at in range(40)]
    enhanced = make_image(
        frames, SOPClassUID=pydicom.uid.EnhancedMRImageStorage, PerFrameFunctionalGroupsSequence=groups
    )
    enhanced.compress(pydicom.uid.RLELossless)
    cine = make_image(np.stack([frames.astype(np.uint8)] * 3, 3), "RGB", StudyInstanceUID="1.2.4")
    folder = tmp_path / "in"
    files = [save(enhanced, folder / "enhanced.dcm"), save(cine, folder / "cine.dcm")]
    (folder / "chest").symlink_to(SAMPLES / "chest/axial")
    (folder / "capture.dcm").symlink_to(CAPTURE)

    def seen(studies):
        rendered = (render_series(series) for study in studies for series in study.series)
        return {frame.ref: frame.picture.tobytes() for each in rendered for frame in each.frames}

    monkeypatch.setattr(web_source, "PAGE", 3)
    with Orthanc(tmp_path) as orthanc:
        orthanc.upload(*files, CAPTURE, *(folder / "chest").iterdir())
        source, asked = web_source.WebSource(f"{orthanc.url}/dicom-web", [], Tls()), []
        source.client._session.hooks["response"].append(lambda response, **_: asked.append(response.url))
        assert seen(source.studies([])) == seen(find_studies(folder)[0])
    assert sum("/frames/" in url for url in asked) == 5
    assert sum(bool(re.search(r"/instances/[\d.]+$", url)) for url in asked) == 5 + 1 + 1

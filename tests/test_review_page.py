"""The page, in headless Chromium."""

import shutil

import pytest

from medvqa_monai.datasets.table import read_table
from medvqa_monai.pictures import load_frames
from tests.browser import open_browser
from tests.builders import SAMPLES, command, copy_sample

MARKUP = "</script><img src=x onerror=window.run=1>&amp;<!--"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    shutil.copytree(SAMPLES, folder / "in")
    odd = {"StudyInstanceUID": "1.2.3", "SeriesDescription": MARKUP, "BodyPartExamined": "KNEE"}
    (copy_sample("chest/axial", folder / 'in/a "b", <i>c', **odd) / "<b>empty.dcm").touch()
    for way in ("run", "batch"):
        assert command(way, "-i", folder / "in", "-o", folder / way, "--page").returncode == 1
    return folder


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def page(browser, folder, request):
    with browser.new_context(offline=True) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto((folder / getattr(request, "param", "batch") / "review.html").as_uri())
        yield page
        assert faults == []


def titles(page):
    return [text.splitlines()[0] for text in page.locator("#series td.name").all_inner_texts()]


@pytest.mark.parametrize("page", ["run", "batch"], indirect=True)
def test_every_series_is_shown_with_its_picture_and_markup_stays_text(page):
    assert len(titles(page)) == 7
    assert sum(title.endswith(MARKUP) for title in titles(page)) == 1
    assert (
        page.evaluate("[...document.images].map(each => Math.max(each.naturalWidth, each.naturalHeight))") == [96] * 7
    )
    assert page.evaluate("window.run") is None
    page.get_by_text("1 file failed").click()
    assert "<i>c" in page.locator("#failed").inner_text()


def test_filtering_and_sorting(page):
    page.get_by_role("button", name="mr 3").click()
    assert len(titles(page)) == 3
    page.get_by_role("button", name="ct 4").click()
    page.get_by_role("button", name="Header disagrees 1").click()
    assert [title.endswith(MARKUP) for title in titles(page)] == [True]
    page.get_by_role("button", name="Header disagrees").click()
    page.get_by_role("button", name="Series").click()
    assert titles(page) == sorted(titles(page), key=str.lower)
    page.get_by_role("button", name="Series").click()
    assert titles(page) == sorted(titles(page), key=str.lower, reverse=True)
    page.get_by_label("Search").fill("BRAIN/sagittal")
    assert len(titles(page)) == 1


def test_corrections_outlive_a_reload_and_download_as_a_fine_tuning_table(page, folder, tmp_path):
    page.get_by_label("Search").fill("onerror")
    _, plane, region, *_ = page.locator("#series input").all()
    for field, text in ((plane, "sideways"), (region, "Abdomen")):
        field.fill(text)
        field.press("Tab")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download labels").click()
    download.value.save_as(tmp_path / "labels.csv")
    (example,) = read_table(tmp_path / "labels.csv")
    assert (example.question, example.answer) == ("body_region", "abdomen")
    assert example.image.is_relative_to(folder / 'in/a "b", <i>c')
    assert load_frames(example.image)

"""Headless Chromium, for the tests and the benchmarks."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.builders import tool

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@contextmanager
def open_browser():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET) as it,
    ):
        yield it

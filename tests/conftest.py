import os
import signal

import pytest
from hypothesis import settings

from medvqa_monai import load_model, sdk
from tests.builders import ROOT, make_shapes

sdk.prepare()
# A shell's background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("HOLOSCAN_LOG_LEVEL", "OFF")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["MEDVQA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def model():
    return load_model(device="cpu")


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return make_shapes(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def shared():
    """Public data that cannot be kept in the repository; docs/architecture.md has the layout."""
    folder = ROOT / os.environ.get("MEDVQA_TEST_DATA", "../shared")
    return folder if folder.is_dir() else pytest.skip("MEDVQA_TEST_DATA names no folder of public test data")

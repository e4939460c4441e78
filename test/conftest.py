import os
from pathlib import Path

import pytest
from hypothesis import settings
from stalls import MachineStalled, blaming_stalls

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ["OTIL_VIDEOS"] = "0"  # Rendering would add seconds to every run.


@pytest.fixture(scope="session")
def data():
    """The folder of public bags and expert demos."""
    folder = Path(os.environ.get("OTIL_TEST_DATA", ""))
    if not (folder / "bags").is_dir():
        give_up = pytest.fail if os.environ.get("OTIL_REQUIRE_TEST_DATA") else pytest.skip
        give_up("OTIL_TEST_DATA does not name a folder with bags/ and demos/")
    return folder


def pytest_collection_modifyitems(items):
    """If the machine stalls, the bridge rightly disarms. Only then is a test tried again."""
    for item in items:
        if "graph" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=2, only_rerun=MachineStalled.__name__))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if "graph" not in item.fixturenames:
        return (yield)
    with blaming_stalls():
        return (yield)

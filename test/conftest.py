import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public bags and expert demos."""
    folder = Path(os.environ.get("OTIL_TEST_DATA", ""))
    if not (folder / "bags").is_dir():
        pytest.skip("OTIL_TEST_DATA does not name a folder with bags/ and demos/")
    return folder


def pytest_collection_modifyitems(items):
    """If the machine stalls for 0.2 s, the bridge rightly disarms. A second try is reported."""
    for item in items:
        if "graph" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))

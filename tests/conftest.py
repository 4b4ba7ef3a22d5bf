import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import missing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data."""
    folder = os.environ.get("EVALSITE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the public test data, in the folder that EVALSITE_TEST_DATA names")
    return Path(folder).resolve()

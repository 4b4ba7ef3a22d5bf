"""What happens when a test lacks a browser, a service or a data set."""

import os

import pytest


def missing(what):
    """Skip the test, saying why; in CI, where everything must be there, fail it."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}", pytrace=False)
    pytest.skip(f"needs {what}")

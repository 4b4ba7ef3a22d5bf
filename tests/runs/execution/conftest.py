import pytest

from judges.core.llm import retries


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACK_OFF", 0.001)

import pytest

from tests.support.endpoint import Endpoint


@pytest.fixture
def endpoint(monkeypatch):
    """A loopback provider that `openai/...` and `anthropic/...` reach, with no back-off."""
    monkeypatch.setattr("judges.core.llm.retries.FIRST_BACK_OFF", 0)
    with Endpoint() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running

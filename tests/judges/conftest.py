import pytest


@pytest.fixture
def endpoint(provider, monkeypatch):
    """The loopback `provider`, with no back-off between retries."""
    monkeypatch.setattr("judges.core.llm.retries.FIRST_BACK_OFF", 0)
    return provider

"""Runs of made-up text cases, for tests of workers."""

import pytest

from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.solvers import catalog
from runs.suites.store import store_cases
from tests.support.endpoint import Endpoint

JUDGE = {"name": "right", "criteria": "The output is right."}
GRADER = "openai/grader"


def text_cases(count):
    return [
        {"input": f"Question {n}?", "expected": "a", "output": f"out {n}"} for n in range(count)
    ]


def start(cases, solver=None, **options):
    """A launched run, by default under a criteria judge."""
    version = store_cases("", text_cases(cases) if isinstance(cases, int) else cases)
    solver = catalog.resolve(solver) if isinstance(solver, str) else solver
    options = {"judges": [JUDGE], "grader": GRADER} | options
    return launch(RunRequest(version, [OutputSource(name="run", solver=solver)], **options))[0]


@pytest.fixture
def provider(monkeypatch):
    """A loopback provider that this process and its children are pointed at."""
    with Endpoint() as endpoint:
        for name, value in endpoint.environment.items():
            monkeypatch.setenv(name, value)
        yield endpoint

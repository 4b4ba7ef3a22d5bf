"""The demo: an invented shop, with scripted outputs and a scripted stand-in for the grader."""

import orjson
from django.conf import settings
from django.db import transaction

from evalsite.demo.suites import DemoSuite, demo_suites
from judges.core.llm.scripted import PREFIX
from runs.execution.launch import grader_for, launch
from runs.execution.request import OutputSource, RunRequest
from runs.results.models import Run
from runs.suites.databases.catalog import database_at
from runs.suites.models import Suite
from runs.suites.store import store_cases

_AGREEMENT = "This is not the result that the question asks for."


@transaction.atomic
def load_demo(grader: str) -> list[Run]:
    """The demo's runs, launched unless this grader has already had them."""
    suites = demo_suites()
    grader = grader_for(grader or _stand_in(suites), None)
    runs: list[Run] = []
    for suite in suites:
        if Suite.objects.filter(name=suite.name, archived=True).exists():
            continue
        database = suite.database and database_at(suite.database, copy=True)
        version = store_cases(suite.name, suite.cases, database=database).head.original
        assert version
        sources = [
            OutputSource([each[n] for each in suite.outputs], name=name, scripted=True)
            for n, name in enumerate(suite.systems)
        ]
        earlier = version.runs.filter(grader=grader, name__in=suite.systems, rescored_from=None)
        runs += earlier or launch(
            RunRequest(
                version, sources, judges=suite.judges, advisory=suite.advisory, grader=grader
            )
        )
    return runs


def _stand_in(suites: list[DemoSuite]) -> str:
    """Write the grader's script. It agrees with any fail for which it has no reply of its own."""
    agreement = {"reply": {"reason": _AGREEMENT, "score": 0}}
    path = settings.HOME / "demo-grader.json"
    path.write_bytes(orjson.dumps([agreement, *(rule for each in suites for rule in each.rules)]))
    return f"{PREFIX}{path}"

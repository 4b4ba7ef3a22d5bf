"""How many queries each page and API list makes, signing in included, at any size of data."""

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judges.library import catalog
from runs.accounts import tokens
from runs.review import audits, opinions
from runs.review.models import Origin
from runs.review.overrides import override_many
from runs.review.submission import FormState
from tests.support.runs import make_run, make_suite

# With an empty cache, and from then on.
PINNED = {
    "/": (10, 10),
    "/runs/new/": (4, 4),
    "/runs/new/?suite={suite}": (13, 13),
    "/runs/{run}/": (18, 12),
    "/runs/{run}/?verdict=fail": (18, 12),
    "/runs/{run}/?q=output&judge=true&verdict=pass&meta.level=0": (21, 14),
    "/runs/{run}/count/?basis=judged&meta.level=1": (7, 5),
    "/runs/{run}/overview/": (13, 8),
    "/runs/{run}/breakdown/": (7, 4),
    "/runs/{run}/audit/": (15, 10),
    "/runs/{run}/rescore/": (5, 5),
    "/runs/{run}/tags/": (6, 6),
    "/results/{result}/": (10, 10),
    "/compare/?run={run}&run={other}": (24, 10),
    "/compare/?run={run}&run={other}&run={third}": (11, 7),
    "/suites/": (6, 6),
    "/suites/{suite}/": (13, 9),
    "/suites/{suite}/suspects/": (12, 8),
    "/suites/{suite}/cases/": (5, 5),
    "/suites/{suite}/case/?id=1": (4, 4),
    "/judges/": (10, 10),
    "/judges/{judge}/": (27, 23),
    "/judges/{judge}/cases/": (23, 19),
    "/judges/{judge}/replay/": (13, 13),
    "/playground/": (6, 6),
    "/review/": (4, 4),
    "/review/?queue=second": (3, 3),
    "/review/reviewers/": (4, 4),
    "/admin/library/judge/": (5, 5),
    "/admin/suites/suite/": (5, 5),
    "/api/v1/runs": (4, 4),
    "/api/v1/runs/{run}": (15, 10),
    "/api/v1/runs/{run}/results": (10, 10),
    "/api/v1/suites": (4, 4),
    "/api/v1/suites/{suite}/cases": (6, 6),
    "/api/v1/judges": (4, 4),
}


@pytest.fixture
def queries(client_of, admin):
    client, (_, secret) = client_of(admin), tokens.create(admin, "test")

    def of(address):
        headers = {"Authorization": f"Bearer {secret}"} if "/api/" in address else {}
        with CaptureQueriesContext(connection) as made:
            assert client.get(address, headers=headers).status_code == 200, address
        return len(made)

    # A token's first use is noted.
    of("/api/v1/me")
    return of


def reviewed_runs(name, size, first, second):
    """A suite with three runs, which have decisions and second opinions."""
    judge = catalog.save({"name": "true", "kind": "criteria", "criteria": "It is true."})
    suite = make_suite([{"metadata": {"level": n % 2}} for n in range(size * 5)], name=name)
    runs = []
    for n, scores in enumerate([[0.9, 0.1], [0.1, 0.9], [0.9, 0.9]]):
        verdicts = {judge: [*scores, 0.8, 0.2, "i"] * size, "tone": "pfppp" * size}
        run = make_run(verdicts, name=f"{name} {n}", suite=suite, advisory=["tone"])
        decided = list(run.results.order_by("position"))[2::10]
        override_many([each.pk for each in decided], "fail", first, form=FormState(Origin.FILE))
        opinions.give(decided[0], "pass", second, form=FormState())
        runs.append(run)
    ids = dict(zip(("run", "other", "third"), (run.pk for run in runs), strict=True))
    return runs, ids | {"suite": suite.head_id, "judge": judge.head_id, "result": decided[0].pk}


@pytest.mark.parametrize(("size", "suites"), [(1, 1), (24, 3)], ids=["little data", "more data"])
def test_each_page_makes_a_fixed_number_of_queries(queries, reviewer, editor, size, suites):
    for number in range(suites):
        runs, ids = reviewed_runs(f"suite {number}", size, reviewer, editor)
    audits.draw(runs[0], size * 2)
    found = {}
    for address in PINNED:
        cache.clear()
        found[address] = (queries(address.format(**ids)), queries(address.format(**ids)))
    assert found == PINNED


def test_more_runs_on_a_page_take_no_more_queries(queries):
    runs = [make_run("pf"[n % 2] * 3 + "fi", name=f"run {n}") for n in range(3)]

    def counts():
        suite = f"/suites/{runs[0].suite_version.head_id}/"
        compare = "/compare/?" + "&".join(f"run={run.pk}" for run in runs)
        return [queries(address) for address in [suite, compare] * 2][2:]

    few = counts()
    runs += [make_run("ppffi", name=f"run {n}") for n in range(3, 8)]
    assert counts() == few

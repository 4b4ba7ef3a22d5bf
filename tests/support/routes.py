"""Every route that the URL resolver knows, and an address on each that leads somewhere."""

import re
from urllib.parse import urlencode

from django.urls import get_resolver

from judges.library import catalog as judges
from judges.library.models import Endpoint
from runs.accounts import links
from runs.accounts.models import User
from runs.execution import jobs
from runs.review import audits
from runs.review.models import Drafting
from runs.review.overrides import override
from runs.solvers import catalog, prompts
from runs.solvers.template import PromptSpec
from runs.suites.models import Database
from tests.support.preferences import started
from tests.support.review import label
from tests.support.runs import make_run, make_suite
from tests.support.showcase import full_run

# Django shows these for each model, with only its name changed.
ALIKE = ("admin/object_history.html", "admin/delete_confirmation.html", "admin/app_index.html")


def routes(patterns=None, prefix=""):
    """Each route with its name."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern.name


def addresses(run, judge, name="thing"):
    """A function from a route to an address. All else that routes refer to gets this name."""
    audits.draw(run, 2, 0)
    endpoint = Endpoint.objects.create(name=name, model=f"openai/{name}")
    someone = User.objects.create_user(f"{name} 2")
    version = run.suite_version
    keys = {
        "runs/": run.pk,
        "results/": run.results.earliest("position").pk,
        "versions/": version.pk,
        "suites/<|/suite/": version.head_id,
        "judges/drafts/": Drafting.objects.create(
            suite=version.head, criteria=name, steps=[name], tried=[]
        ).pk,
        "judge": judge.head_id,
        "endpoint": endpoint.pk,
        "/user/": someone.pk,
        "/database/|^databases/": Database.objects.create(name=name, location=f"/{name}").pk,
        "prompts/": prompts.save(
            name[: prompts.NAME_LENGTH].replace("{", ""), PromptSpec(template="{question}")
        ).head_id,
        "/solver/": catalog.resolve(name).head_id,
    }
    parts = {
        "format": "csv",
        "job": jobs.submit_ping(name).pk,
        "app_label": "library",
        "token": links.issue(someone, links.Purpose.INVITATION),
    }
    other = make_run("p" * run.total, name=name, suite=version)
    keys["^preferences/"] = started(run, other, judges=["none"]).pk
    queries = {
        "case/": {"id": version.ordered_cases()[0].key},
        "compare/": [("run", run.pk), ("run", other.pk)],
    }

    def address_of(route):
        pk = next((pk for sign, pk in keys.items() if re.search(sign, route)), 1)
        known = parts | {"pk": pk, "object_id": pk}
        plain = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", route).replace("^", "").replace("$", "")
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(known.get(part[1], 1)), plain)
        query = next((query for sign, query in queries.items() if sign in route), None)
        return f"/{path}?{urlencode(query)}" if query else f"/{path}"

    return address_of


def every_page(client, admin):
    """An address for each route that gives a page, and for the states that look different."""
    judge = judges.save({"kind": "criteria", "name": "clear", "criteria": "It is clear."}, None)
    label(make_run({judge: [0.9, 0.6, 0.2, 0.1]}, suite=make_suite(4, "labelled")), "pffp")
    run, other = full_run(), full_run(name="other")
    changed = run.results.get(position=1)
    override(changed, "pass", admin, reason="It is right.")
    address_of = addresses(run, judge)
    pages = {}
    for address in dict.fromkeys(address_of(route) for route, _ in routes()):
        response = client.get(address)
        is_file = response.streaming or "Content-Disposition" in response
        if response.status_code == 200 and not is_file and "<html" in response.text:
            template = response.templates[0].name
            pages.setdefault(template if template in ALIKE else address, address)
    return [
        *pages.values(),
        changed.get_absolute_url(),
        f"/runs/new/?suite={run.suite_version.head_id}",
        f"/compare/?run={run.pk}",
        f"/compare/?run={run.pk}&run={other.pk}&run={make_run('pf', suite=run.suite_version).pk}",
        "/admin/library/judge/add/?kind=template",
        "/admin/library/judge/add/?kind=cascade",
    ]

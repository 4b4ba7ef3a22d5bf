"""Every URL, for every role and for no sign-in. A new URL fails here until it is given a role."""

import re
from copy import deepcopy

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from judges.library import catalog
from runs.accounts import tokens
from runs.accounts.models import Role, User
from runs.api.site import openapi
from runs.solvers import prompts
from runs.solvers.template import DEFAULT
from tests.support.preferences import started
from tests.support.routes import addresses, routes
from tests.support.runs import make_run

ANYONE = 0
VIEWER, REVIEWER, EDITOR, ADMIN = Role
NOBODY = ADMIN + 1

# The least role for GET and for POST, by the URL's name. NOBODY marks a method it does not take.
RULES = {
    (ANYONE, ANYONE): "login invitation",
    (ANYONE, NOBODY): "sign-in-link health session",
    (VIEWER, VIEWER): "password_change tokens",
    (NOBODY, VIEWER): "logout token-revoke",
    (VIEWER, NOBODY): """
        runs run run-overview run-count run-breakdown export result result-next result-previous
        preferences preference result-turns compare-report judge-scoring prompts prompt
        result-output compare compare-markdown suites suite suite-suspects cases export-suite
        audit-worksheet judges judge judge-cases review reviewers status api-docs look result-tags
    """,
    (REVIEWER, NOBODY): "vote",
    (REVIEWER, REVIEWER): "look-query",
    (VIEWER, REVIEWER): "look-tables audit run-tags",
    (VIEWER, EDITOR): "case corrections",
    (NOBODY, REVIEWER): "decide decide-many review-sync audit-labels preference-pair vote-cast",
    (EDITOR, EDITOR): """
        improve runs-edit runs-delete new-run playground run-rescore gold replay run-golds
        judge-measure prompt-new prompt-edit
    """,
    (NOBODY, EDITOR): """
        new-run-dbt new-run-cost improve-cost new-run-preview new-run-results
        preference-ask preference-cost preference-delete prompt-preview prompt-archive
        run-pause run-resume run-cancel run-retry run-delete run-close
        runs-archive rescore-current run-propose-tags suite-baseline suite-policy
    """,
    (ADMIN, ADMIN): "suite-alerts example endpoint-tested draft-judge judge-draft",
    (NOBODY, ADMIN): "endpoint-test judge-threshold database-test new-run-connection",
}
LEAST = {name: roles for roles, names in RULES.items() for name in names.split()}
# The API is one route, whose operations come from its OpenAPI document.
API = {
    VIEWER: """
        who_am_i list_judges list_suites read_suite list_cases list_runs read_run list_results
        list_preferences read_preference list_pairs
        read_result export_results compare_runs check_gate list_tags list_corrections read_policy
        read_agreement read_grid list_prompts read_prompt list_prompt_versions
    """,
    REVIEWER: "override_result undo_override tag_result cast_votes",
    EDITOR: """
        measure_judge make_golds import_runs
        create_suite upload_suite create_run upload_runs append_outputs close_run pause_run
        create_preferences pause_preference resume_preference cancel_preference retry_preference
        delete_preference
        resume_run cancel_run retry_errors rescore_run delete_run discard_corrections change_policy
        change_run change_many_runs delete_many_runs send_traces send_log_records
        create_grid create_prompt change_prompt
    """,
}
ALIASES = {"health": "health", "admin/password_change/": "password_change"}
# Even an admin is refused: these things are archived, and no form completes its fields.
CLOSED = re.compile(
    r"admin/(suites/suite/add|(suites/suite|solvers/solver)/.*/delete|autocomplete)"
)
WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE)", re.IGNORECASE)


@pytest.fixture
def address_of(db):
    judge = catalog.save({"name": "both", "kind": "cascade", "judges": [{"kind": "exact"}]})
    return addresses(make_run({judge: "pfi"}), judge)


def pages():
    return [(route, name) for route, name in routes() if name != "api"]


def send(client, method, address, **request):
    """The answer, after any redirect to the admin's sign-in, and whether anything was written."""
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        cookies = deepcopy(client.cookies)
        answer = getattr(client, method)(address, **request)
        if address == "/admin/logout/" and answer.get("Location") == "/admin/":
            answer = client.get("/admin/")
        if answer.get("Location", "").startswith("/admin/login/"):
            answer = client.get(answer["Location"])
        wrote = any(WRITES.match(query["sql"]) for query in queries)
        transaction.set_rollback(True)
    client.cookies = cookies
    return answer, wrote


@pytest.mark.parametrize("role", [ANYONE, *Role], ids=["stranger", *Role.labels])
@pytest.mark.one_setup
def test_every_url_serves_its_role_and_refuses_those_below(role, address_of, client_of):
    walker = User.objects.create_user("walker", role=role or VIEWER)
    walker.tokens.create(pk=1, name="to revoke")
    client = client_of(walker) if role else Client()
    wrong = []
    for route, name in pages():
        name = ALIASES.get(route, name)
        in_admin = route.startswith("admin/") and route not in ALIASES
        assert in_admin or name in LEAST, f"Add {route} to RULES."
        least = (ADMIN, ADMIN) if in_admin else LEAST[name]
        for method, needed in zip(("get", "post"), least, strict=True):
            answer, wrote = send(client, method, address_of(route))
            status = answer.status_code
            to_sign_in = answer.get("Location", "").startswith("/sign-in/")
            if role >= needed:
                fits = is_served(route, method, status, to_sign_in and needed > ANYONE)
            elif needed == NOBODY:
                # A page may answer a POST as it does a GET, so long as nothing changes.
                fits = not wrote and (status in (403, 405) or to_sign_in or role >= least[0])
            else:
                fits = not wrote and (status == 403 if role else to_sign_in)
            if not fits:
                wrong.append(f"{method.upper()} {route}: {status}{', with a write' * wrote}")
    assert not wrong, "\n".join(wrong)


def is_served(route, method, status, to_sign_in):
    """An empty form may be refused as bad input, but not for the role."""
    if route in ("sign-out/", "admin/logout/"):
        return status in (302, 405)
    if CLOSED.match(route):
        return status in (403, 405)
    if route in ("runs/edit/", "runs/delete/", "runs/<int:pk>/improve/"):
        return status == 400
    if route.startswith("admin/"):
        return status < 500 and status != 403 and not to_sign_in
    return status in ((200, 302) if method == "get" else (200, 302, 400)) and not to_sign_in


@pytest.mark.parametrize("role", [ANYONE, *Role], ids=["no token", *Role.labels])
def test_every_operation_of_the_api_does_the_same(role, client_of, admin):
    """The admin's session cookie comes with each request, and must count for nothing."""
    run, client = make_run("pf"), client_of(admin)
    known = {"run": run.pk, "result": run.results.first().pk, "suite": run.suite_version.head_id}
    known["preference"] = started(run, make_run("pf", name="other"), judges=["none"]).pk
    known["prompt"] = prompts.save("brief", DEFAULT).head_id
    _, secret = tokens.create(User.objects.create_user("walker", role=role or VIEWER), "walk")
    request = {"headers": {"Authorization": f"Bearer {secret}"} if role else {}}
    least = {name: needed for needed, names in API.items() for name in names.split()}
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            needed = least.pop(operation["operationId"])
            assert operation["x-role"] == needed.label.lower(), path
            body = {} if method == "get" else {"data": {}, "content_type": "application/json"}
            for ids, served in (
                (known, (200, 201, 204, 400, 409)),
                (dict.fromkeys(known, 999_999), (200, 400, 404)),
            ):
                answer, _ = send(client, method, path.format_map(ids), **request, **body)
                statuses = served if role >= needed else [403 if role else 401]
                assert answer.status_code in statuses, (method, path)
    assert least == {}


def test_no_rule_is_for_a_url_that_is_gone():
    assert LEAST.keys() - {name for _, name in routes()} == set()


def test_no_page_takes_a_post_from_another_site(address_of, client_of, admin):
    client = client_of(admin)
    client.handler.enforce_csrf_checks = True
    assert [
        route for route, _ in pages() if client.post(address_of(route)).status_code != 403
    ] == []

"""Setting a built installation up for one measurement, and putting it back."""

from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.test import Client

from benchmarks.scale.tour import reports, tour
from benchmarks.scale.traffic import CSRF
from runs.accounts import tokens
from runs.accounts.links import first_admin
from runs.accounts.models import Role, User
from runs.execution import control
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.results.models import Run

LIVE = "being-scored"
LIVE_CASES = 50_000


def begin() -> dict[str, Any]:
    """Start a judged run, sign everyone in, and forget all that earlier views computed."""
    end()
    source = Run.objects.filter(suite_version__head__name="text-large").earliest("pk")
    answered = source.results.filter(position__lt=LIVE_CASES)
    outputs = [
        {"id": key, "output": text} for key, text in answered.values_list("key", "answer__text")
    ]
    sources = [OutputSource(outputs, name=LIVE)]
    [live] = launch(
        RunRequest(
            source.suite_version, sources, limit=LIVE_CASES, grader="openai/grader", cache=False
        )
    )
    pages = tour(live)
    cache.clear()
    return {
        "pages": pages,
        "reports": reports(),
        "admin": session(first_admin()),
        "token": tokens.create(first_admin(), "benchmark")[1],
        "reviewers": [session(user) for user in User.objects.filter(role=Role.REVIEWER)],
        "large": list(Run.objects.filter(total__gt=LIVE_CASES).values_list("pk", flat=True)),
    }


def end() -> int:
    """Delete the judged run, and return how many of its results were scored."""
    first_admin().tokens.all().delete()
    runs = list(Run.objects.filter(name=LIVE))
    for run in runs:
        control.delete(run)
    return sum(run.scored for run in runs)


def session(user: User) -> str:
    """The cookies of this person, signed in."""
    client = Client()
    client.force_login(user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    name = settings.SESSION_COOKIE_NAME
    return f"{name}={client.cookies[name].value}; {settings.CSRF_COOKIE_NAME}={CSRF}"

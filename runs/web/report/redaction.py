"""Keeping the installation's secrets, addresses and paths out of a file that will be shared."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from judges.core.llm.host import Route, texts_in
from judges.core.llm.parameters import RESTRICTED, restricted
from judges.core.llm.scripted import PREFIX
from judges.core.llm.secrets import Secrets
from judges.library.models import Endpoint
from runs.results.models import Run
from runs.suites.models import Database

HIDDEN = "[hidden]"
# Anything shorter is as likely to be an ordinary word.
SHORTEST_SECRET = 8

_KEY = re.compile(
    r"(?<![\w-])(?:sk-|evs_|AKIA|AIza|eyJ|ghp_|xoxb-)[\w.-]{15,}[\w-]"
    r"|://[^/@\s:]{0,100}+:[^/@\s]{1,200}+@"
)
_PART = r"[^\s'\"`<>()\[\],;|/\\]"
_PLACE = re.compile(
    rf"""(?<![\w.+~/\\-]) (?:
        (?:[a-z][a-z0-9+]*+:// | arn:aws | [A-Z]:[\\/](?=\w) | \\\\(?=\w)) (?:{_PART}|[/\\])*+
        | (?:~|\.\.?)? (?:/[\w.@+-]++){{2,}}+ /?
        | (?:~|\.\.?) /[\w.@+-]++
        | [\w.-]*+ (?:/[\w-]++)++ \.(?:jsonl?|ya?ml|csv|txt|py|sql|sqlite3?|duckdb|db|parquet)\b
        | (?:\d{{1,3}}(?:\.\d{{1,3}}){{3}} | localhost) :\d++
    )""",
    re.VERBOSE,
)
_SCRIPT = re.compile(rf"{PREFIX}[^\s,;]*[^\s,;.]")


class Redaction:
    """Hides what is known to be private, in a report of these runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        routes = [endpoint.route for endpoint in Endpoint.objects.all()]
        routes += [Route("", parameters=each) for run in runs for each in _parameters(run)]
        private = {text for route in routes for _, text in texts_in(restricted(route.parameters))}
        places = {*_places(runs), *(route.base_url for route in routes)}
        places |= {text for text in private if "://" in text}
        keys = {os.environ.get(name, "").strip() for route in routes for name in route.variables}
        passwords = {*Database.objects.values_list("password", flat=True)}
        passwords |= {settings.SECRET_KEY, str(settings.DATABASES["default"].get("PASSWORD") or "")}
        self._environment = Secrets(Route(""))
        self._anywhere = _longest_first(places | keys | passwords, SHORTEST_SECRET)
        self._in_ours = _longest_first(private | passwords | set(_hosts(places)), 5)

    def in_data(self, text: str) -> str:
        """A question, a gold or an output. Its own paths and addresses are part of what it says."""
        for secret in self._anywhere:
            if secret in text:
                text = text.replace(secret, HIDDEN)
        text = self._environment.hidden_in_reply(text)
        return _KEY.sub(lambda found: f"://{HIDDEN}@" if found[0][0] == ":" else HIDDEN, text)

    def in_ours(self, text: str, quoting: str = "") -> str:
        """A name, a sentence or a rationale. It keeps only the places that are in `quoting`."""
        text = _SCRIPT.sub(PREFIX.rstrip(":"), self.in_data(text))
        text = _PLACE.sub(lambda found: _unless_quoted(found[0], quoting), text)
        for secret in self._in_ours:
            if secret in text and secret not in quoting:
                text = re.sub(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", HIDDEN, text)
        return text


def hide_restricted_parameters(runs: Sequence[Run]) -> None:
    """On these objects, which must not be saved, number the values that only an admin may set.

    Values that differed still do, so a comparison does not call the runs alike.
    """
    numbers: dict[str, int] = {}
    for parameters in (each for run in runs for each in _parameters(run)):
        for name in sorted(parameters.keys() & RESTRICTED.keys()):
            number = numbers.setdefault(repr(parameters[name]), len(numbers) + 1)
            is_mapping = isinstance(parameters[name], dict)
            parameters[name] = {"hidden": number} if is_mapping else f"[hidden {number}]"


def _parameters(run: Run) -> list[dict[str, Any]]:
    return [run.parameters, run.grader_parameters, *run.endpoint_parameters.values()]


def _places(runs: Sequence[Run]) -> Iterator[str]:
    yield from (str(settings.HOME), settings.BROKER_URL)
    yield from Database.objects.values_list("location", flat=True)
    for run in runs:
        yield run.suite_version.head.source
        specs: list[object] = [run.grader, run.solver_version.spec if run.solver_version else {}]
        specs += run.judges.values_list("spec", flat=True)
        for name, text in texts_in(specs):
            if text.startswith(f"{PREFIX}/"):
                yield text.removeprefix(PREFIX)
            elif name in ("url", "api_base"):
                yield text


def _hosts(places: set[str]) -> Iterator[str]:
    for place in places:
        with suppress(ValueError):
            yield urlsplit(place).hostname or ""


def _longest_first(texts: set[str], shortest: int) -> list[str]:
    return sorted((text for text in texts if len(text) >= shortest), key=len, reverse=True)


def _unless_quoted(place: str, quoting: str) -> str:
    bare = place.rstrip(".:")
    return place if bare in quoting else HIDDEN + place[len(bare) :]

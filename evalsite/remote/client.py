"""Requests to a server's API. Each is safe to send again, and is sent again while it is down."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

import httpx
import tenacity

from evalsite.commands.shared.base import UNFINISHED, EvalsiteCommand
from judges.core.errors import BadInput
from judges.core.llm.secrets import checked_url
from runs.suites import writers

T = TypeVar("T")

FIRST_PATIENCE_SECONDS = 2
PATIENCE_SECONDS = 120
TIMEOUT = httpx.Timeout(600, connect=10)
_PASSING = (429, 502, 503, 504)


class Unavailable(Exception):
    """The server cannot do the work now, through no fault of what was sent."""


class _Passing(Unavailable):
    """It may be restarting."""


class Server:
    """`role` is that of the token's person."""

    def __init__(self, http: httpx.Client, name: str) -> None:
        self._http, self._name = http, name
        # A server that has never answered is more likely a wrong address than a restart.
        self._patience = FIRST_PATIENCE_SECONDS
        self.role = self.get("me").get("role")
        if not self.role:
            raise BadInput(f"{name} is not an Evalsite server.")
        self._patience = PATIENCE_SECONDS

    def get(self, path: str, **query: Any) -> dict[str, Any]:
        return self._send(self._json, "GET", path, params=query)

    def items(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, a page at a time."""
        page = self.get(path, **query)
        yield from page["items"]
        while page["next"]:
            page = self.get(path, **query, after=httpx.URL(page["next"]).params["after"])
            yield from page["items"]

    def text(self, path: str, **query: Any) -> str:
        return self._send(lambda response: response.read().decode(), "GET", path, params=query)

    def download(self, file: Path, path: str, **query: Any) -> None:
        self._send(lambda reply: writers.save(reply.iter_bytes(), file), "GET", path, params=query)

    def post(self, path: str, **body: Any) -> dict[str, Any]:
        headers = {"Idempotency-Key": token_hex(16)}
        return self._send(self._json, "POST", path, headers=headers, **body)

    def _send(self, read: Callable[[httpx.Response], T], method: str, path: str, **more: Any) -> T:
        def attempt() -> T:
            try:
                with self._http.stream(method, path, **more) as response:
                    self._check(response)
                    return read(response)
            except httpx.RequestError as error:
                cause = str(error).rstrip(".") or type(error).__name__
                raise _Passing(f"{self._name} cannot be reached: {cause}.") from None

        if query := more.get("params"):
            more["params"] = {name: value for name, value in query.items() if value is not None}
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            wait=tenacity.wait_exponential(0.25, max=5),
            stop=tenacity.stop_before_delay(self._patience),
            before_sleep=self._say_once,
            reraise=True,
        )
        return retrying(attempt)

    def _say_once(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 5 and state.outcome:
            print(f"{state.outcome.exception()} Trying again.", file=sys.stderr)

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        answered = f"{self._name} answered {status} {response.reason_phrase}."
        if response.is_redirect:
            target = response.headers.get("Location", "").partition("/api/v1/")[0]
            raise BadInput(f"{answered} It redirects to {target}, where the token is not sent.")
        if status == 401:
            raise BadInput(f"{self._name} refuses EVALSITE_TOKEN: it is unknown or was revoked.")
        try:
            cause = str(self._json(response)["error"])
        except (BadInput, KeyError):
            hint = " Is that the address of Evalsite's front page?" if status == 404 else ""
            cause = answered + hint
        if status in _PASSING:
            raise _Passing(cause)
        raise Unavailable(cause) if status >= 500 else BadInput(cause)

    def _json(self, response: httpx.Response) -> dict[str, Any]:
        response.read()
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise BadInput(f"{self._name} did not answer as an Evalsite server does.") from None


@contextmanager
def connected(command: EvalsiteCommand, url: str) -> Iterator[Server]:
    """The server, once it has accepted the token. If it is lost, the command ends unfinished."""
    url = url.strip().rstrip("/")
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~-]*)?", url):
        raise BadInput("--server takes a URL with no password, such as https://evals.example.com.")
    try:
        checked_url(url)
    except ValueError as error:
        raise BadInput(f"--server is not a valid URL. {error}") from None
    token = os.environ.get("EVALSITE_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput(f"--server needs an API token in EVALSITE_TOKEN. Make one at {url}/tokens/.")
    headers = {"Authorization": f"Bearer {token}"}
    try:
        with httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=TIMEOUT) as http:
            yield Server(http, url)
    except Unavailable as error:
        command.tell(f"error: {error}")
        raise SystemExit(UNFINISHED) from None

"""Posting one message to a webhook, in the form of Slack's incoming webhooks."""

import re
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson

from judges.core.text import whole_number_in

TIMEOUT_SECONDS = 10
MOST_CHARACTERS = 2500
# Some chat programs take these for a call to everyone, even in plain text.
_TO_EVERYONE = re.compile(r"@(?=(channel|here|all|everyone)\b)", re.IGNORECASE)
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Answer(NamedTuple):
    """`words` are for the record. They never quote a reply, which may repeat the address."""

    words: str
    is_delivered: bool = False
    may_pass: bool = True
    wait_seconds: int = 0


class _NoRedirect(HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        return None


def post(address: str, text: str, link: str) -> Answer:
    """With urllib, as httpx writes each address to the log."""
    plain = _TO_EVERYONE.sub("@\u200b", text[:MOST_CHARACTERS]).translate(_ESCAPES)
    body = orjson.dumps({"text": f"{plain}\n{link}"})
    headers = {"Content-Type": "application/json", "User-Agent": "Evalsite"}
    try:
        request = Request(address, body, headers)
        with build_opener(_NoRedirect).open(request, timeout=TIMEOUT_SECONDS) as reply:
            return Answer(f"It answered {reply.status}.", is_delivered=True)
    except HTTPError as refusal:
        with refusal:
            return _refused(refusal)
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            return Answer(f"It did not answer within {TIMEOUT_SECONDS} s.")
        why = getattr(cause, "strerror", None) or type(cause).__name__
        return Answer(f"It could not be reached: {why}.")


def _refused(refusal: HTTPError) -> Answer:
    status = refusal.code
    if status >= 500 or status in (408, 429):
        wait = whole_number_in(refusal.headers.get("Retry-After", "")) or 0
        return Answer(f"It answered {status}.", wait_seconds=wait)
    advice = "A redirect is not followed." if status < 400 else "Check the address."
    return Answer(f"It answered {status}. {advice}", may_pass=False)

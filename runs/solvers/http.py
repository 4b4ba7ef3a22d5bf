"""The user's own application, behind a URL."""

import asyncio
import re
import time
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlsplit

import orjson
from pydantic import Field, ValidationInfo, field_validator

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.llm.secrets import Secrets, checked_url, checked_variable
from judges.core.outcome import Fault
from runs.solvers.base import BaseSolver, Means, Question
from runs.solvers.output import Output

MAX_REPLY = 4 * 2**20
_HOPELESS = (301, 302, 307, 308, 401, 403, 404, 405)
_KEY = "{key}"
_CREDENTIAL = re.compile(
    r"(key|token|secret|password|passwd|pwd|auth|authorization|credentials?|signature|jwt)$"
    r"|^(code|sig|pass)$",
    re.IGNORECASE,
)


class HttpSolver(BaseSolver):
    """Posts each case as JSON, once: an application may not be safe to call twice."""

    kind: Literal["http"] = "http"
    url: str
    key_variable: str = Field("", validate_default=True)
    output_field: str = "output"
    timeout: float = Field(120, gt=0)

    @field_validator("url")
    @classmethod
    def _is_callable_and_holds_no_key(cls, url: str) -> str:
        parts = urlsplit(checked_url(url))
        if _KEY in url and url.count(_KEY) != (parts.path + parts.query).count(_KEY):
            raise ValueError(f"{_KEY} can stand only in the path or the query.")
        for name, value in parse_qsl(parts.query):
            if _CREDENTIAL.search(name) and value != _KEY:
                raise ValueError(
                    f"`{name}` looks like a key, and a URL is stored and shown. "
                    f"Write {name}={_KEY} and name a key variable."
                )
        return url

    @field_validator("key_variable")
    @classmethod
    def _is_named_if_used(cls, variable: str, info: ValidationInfo) -> str:
        if not variable and _KEY in info.data.get("url", ""):
            raise ValueError(f"Name the variable that holds the URL's {_KEY}.")
        return variable and checked_variable(variable)

    async def solve(self, question: Question, means: Means) -> Output:
        import httpx

        route = Route("The solver's application", key_variable=self.key_variable)
        secrets = Secrets(route)
        key = secrets.key() or ""
        url = self.url.replace(_KEY, quote(key, safe=""))
        headers = {"Authorization": f"Bearer {key}"} if key and _KEY not in self.url else {}
        try:
            async with means.host.turn(route), asyncio.timeout(self.timeout):
                started = time.perf_counter()
                text = await self._post(url, question, headers, means)
        except TimeoutError:
            return Output("", Fault.OUTAGE, f"The application took over {self.timeout:g} s.")
        except (httpx.HTTPError, ValueError) as error:
            cause = secrets.hidden_in_error(str(error) or type(error).__name__)
            return Output("", Fault.OUTAGE, f"The call to the application failed: {cause}")
        return Output(secrets.hidden_in_reply(text), seconds=time.perf_counter() - started)

    async def _post(
        self, url: str, question: Question, headers: dict[str, str], means: Means
    ) -> str:
        request = means.web().stream("POST", url, json=question.as_json(), headers=headers)
        async with request as response:
            status = f"{response.status_code} {response.reason_phrase}"
            if response.status_code in _HOPELESS:
                raise Halt(f"The solver's application answered {status}. Check its URL and key.")
            if not response.is_success:
                raise ValueError(f"it answered {status}.")
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY:
                    raise ValueError(f"its reply is over {MAX_REPLY // 2**20} MB.")
        if "json" in response.headers.get("content-type", ""):
            return self._pick(orjson.loads(body))
        return body.decode(response.encoding or "utf-8", "replace")

    def _pick(self, value: Any) -> str:
        path = [] if isinstance(value, str) else filter(None, self.output_field.split("."))
        try:
            for part in path:
                value = value[int(part)] if isinstance(value, list) else value[part]
        except (LookupError, TypeError, ValueError):
            value = None
        if value is None:
            raise ValueError(f"its reply has no `{self.output_field}`.")
        return value if isinstance(value, str) else orjson.dumps(value).decode()

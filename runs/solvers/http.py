"""The user's own application, behind a URL."""

import asyncio
import time
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlsplit

import orjson
from pydantic import Field, ValidationInfo, field_validator

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.llm.secrets import CREDENTIAL, Secrets, checked_url, checked_variable
from judges.core.nested import value_at
from judges.core.outcome import Fault
from judges.core.output import DETAIL_NAMED, Output
from judges.core.text import storable
from runs.solvers.answer import NewAnswer
from runs.solvers.base import BaseSolver, Question, SolverServices

MAX_REPLY = 4 * 2**20
_HOPELESS = (301, 302, 307, 308, 401, 403, 404, 405)
_KEY = "{key}"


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
            if CREDENTIAL.search(name) and value != _KEY:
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

    async def solve(self, question: Question, services: SolverServices) -> NewAnswer:
        import httpx

        route = Route("The solver's application", key_variable=self.key_variable)
        secrets = Secrets(route)
        key = secrets.key() or ""
        url = self.url.replace(_KEY, quote(key, safe=""))
        headers = {"Authorization": f"Bearer {key}"} if key and _KEY not in self.url else {}
        try:
            async with services.models.host.turn(route), asyncio.timeout(self.timeout):
                started = time.perf_counter()
                reply = await self._post(url, question, headers, services, secrets)
                seconds = time.perf_counter() - started
            output = self._output(reply)
        except TimeoutError:
            return NewAnswer.failed(Fault.OUTAGE, f"The application took over {self.timeout:g} s.")
        except (httpx.HTTPError, ValueError) as error:
            cause = secrets.hidden_in_error(str(error) or type(error).__name__)
            return NewAnswer.failed(Fault.OUTAGE, f"The call to the application failed: {cause}")
        return NewAnswer(output, seconds=seconds).ended_by(self._finish_reason(reply))

    async def _post(
        self,
        url: str,
        question: Question,
        headers: dict[str, str],
        services: SolverServices,
        secrets: Secrets,
    ) -> Any:
        """The reply's text, or its value if it is JSON."""
        request = services.web().stream("POST", url, json=question.as_json(), headers=headers)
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
        if "json" not in response.headers.get("content-type", ""):
            return secrets.hidden_in_reply(body.decode(response.encoding or "utf-8", "replace"))
        # Written afresh, so that no needless escape disguises a key.
        return orjson.loads(secrets.hidden_in_reply(orjson.dumps(orjson.loads(body)).decode()))

    def _output(self, reply: Any) -> Output:
        """The text at the output field, with the details that stand at the top of the reply."""
        path = [] if isinstance(reply, str) else [*filter(None, self.output_field.split("."))]
        text = value_at(reply, ".".join(path)) if path else reply
        if not (text is None or isinstance(text, str)):
            text = orjson.dumps(text).decode()
        names = DETAIL_NAMED.keys() & reply.keys() if path and isinstance(reply, dict) else set()
        details = {DETAIL_NAMED[name]: reply[name] for name in sorted(names) if [name] != path}
        if (output := Output.found(text and storable(text), details)) is None:
            raise ValueError(f"its reply has no `{self.output_field}`.")
        return output

    def _finish_reason(self, reply: Any) -> str:
        """Why the reply ended, if the application answers in OpenAI's form."""
        path = self.output_field.split(".")[:2]
        reason = value_at(reply, ".".join([*path, "finish_reason"]))
        return str(reason) if path[0] == "choices" else ""

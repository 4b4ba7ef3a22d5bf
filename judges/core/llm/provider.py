"""One request to one provider. Only `judges.core.llm.child` imports this."""

import asyncio
import inspect
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import litellm
from litellm._lazy_imports import get_default_encoding
from litellm.litellm_core_utils.litellm_logging import Logging
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

from judges.core.llm.errors import RequestFailed
from judges.core.llm.host import Route
from judges.core.llm.prices import MILLION
from judges.core.llm.relay import Request
from judges.core.outcome import Call

# These prepare a request without blocking. Others may fetch credentials, and need a thread.
_PREPARED_IN_LOOP = {"openai", "anthropic"}


class _LateTokenizer:
    """litellm hands its tokenizer to every provider. Few use it, and it is slow to load."""

    def __getattr__(self, name: str) -> Any:
        return getattr(get_default_encoding(), name)


litellm.main.encoding = _LateTokenizer()


async def send(request: Request) -> Call:
    """Raises RequestFailed. Nothing is retried here, and the timeout covers the whole exchange."""
    route, key, messages, parameters, timeout = request
    arguments = {
        "model": route.model,
        "messages": [dict(message) for message in messages],
        "api_base": route.base_url or None,
        "api_key": key,
        "timeout": timeout,
        "max_retries": 0,
    }
    started = time.perf_counter()
    try:
        async with asyncio.timeout(timeout):
            response = await _complete(route, arguments | parameters)
    except (TimeoutError, litellm.Timeout):
        raise RequestFailed(f"no reply within {timeout:g} seconds") from None
    except Exception as error:
        # litellm's errors share no base class, and it lets some of its parsers' errors through.
        raise _failure(error) from None
    reply, finish_reason = _reply(response)
    usage = getattr(response, "usage", None)
    tokens = (
        (usage.prompt_tokens, usage.completion_tokens) if usage and usage.total_tokens else None
    )
    return Call(
        model=route.model,
        messages=messages,
        reply=reply,
        finish_reason=finish_reason,
        sent=parameters,
        input_tokens=tokens[0] if tokens else None,
        output_tokens=tokens[1] if tokens else None,
        cost=_cost(route, response, *tokens) if tokens else None,
        seconds=time.perf_counter() - started,
    )


async def _complete(route: Route, request: dict[str, Any]) -> Any:
    if _provider(route) not in _PREPARED_IN_LOOP:
        return await litellm.acompletion(**request)
    # `acompletion` is this same call, plus a hop to a thread and bookkeeping for callbacks
    # that we do not use. Together those cost twice as much CPU as the call.
    record = Logging(route.model, request["messages"], False, "acompletion", datetime.now(), "", "")
    response = litellm.main.completion(
        acompletion=True, litellm_logging_obj=record, client=_connection(), **request
    )
    return await response if inspect.isawaitable(response) else response


@cache
def _connection() -> Any:
    return AsyncHTTPHandler(follow_redirects=False)


@cache
def _provider(route: Route) -> str:
    return str(litellm.get_llm_provider(route.model, api_base=route.base_url or None)[1])


def _reply(response: Any) -> tuple[str | None, str | None]:
    if not response.choices:
        return None, None
    choice = response.choices[0]
    extra = getattr(choice.message, "provider_specific_fields", None) or {}
    if refusal := extra.get("refusal") or getattr(choice.message, "refusal", None):
        return str(refusal), "content_filter"
    return choice.message.content, choice.finish_reason


def _cost(route: Route, response: Any, input_tokens: int, output_tokens: int) -> float | None:
    if route.input_price is not None and route.output_price is not None:
        return (input_tokens * route.input_price + output_tokens * route.output_price) / MILLION
    return _listed_cost(route, usage_object=response.usage) if _is_priced(route) else None


@cache
def _is_priced(route: Route) -> bool:
    return _listed_cost(route, prompt_tokens=1, completion_tokens=1) is not None


def _listed_cost(route: Route, **usage: Any) -> float | None:
    """litellm raises a bare Exception for some models with no price, and gives others zero."""
    try:
        costs = litellm.cost_per_token(route.model, custom_llm_provider=_provider(route), **usage)
    except Exception:
        return None
    return float(sum(costs)) or None


def _failure(error: Exception) -> RequestFailed:
    message = str(getattr(error, "message", None) or error) or type(error).__name__
    status = getattr(error, "status_code", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(error, "headers", None)
    # litellm reports a failure to connect as a 500.
    answered = isinstance(status, int) and status >= 300 and "Cannot connect" not in message
    return RequestFailed(message, status if answered else None, _retry_after(headers or {}))


def _retry_after(headers: Any) -> float | None:
    """The header holds either a number of seconds or a date."""
    value = str(headers.get("retry-after", ""))
    try:
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None

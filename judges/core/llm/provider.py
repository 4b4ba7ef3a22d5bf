"""One request to one provider. Importing this costs seconds, so the client does it late."""

import asyncio
import gc
import inspect
import logging
import os
import time
import warnings
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from judges.core.llm.errors import RequestFailed
from judges.core.llm.host import Route
from judges.core.llm.prices import MILLION
from judges.core.outcome import Call

# Without these, litellm fetches its catalogues and loads any .env file as it is imported.
os.environ["LITELLM_OFFLINE_MODE"] = "true"
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
os.environ["LITELLM_MODE"] = "PRODUCTION"
# Skips the OpenAI SDK's own layer of models and retries.
os.environ["EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER"] = "true"

# The import makes a million lasting objects, which no collection should have to walk.
gc.disable()
try:
    import litellm
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler
finally:
    gc.freeze()
    gc.enable()

# Its hints go to standard output, and its log can quote a provider's echo of the key.
litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").disabled = True
warnings.filterwarnings("ignore", message=".*`ReadOnly` qualifier", module="pydantic")

# These prepare a request without blocking. Others may fetch credentials, and need a thread.
_PREPARED_IN_LOOP = {"openai", "anthropic"}

_connections: WeakKeyDictionary[asyncio.AbstractEventLoop, Any] = WeakKeyDictionary()


async def send(
    route: Route,
    key: str | None,
    messages: list[dict[str, str]],
    parameters: dict[str, Any],
    timeout: float,
) -> Call:
    """Raises RequestFailed. Nothing is retried here, and `timeout` covers the whole exchange."""
    request = {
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
            response = await _complete(route, request | parameters)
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


async def disconnect() -> None:
    """Close the running loop's connections."""
    if connections := _connections.pop(asyncio.get_running_loop(), None):
        await connections.close()
    await litellm.close_litellm_async_clients()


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


def _connection() -> Any:
    loop = asyncio.get_running_loop()
    if loop not in _connections:
        _connections[loop] = AsyncHTTPHandler(follow_redirects=False)
    return _connections[loop]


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

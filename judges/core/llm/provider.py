"""One request to one provider, through litellm. Only `judges.core.llm.child` imports this."""

import asyncio
import math
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

import httpx
import litellm
import orjson

from judges.core.llm.errors import Cause, Finish, RequestFailed
from judges.core.llm.host import Route
from judges.core.llm.prices import MILLION
from judges.core.llm.processes import Request
from judges.core.outcome import Call

# litellm lets us give these our own connection. It follows no redirect, and shows us the parts
# of a response that litellm drops.
_ON_OUR_CONNECTION = {"anthropic", "hosted_vllm", "ollama", "openai", "openrouter"}
# Providers' own finish reasons for a reply that broke off, all of which litellm reports as "stop".
_ABORTED = {
    "abort", "aborted", "cancelled", "error", "insufficient_system_resource", "network_error",
    "malformed_response", "malformed_function_call", "malformed_model_output",
}  # fmt: skip
# What google-auth and botocore raise for credentials that are missing or refused, and what Python
# raises for a package that a provider needs. litellm reports them as failures to connect.
_SETUP_ERRORS = {
    "DefaultCredentialsError", "MalformedError", "RefreshError",
    "NoCredentialsError", "PartialCredentialsError", "ProfileNotFound", "SSOTokenLoadError",
    "TokenRetrievalError", "UnauthorizedSSOTokenError",
    "ImportError", "ModuleNotFoundError",
}  # fmt: skip
_ADVICE = re.compile(r" To drop ")

_http_response: ContextVar[httpx.Response | None] = ContextVar("http_response", default=None)


def load_tokenizer() -> None:
    """Every first call needs it. Loaded before forking, its 50 MB are shared."""
    litellm.encode(text="")


async def send(request: Request) -> Call:
    """Raises RequestFailed. Nothing is retried here, and the timeout covers the whole exchange."""
    route, key, messages, parameters, timeout = request
    started = time.perf_counter()
    try:
        async with asyncio.timeout(timeout):
            response = await litellm.acompletion(
                model=route.model,
                messages=[dict(message) for message in messages],
                api_base=route.base_url or None,
                api_key=key,
                timeout=timeout,
                max_retries=0,
                client=_connection() if _provider(route) in _ON_OUR_CONNECTION else None,
                **parameters,
            )
    except (TimeoutError, litellm.Timeout):
        raise RequestFailed(f"no reply within {timeout:g} seconds") from None
    except Exception as error:
        # litellm's errors share no base class, and it lets some of its parsers' errors through.
        raise _failure(error) from None
    reply, finish_reason = _reply(route, response)
    usage = getattr(response, "usage", None)
    is_counted = usage is not None and usage.total_tokens
    return Call(
        model=route.model,
        messages=messages,
        reply=reply,
        finish_reason=finish_reason,
        sent=parameters,
        input_tokens=usage.prompt_tokens if usage and is_counted else None,
        output_tokens=usage.completion_tokens if usage and is_counted else None,
        cost=_cost(route, usage) if is_counted else _reported_cost(usage),
        seconds=time.perf_counter() - started,
    )


@cache
def _connection() -> Any:
    async def keep(response: httpx.Response) -> None:
        _http_response.set(response)

    return litellm.AsyncHTTPHandler(follow_redirects=False, event_hooks={"response": [keep]})


def _body() -> str:
    """The text of this request's response, if it came whole on our connection."""
    try:
        return response.text if (response := _http_response.get()) else ""
    except httpx.ResponseNotRead:
        return ""


@cache
def _provider(route: Route) -> str:
    return str(litellm.get_llm_provider(route.model, api_base=route.base_url or None)[1])


def _reply(route: Route, response: Any) -> tuple[str | None, str | None]:
    """The text, and why it ended."""
    if not response.choices:
        return None, Finish.ABORTED.value
    choice, finish = response.choices[0], response.choices[0].finish_reason
    if str(_extra(choice, "native_finish_reason")).lower() in _ABORTED:
        finish = Finish.ABORTED.value
    elif _provider(route) == "ollama" and (body := _body()):
        finish = orjson.loads(body).get("done_reason") or finish
    elif refusal := _extra(choice.message, "refusal"):
        return str(refusal), Finish.REFUSED.value if finish == "stop" else finish
    return choice.message.content, finish


def _extra(part: Any, name: str) -> Any:
    fields = getattr(part, "provider_specific_fields", None) or {}
    return fields.get(name) or getattr(part, name, None)


def _cost(route: Route, usage: Any) -> float | None:
    """By the endpoint's prices, or else as the provider reports it, or else by litellm's list."""
    if route.input_price is not None and route.output_price is not None:
        cost = (
            usage.prompt_tokens * route.input_price + usage.completion_tokens * route.output_price
        )
        return float(cost / MILLION)
    if (reported := _reported_cost(usage)) is not None:
        return reported
    return _listed_cost(route, usage_object=usage) if _is_priced(route) else None


def _reported_cost(usage: Any) -> float | None:
    """OpenRouter's. On a user's own key, the provider behind it bills its part separately."""
    amounts = [getattr(usage, "cost", None)]
    if getattr(usage, "is_byok", False):
        amounts.append((getattr(usage, "cost_details", None) or {}).get("upstream_inference_cost"))
    known = [each for each in amounts if isinstance(each, int | float) and 0 <= each < math.inf]
    return float(sum(known)) if known == amounts else None


@cache
def _is_priced(route: Route) -> bool:
    """Ollama is free, and litellm would ask for its prices at the default address."""
    is_ollama = _provider(route).startswith("ollama")
    return not is_ollama and _listed_cost(route, prompt_tokens=1, completion_tokens=1) is not None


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
    origins = list(_origins(error))
    # litellm reports a failure to connect as a 500.
    unanswered = any(isinstance(origin, httpx.TransportError) for origin in origins)
    if unanswered or not isinstance(status, int) or status < 300:
        status = None
    for origin in origins:
        if type(origin).__name__ in _SETUP_ERRORS and not getattr(origin, "retryable", False):
            return RequestFailed(str(origin), Cause.SETUP)
    headers = getattr(error, "litellm_response_headers", None) or getattr(error, "headers", None)
    failure = RequestFailed.read(message, status, headers or {}, _body())
    if isinstance(error, litellm.UnsupportedParamsError):
        # Its advice is for litellm's own users.
        return replace(failure, message=_ADVICE.split(failure.message)[0], cause=Cause.PARAMETER)
    return failure


def _origins(error: BaseException | None) -> Iterator[BaseException]:
    """The error, the one that it was raised in handling, and so on."""
    while error:
        yield error
        error = error.__context__

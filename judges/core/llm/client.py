"""The client through which solvers and graders call models."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache as memoize
from typing import Any

from judges.core.digest import digest
from judges.core.errors import BadInput, Halt
from judges.core.llm.errors import CUT_SHORT, ModelError
from judges.core.llm.host import Host, Route
from judges.core.llm.identity import identity
from judges.core.llm.parameters import restricted, routed
from judges.core.llm.retries import RetryingCaller
from judges.core.llm.scripted import Script, is_scripted, script_path, shown
from judges.core.outcome import Call

__all__ = ["ModelClient", "ModelError"]

DEFAULT_TIMEOUT = 120.0


def _is_whole(call: Call) -> bool:
    return bool(call.reply) and call.finish_reason not in CUT_SHORT


class ModelClient:
    """Calls models for one run or job, on one event loop, through the reply cache.

    It remembers what each model refuses, and once a model has halted it stays halted, so work
    that is resumed needs a new client. With `cache` off it asks afresh, and what it gets
    replaces the stored reply. `overrides` holds, by model, parameters that outrank a call's own.
    """

    def __init__(
        self,
        host: Host,
        cache: bool = True,
        retries: int = 2,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.host = host
        self._overrides = overrides or {}
        self._cache = cache
        self._in_flight: dict[str, asyncio.Task[Call]] = {}
        self._identity = memoize(identity)
        self._caller = memoize(lambda route: RetryingCaller(host, route, retries))
        self._script = memoize(Script)

    async def complete(
        self,
        model: str,
        messages: list[dict[str, str]],
        *,
        temperature: float | None = 0,
        parameters: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        trial: int = 1,
        schema: dict[str, Any] | None = None,
        usable: Callable[[Call], bool] = _is_whole,
        scope: str = "",
    ) -> Call:
        """A reply, which may be empty or cut short. Only a `usable` one is cached.

        `schema` asks for JSON of that shape, where the model can oblige. A reply asked for with
        a `scope` is reused only within that scope, even with the cache off. Raises ModelError if
        this call failed, and Halt if every call will.
        """
        route = self.host.route(model)
        if route.deleted:
            raise Halt(
                f"The endpoint {route.name} was deleted. Add one of that name, or name another "
                "model, such as a litellm id with its provider: openai/MODEL."
            )
        if is_scripted(route.model):
            return self._scripted(route, messages)
        layers = _parameters(temperature, schema), parameters or {}, self._overrides.get(model, {})
        route = routed(route, *layers)
        sent = dict(route.parameters)
        seconds = sent.pop("timeout", timeout or DEFAULT_TIMEOUT)
        # Calls that differ only in how they are answered share their retries and their halt.
        route = replace(route, parameters=restricted(sent))
        key = digest(self._identity(route), messages, sent, trial, *filter(None, [scope]))
        reuse = self._cache or bool(scope)

        async def fetch() -> Call:
            kept = await self.host.recall(key) if reuse else None
            if kept and usable(kept := replace(kept, messages=messages, cached=True)):
                return kept
            call = await self._caller(route).call(messages, sent, seconds)
            self.host.remember(key, call if usable(call) else None)
            return call

        while (shared := self._in_flight.get(key)) and not shared.done():
            await asyncio.wait([shared])
            if not shared.cancelled():
                return replace(shared.result(), cached=True)
        task = self._in_flight[key] = asyncio.create_task(fetch())
        try:
            return await task
        finally:
            if self._in_flight.get(key) is task:
                del self._in_flight[key]

    def _scripted(self, route: Route, messages: list[dict[str, str]]) -> Call:
        path = script_path(route.model)
        try:
            script = self._script(path)
        except BadInput as error:
            # Every viewer can read why a run is paused, but not the server's paths.
            raise Halt(str(error).replace(str(path), path.name)) from None
        reply = script.reply([message["content"] for message in messages])
        call = Call(route.name or shown(route.model), messages, reply, cost=0.0, scripted=True)
        if reply is None:
            raise ModelError(f"No scripted reply in {path.name} fits this prompt.", call)
        return replace(call, finish_reason="stop")


def _parameters(temperature: float | None, schema: dict[str, Any] | None) -> dict[str, Any]:
    parameters: dict[str, Any] = {} if temperature is None else {"temperature": float(temperature)}
    if schema:
        shape = {"name": "reply", "strict": True, "schema": schema}
        parameters["response_format"] = {"type": "json_schema", "json_schema": shape}
    return parameters

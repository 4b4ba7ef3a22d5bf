"""Getting one reply from one route: with retries, and without what the model refuses."""

import asyncio
import contextlib
import os
import random
import time
from dataclasses import replace
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from judges.core.errors import Halt
from judges.core.llm import processes
from judges.core.llm.errors import LONGEST_WAIT, Cause, ModelError, RequestFailed
from judges.core.llm.host import Host, Route
from judges.core.llm.secrets import Secrets
from judges.core.outcome import Call, Fault
from judges.core.text import storable

FIRST_BACK_OFF = 0.5
HEAD_START = 2.0
ERROR_LENGTH = 600


class RetryingCaller:
    """Calls one route, and remembers a halt, a wait or a refused parameter for its later calls.

    The first request goes alone, so that a bad key or model costs one call, not one a case.
    """

    def __init__(self, host: Host, route: Route, retries: int) -> None:
        self._host, self._route, self._retries = host, route, retries
        self._name = route.name or route.model
        self._secrets = Secrets(route)
        self._environment = dict(os.environ)
        self._refused: set[str] = set()
        self._halt = ""
        self._held_until = 0.0
        self._tried = False
        self._first_answered = asyncio.Event()

    async def call(
        self, messages: list[dict[str, str]], parameters: dict[str, Any], timeout: float
    ) -> Call:
        """Raises ModelError if this call failed, and Halt if every call will."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_transient),
            stop=self._exhausted,
            wait=_back_off,
            reraise=True,
        )
        try:
            return await retrying(self._request_dropping_refused, messages, parameters, timeout)
        except RequestFailed as failure:
            call = Call(self._route.model, messages, sent=self._accepted(parameters))
            fault = Fault.LIMIT if failure.cause is Cause.PROMPT else Fault.OUTAGE
            raise ModelError(self._explain(failure), call, fault) from None

    def _exhausted(self, state: RetryCallState) -> bool:
        """Whether to stop retrying. A rate limit is certain to lift, so it gets more retries."""
        failure = _failure(state)
        allowed = self._retries * (3 if failure.cause is Cause.RATE_LIMIT else 1)
        return state.attempt_number > allowed or (failure.retry_after or 0) > LONGEST_WAIT

    async def _request_dropping_refused(
        self, messages: list[dict[str, str]], parameters: dict[str, Any], timeout: float
    ) -> Call:
        """Ask again without each parameter that is refused. If that works, later calls omit it."""
        dropped: set[str] = set()
        while True:
            wanted = {name: value for name, value in parameters.items() if name not in dropped}
            try:
                call = await self._request(messages, wanted, timeout)
            except _Refused as refusal:
                dropped.add(refusal.args[0])
            else:
                self._refused |= dropped
                return call

    async def _request(
        self, messages: list[dict[str, str]], parameters: dict[str, Any], timeout: float
    ) -> Call:
        key = self._secrets.key()
        await processes.ready()
        await self._let_one_go_first()
        async with self._host.turn(self._route):
            if (pause := self._held_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if self._halt:
                raise Halt(self._halt)
            sent = self._accepted(parameters)
            try:
                filled = self._secrets.filled_in(sent)
                request = processes.Request(self._route, key, messages, filled, timeout)
                call = await processes.send(request, self._environment)
            except RequestFailed as failure:
                suspects = [name for name in failure.suspects if name in sent]
                self._halt_or_hold_back(failure, can_drop=bool(suspects))
                if suspects:
                    raise _Refused(suspects[0]) from None
                raise
            finally:
                self._first_answered.set()
            reply = call.reply and storable(self._secrets.hidden_in_reply(call.reply))
            call = replace(call, model=self._name, reply=reply, sent=sent)
            self._host.spent(call)
            return call

    async def _let_one_go_first(self) -> None:
        if not self._tried:
            self._tried = True
        elif not self._first_answered.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._first_answered.wait(), HEAD_START)

    def _halt_or_hold_back(self, failure: RequestFailed, can_drop: bool) -> None:
        if failure.cause is Cause.SETUP or (failure.cause is Cause.PARAMETER and not can_drop):
            self._halt = self._explain(failure)
            raise Halt(self._halt) from None
        if failure.retry_after and failure.retry_after <= LONGEST_WAIT:
            self._held_until = max(self._held_until, time.monotonic() + failure.retry_after)

    def _accepted(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in parameters.items() if name not in self._refused}

    def _explain(self, failure: RequestFailed) -> str:
        detail = self._secrets.hidden_in_error(failure.message)
        status = f" ({failure.status})" if failure.status else ""
        return storable(f"The call to {self._name} failed{status}: {detail[:ERROR_LENGTH]}")


class _Refused(Exception):
    """Carries the name of the parameter to leave out."""


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, RequestFailed) and error.cause in (Cause.OUTAGE, Cause.RATE_LIMIT)


def _failure(state: RetryCallState) -> RequestFailed:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, RequestFailed)
    return failure


def _back_off(state: RetryCallState) -> float:
    doubled = FIRST_BACK_OFF * 2.0 ** (state.attempt_number - 1)
    return min(_failure(state).retry_after or doubled * random.uniform(0.75, 1.25), LONGEST_WAIT)

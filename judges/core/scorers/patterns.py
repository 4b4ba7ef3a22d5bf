"""Checks on the form of the output."""

import asyncio
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import orjson
import regex
from pydantic import Field, field_validator

from judges.core.attempt import Attempt
from judges.core.fields import Paragraph
from judges.core.judge import Services
from judges.core.outcome import Fault, Outcome, faulted
from judges.core.scorers.check import Check, quoted

PATTERN_SECONDS = 1.0


class Regex(Check):
    """A regular expression matches somewhere in the output."""

    kind: str = "regex"
    pattern: Paragraph = Field(min_length=1, description="Use ^ and $ to match the whole output.")
    ignore_case: bool = False
    timeout: float = Field(
        PATTERN_SECONDS, gt=0, le=60, description="Seconds before the case is left inconclusive."
    )

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError) as error:
            raise ValueError(f"This is not a regular expression: {error}") from None
        return pattern

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        pattern = regex.compile(self.pattern, regex.IGNORECASE if self.ignore_case else 0)
        try:
            match = await asyncio.to_thread(
                pattern.search, attempt.output, concurrent=True, timeout=self.timeout
            )
        except TimeoutError:
            return faulted(Fault.LIMIT, f"The pattern took more than {self.timeout:g} seconds.")
        if match:
            return self.met(f"The pattern matches {quoted(match[0])}.")
        return self.unmet(f"The pattern {quoted(self.pattern)} does not match the output.")


class Json(Check):
    """The output is one valid JSON value, with nothing around it."""

    kind: str = "json"

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        try:
            value = orjson.loads(attempt.output)
        except orjson.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            return self.unmet(f"The output is not valid JSON: {error.msg} at {place}.")
        return await self.inspect(value)

    async def inspect(self, value: Any) -> Outcome:
        return self.met("The output is valid JSON.")


class JsonSchema(Json):
    """The output is JSON that fits a JSON Schema."""

    kind: str = "json-schema"
    shape: dict[str, Any] = Field(
        alias="schema",
        title="Schema",
        description="A JSON Schema, in YAML or JSON. Other documents are never fetched.",
    )

    @field_validator("shape")
    @classmethod
    def _is_a_schema(cls, shape: dict[str, Any]) -> dict[str, Any]:
        from jsonschema import SchemaError

        try:
            _draft(shape).check_schema(shape)
        except SchemaError as error:
            raise ValueError(f"This is not a JSON Schema: {error.message}") from None
        return shape

    @cached_property
    def _validator(self) -> Any:
        from referencing import Registry

        _limit_patterns()
        # Without a registry of its own, a validator fetches any URL that a $ref names.
        return _draft(self.shape)(self.shape, registry=Registry())

    async def inspect(self, value: Any) -> Outcome:
        from referencing.exceptions import Unresolvable

        try:
            error = await asyncio.to_thread(next, self._validator.iter_errors(value), None)
        except Unresolvable as missing:
            return faulted(
                Fault.BROKEN_JUDGE, f"The schema refers to {missing.ref}, which is not in it."
            )
        except (TimeoutError, RecursionError):
            return faulted(Fault.LIMIT, "Checking the output took too long or went too deep.")
        if error:
            return self.unmet(f"At {error.json_path}: {error.message[:300]}.")
        return self.met("The output fits the schema.")


def _draft(shape: dict[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    named = isinstance(shape.get("$schema"), str)
    return validator_for(shape, default=Draft202012Validator) if named else Draft202012Validator


def _limit_patterns() -> None:
    """Give a time limit to every pattern that jsonschema matches in this process.

    Replacing keywords is not enough: several share private code that calls `re.search`, and a
    reference to a schema that names its draft goes back to the stock validator.
    """
    from jsonschema import _keywords, _legacy_keywords, _utils

    timed = SimpleNamespace(search=partial(regex.search, concurrent=True, timeout=PATTERN_SECONDS))
    for module in (_keywords, _legacy_keywords, _utils):
        vars(module)["re"] = timed

"""Checks on the form of the output."""

import asyncio
import re
from collections.abc import Iterator
from functools import cache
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
# The keywords under which a key is a name, and not another keyword.
_NAMED_SCHEMAS = {
    "properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas",
}  # fmt: skip


class Regex(Check):
    """A regular expression matches somewhere in the output."""

    kind: str = "regex"
    pattern: Paragraph = Field(min_length=1, description="Use ^ and $ to match the whole output.")
    ignore_case: bool = False
    timeout: float = Field(
        PATTERN_SECONDS, gt=0, le=60, description="Seconds before the case is left undecided."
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

    async def inspect(self, value: Any) -> Outcome:
        from referencing.exceptions import Unresolvable

        try:
            error = await asyncio.to_thread(_first_error, self.shape, value)
        except Unresolvable as missing:
            return faulted(
                Fault.BROKEN_JUDGE, f"The schema refers to {missing.ref}, which is not in it."
            )
        except (TimeoutError, RecursionError):
            return faulted(Fault.LIMIT, "Checking the output took too long or went too deep.")
        if error:
            # The regexes that jsonschema would list are not the user's: see `_with_names`.
            cause = re.sub(r"any of the regexes: .*", "any allowed name", error.message, flags=re.S)
            return self.unmet(f"At {error.json_path}: {cause[:300]}.")
        return self.met("The output fits the schema.")


def _draft(shape: dict[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    named = isinstance(shape.get("$schema"), str)
    return validator_for(shape, default=Draft202012Validator) if named else Draft202012Validator


def _first_error(shape: dict[str, Any], value: Any) -> Any:
    from referencing import Registry

    # Without a registry of its own, a validator fetches any URL that a $ref names.
    validator = _timed(_draft(shape))(_with_names(shape, set(_names(value))), registry=Registry())
    return next(validator.iter_errors(value), None)


def _matches(pattern: str, text: str) -> bool:
    return bool(regex.search(pattern, text, concurrent=True, timeout=PATTERN_SECONDS))


@cache
def _timed(draft: Any) -> Any:
    """The draft's validator, with a time limit on `pattern`."""
    from jsonschema import ValidationError, validators

    def check(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    return validators.extend(draft, {"pattern": check})  # type: ignore[no-untyped-call]


def _with_names(part: Any, names: set[str], keyword: str = "") -> Any:
    """The schema, with each pattern in `patternProperties` as a list of the names that it matches.

    jsonschema matches those patterns in several keywords, with no time limit. `$schema` is left
    out, as a reference to a schema that has one goes back to the stock validator.
    """
    if isinstance(part, list):
        return [_with_names(item, names) for item in part]
    if not isinstance(part, dict):
        return part
    if keyword == "patternProperties":
        part = {_listing(pattern, names, n): part[pattern] for n, pattern in enumerate(part)}
    if keyword in _NAMED_SCHEMAS:
        return {name: _with_names(schema, names) for name, schema in part.items()}
    return {
        key: value if key in ("const", "enum") else _with_names(value, names, key)
        for key, value in part.items()
        if key != "$schema"
    }


def _listing(pattern: str, names: set[str], number: int) -> str:
    """A pattern for just those of the names that this one matches. `number` keeps it distinct."""
    matching = [re.escape(name) for name in names if _matches(pattern, name)]
    return rf"(?#{number})\A(?:{'|'.join(matching) if matching else '(?!)'})\Z"


def _names(value: Any) -> Iterator[str]:
    """The names of a JSON value's properties, at any depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names(item)

"""The parameters that may be passed to litellm: their names, their types and who may set them.

litellm takes hundreds, and sends any name that it does not know on to the provider. So only those
listed here are accepted, from anyone. A provider's own fields go in `extra_body`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, ValidationError

from judges.core.errors import BadInput
from judges.core.llm.host import REFERENCE, Route, texts_in
from judges.core.llm.secrets import CREDENTIAL, checked_url, checked_variable, looks_like_key

Parameters = dict[str, Any]

MOST_CHARACTERS = 100_000
MOST_DEPTH = 30


class _Kind(NamedTuple):
    type: Any
    described: str


def _number(low: float, high: float) -> _Kind:
    return _Kind(Annotated[float, Field(ge=low, le=high)], f"a number from {low:g} to {high:g}")


def _matching(pattern: str, described: str) -> _Kind:
    return _Kind(Annotated[str, Field(pattern=f"^(?:{pattern})$")], described)


def _one_of(*words: str) -> _Kind:
    return _Kind(Literal[words], f"one of {', '.join(words)}")


def _address(url: str) -> str:
    if urlsplit(checked_url(url)).query:
        raise ValueError
    return url


_COUNT = _Kind(Annotated[int, Field(ge=1, le=10**9)], "a whole number, 1 or more")
_WHOLE = _Kind(int, "a whole number")
_BOOLEAN = _Kind(bool, "true or false")
_WORD = _matching(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", "letters and digits, with . _ or - between")
_TEXT = _matching(r"[^\x00-\x1f]+", "a line of text")
_OBJECT = _Kind(dict[str, JsonValue], "a JSON object")
_ADDRESS = _Kind(
    Annotated[str, AfterValidator(_address)], "an HTTP address with no password or query"
)
_SECRET = _matching(
    r"os\.environ/\w+", "os.environ/NAME, where NAME is the variable that holds the secret"
)
_HEADERS = _Kind(
    dict[_matching(r"[A-Za-z0-9_-]+", "").type, _matching("[ -~]+", "").type],  # type: ignore[misc]
    'a JSON object of headers, such as {"X-Team": "data"}',
)

# These shape a reply. Whoever may start a run may set them.
OPEN = {
    "temperature": _number(0, 2),
    "top_p": _number(0, 1),
    "top_k": _WHOLE,
    "min_p": _number(0, 1),
    "max_tokens": _COUNT,
    "max_completion_tokens": _COUNT,
    "stop": _Kind(str | list[str], "text, or a JSON list of texts"),
    "seed": _WHOLE,
    "presence_penalty": _number(-2, 2),
    "frequency_penalty": _number(-2, 2),
    "repetition_penalty": _number(0, 10),
    "repeat_penalty": _number(0, 10),
    "logit_bias": _Kind(dict[str, int | float], "a JSON object of numbers"),
    "logprobs": _BOOLEAN,
    "top_logprobs": _WHOLE,
    "reasoning_effort": _one_of(
        "none", "minimal", "low", "medium", "high", "xhigh", "max", "default"
    ),
    "verbosity": _one_of("low", "medium", "high"),
    "thinking": _Kind(
        dict[Literal["type", "budget_tokens", "display"], str | int],
        'a JSON object such as {"type": "enabled", "budget_tokens": 1024}',
    ),
    "response_format": _Kind(
        dict[Literal["type", "json_schema"], JsonValue],
        'a JSON object such as {"type": "json_object"}',
    ),
    "chat_template_kwargs": _Kind(dict[str, bool | int], "a JSON object of booleans or integers"),
    "safety_settings": _Kind(list[dict[str, str]], "a JSON list of objects"),
    "num_ctx": _COUNT,
    "num_predict": _WHOLE,
    "service_tier": _WORD,
    "user": _TEXT,
    "api_version": _WORD,
    "timeout": _number(0.01, 3600),
}
# These choose where a call goes, as whom, with which headers, or what else the provider does.
RESTRICTED = {
    "api_base": _ADDRESS,
    "api_key": _SECRET,
    "extra_headers": _HEADERS,
    "extra_body": _OBJECT,
    "allowed_openai_params": _Kind(list[str], "a JSON list of names"),
    "organization": _WORD,
    "store": _BOOLEAN,
    "azure_ad_token": _SECRET,
    "aws_region_name": _WORD,
    "aws_bedrock_runtime_endpoint": _ADDRESS,
    "aws_profile_name": _TEXT,
    "aws_role_name": _TEXT,
    "aws_session_name": _TEXT,
    "aws_access_key_id": _SECRET,
    "aws_secret_access_key": _SECRET,
    "aws_session_token": _SECRET,
    "model_id": _TEXT,
    "guardrailConfig": _OBJECT,
    "vertex_project": _TEXT,
    "vertex_location": _WORD,
    "vertex_credentials": _SECRET,
    "provider": _OBJECT,
}
_KINDS = OPEN | RESTRICTED
_ALIASES = {"base_url": "api_base", "headers": "extra_headers"}
_REFUSED = {
    r"mock_.*": "it would make up replies. Use a scripted: model",
    r"model|models|model_list|deployment_id|custom_llm_provider|route|.*fallback.*": (
        "another model than the run's would answer"
    ),
    r".*callbacks?|logger_fn|metadata|(langfuse|langsmith)_.*": "calls would be logged elsewhere",
    r".*drop_params": "the record of what was sent would be wrong",
    r"messages|n|stream.*|caching|cache|(num|max)_retries": "Evalsite sets it itself",
    r"tools|tool_choice|functions|function_call": (
        "Evalsite runs no tools. Put the agent behind a URL or a function"
    ),
}
# In `extra_body` these would replace the request's own.
_OWN_FIELDS = {"model", "models", "messages", "stream", "n"}


def checked(given: Any) -> Parameters:
    """The parameters as they are stored. A value of None unsets what an earlier place has set.

    Raises BadInput, which never quotes a value: it could be a key.
    """
    if not isinstance(given, Mapping):
        raise BadInput("Parameters are names with values, such as max_tokens: 500.")
    _check_size(given)
    names = {str(name): _ALIASES.get(name, str(name)) for name in given}
    return {name: _value(name, given[written]) for written, name in _known(names)}


# The type of a pydantic field that holds parameters.
CheckedParameters = Annotated[Parameters, BeforeValidator(lambda given: checked(given or {}))]


def parse(written: Iterable[str]) -> Parameters:
    """Parameters that are written KEY=VALUE, where the value is JSON or else text."""
    found: Parameters = {}
    for line in filter(str.strip, written):
        name, equals, text = (part.strip() for part in line.partition("="))
        if not (equals and name and text):
            raise BadInput("Write each parameter as KEY=VALUE, such as max_tokens=500.")
        try:
            found |= checked({name: orjson.loads(text)})
        except (orjson.JSONDecodeError, _WrongType):
            found |= checked({name: text})
    return found


def as_lines(parameters: Mapping[str, Any]) -> list[str]:
    """What `parse` reads as these parameters, in the order of their names."""
    return [f"{name}={_written(value)}" for name, value in sorted(parameters.items())]


def without_secret(line: str) -> str:
    """A line of KEY=VALUE, without its value if that was refused and may be a key."""
    try:
        parse([line])
    except BadInput:
        name = line.partition("=")[0].strip()
        if (
            any(map(looks_like_key, re.split(r'[="]', line)))
            or CREDENTIAL.search(name)
            or (_ALIASES.get(name, name) in RESTRICTED)
        ):
            return "" if looks_like_key(name) else f"{name}="
    return line


def restricted(parameters: Mapping[str, Any]) -> Parameters:
    """Those of the parameters that only an admin may set."""
    return {name: value for name, value in parameters.items() if name in RESTRICTED}


def merged(*layers: Mapping[str, Any]) -> Parameters:
    """A later layer's value replaces an earlier one's, but headers and body fields add up."""
    whole: Parameters = {}
    for layer in layers:
        if layer.keys() & (limits := {"max_tokens", "max_completion_tokens"}):
            whole = {name: value for name, value in whole.items() if name not in limits}
        for name, value in layer.items():
            adds = name in ("extra_headers", "extra_body") and value and whole.get(name)
            whole[name] = whole[name] | value if adds else value
    return whole


def routed(route: Route, *layers: Mapping[str, Any]) -> Route:
    """The route with these layers over its own parameters, which may change its address and key."""
    whole = merged(route.parameters, *layers)
    whole = {name: value for name, value in whole.items() if value is not None}
    return replace(
        route,
        base_url=whole.get("api_base", route.base_url),
        key_variable=whole.get("api_key", route.key_variable).removeprefix("os.environ/"),
        parameters=whole,
    )


class _WrongType(BadInput):
    """A value that might still be right if it is read as text."""


def _known(names: dict[str, str]) -> Iterator[tuple[str, str]]:
    for written, name in names.items():
        if name in _KINDS:
            yield written, name
            continue
        shown = name if re.fullmatch(r"[\w.-]{1,40}", name) and not looks_like_key(name) else "…"
        for pattern, reason in _REFUSED.items():
            if re.fullmatch(pattern, name):
                raise BadInput(f"The parameter {shown} cannot be set: {reason}.")
        close = get_close_matches(shown.lower(), _KINDS, 1, 0.75)
        advice = f"Did you mean {close[0]}?" if close else f"The usual ones are {', '.join(OPEN)}."
        raise BadInput(
            f"There is no parameter {shown}. {advice} An admin can send a provider's own fields "
            "in extra_body."
        )


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[name].type, config={"strict": True, "allow_inf_nan": False})


def _value(name: str, given: Any) -> Any:
    if given is None:
        return None
    try:
        text = orjson.dumps(given, default=_plain_number)
        value = _adapter(name).validate_python(orjson.loads(text))
    except (ValidationError, orjson.JSONEncodeError):
        raise _WrongType(f"The parameter {name} must be {_KINDS[name].described}.") from None
    if b"\\u0000" in text:
        raise BadInput(f"The parameter {name} holds a null character.")
    if name == "extra_body" and (own := sorted(_OWN_FIELDS & value.keys())):
        raise BadInput(f"extra_body cannot hold {own[0]}: it would replace the run's own.")
    if name in RESTRICTED:
        _check_holds_no_secret(name, value)
    return value


def _plain_number(value: Any) -> float:
    """YAML's decimals, and NumPy's numbers, are not of Python's own type."""
    return int(value) if hasattr(value, "__index__") else float.__float__(value)


def _check_holds_no_secret(name: str, value: Any) -> None:
    for key, text in texts_in({name: value}):
        if reference := REFERENCE.fullmatch(text):
            try:
                checked_variable(reference["variable"])
            except ValueError as error:
                raise BadInput(f"{name}: {error}") from None
        elif CREDENTIAL.search(key) or looks_like_key(text):
            raise BadInput(
                f"The parameter {name} seems to hold a secret, and parameters are stored and "
                "shown. Put it in an environment variable, and write os.environ/NAME in its place."
            )


def _check_size(given: Mapping[Any, Any]) -> None:
    """Without expanding the values: YAML's aliases can make them endless."""
    level: list[Mapping[Any, Any] | list[Any]] = [given]
    size = 0
    for _ in range(MOST_DEPTH):
        groups = [[*v, *v.values()] if isinstance(v, Mapping) else v for v in level]
        size += sum(len(each) if isinstance(each, str) else 1 for group in groups for each in group)
        level = [each for group in groups for each in group if isinstance(each, Mapping | list)]
        if size + sum(map(len, level)) > MOST_CHARACTERS:
            raise BadInput(f"Parameters may take at most {MOST_CHARACTERS:,} characters.")
        if not level:
            return
    raise BadInput("The parameters are nested too deeply.")


def _written(value: Any) -> str:
    """Text goes bare unless it would then be read as something else."""
    if isinstance(value, str) and value and value.isprintable() and value == value.strip():
        with suppress(orjson.JSONDecodeError):
            orjson.loads(value)
            return orjson.dumps(value).decode()
        return value
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()

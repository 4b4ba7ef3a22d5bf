"""The kinds of judge, and the way from a spec (plain JSON) to a judge and back."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from judges.core.errors import BadInput
from judges.core.judge import Judge

ENTRY_POINTS = "evalsite.judges"
MAX_VALUES = 20_000
MAX_DEPTH = 40

# Named rather than imported, so that a program pays only for the kinds that it uses.
_BUILT_IN = {
    "criteria": "criteria:Criteria",
    "template": "template:Template",
    "faithfulness": "retrieval:Faithfulness",
    "context-relevance": "retrieval:ContextRelevance",
    "context-recall": "retrieval:ContextRecall",
    "answer-relevance": "replies:AnswerRelevance",
    "refusal": "replies:Refusal",
    "goal-reached": "replies:GoalReached",
    "preference": "preference:Preference",
    "cascade": "combination:Cascade",
    "panel": "combination:Panel",
    "exact": "matching:Exact",
    "contains": "matching:Contains",
    "starts-with": "matching:StartsWith",
    "ends-with": "matching:EndsWith",
    "regex": "patterns:Regex",
    "json": "patterns:Json",
    "json-schema": "patterns:JsonSchema",
    "number": "measures:Number",
    "length": "measures:Length",
    "word-count": "measures:WordCount",
    "not-empty": "measures:NotEmpty",
    "tool-calls": "tool_calls:ToolCalls",
    "sql-prove": "sql:SqlProve",
    "sql-execute": "sql:SqlExecute",
    "sql-numbers": "sql:SqlNumbers",
    "sql-benchmark": "sql:SqlBenchmark",
    "none": "no_judge:NoJudge",
}
_WORDING = {
    "extra_forbidden": "This kind has no such field",
    "missing": "This is required",
    "string_too_short": "This is required",
    "too_short": "Give at least one",
}
_registered: dict[str, type[Judge]] = {}


def kinds() -> list[str]:
    """The built-in kinds, then those that installed packages and this program add."""
    definable = (kind for kind in _BUILT_IN if kind != "none")
    return [*definable, *sorted({*_installed(), *_registered} - _BUILT_IN.keys())]


def register(cls: type[Judge]) -> type[Judge]:
    """Make a class known, in this process only, by the default of its `kind` field."""
    kind = cls.model_fields["kind"].default
    if not isinstance(kind, str) or not kind:
        raise BadInput(f'{cls.__name__} needs a name for its kind, as in `kind: str = "mine"`.')
    if kind not in _BUILT_IN:
        _registered[kind] = cls
    elif kind_class(kind) is not cls:
        raise BadInput(f"{cls.__name__} needs a kind of its own: '{kind}' is built in.")
    return cls


def kind_class(kind: str) -> type[Judge]:
    if kind in _BUILT_IN:
        found: type[Judge] = resolve_name(f"judges.core.scorers.{_BUILT_IN[kind]}")
        return found
    if kind in _registered:
        return _registered[kind]
    if kind not in _installed():
        raise BadInput(f"There is no kind of judge '{kind}'. The kinds are {', '.join(kinds())}.")
    try:
        found = resolve_name(_installed()[kind])
    except Exception as error:
        raise BadInput(f"The installed kind '{kind}' cannot be loaded: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Judge)):
        raise BadInput(f"The installed kind '{kind}' is not a subclass of Judge.")
    return found


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}


def build(spec: dict[str, Any]) -> Judge:
    """The judge that a spec defines. The members of a cascade or panel must be inline specs."""
    try:
        return validate(spec)
    except ValidationError as error:
        named = f"Judge '{spec['name']}': " if spec.get("name") else ""
        causes = (f"{field}: {cause}" if field else cause for field, cause in problems(error))
        raise BadInput(named + " ".join(causes)) from None


def validate(spec: dict[str, Any]) -> Judge:
    """As `build`, but a field's problems stay a ValidationError, for a form to place."""
    check_size(spec)
    fields = dict(spec)
    if "pass_threshold" in fields and "threshold" not in fields:
        fields["threshold"] = fields.pop("pass_threshold")
    fields["kind"] = _kind_of(fields)
    return kind_class(fields["kind"]).model_validate(fields)


def spec_of(judge: Judge) -> dict[str, Any]:
    """The shortest spec that builds this judge."""
    return {"kind": judge.kind} | judge.model_dump(
        mode="json", exclude_defaults=True, by_alias=True
    )


def problems(error: ValidationError) -> list[tuple[str, str]]:
    """Each problem as a field's path, with items counted from 1, and a sentence."""
    found = []
    details = error.errors()
    # A list whose items were all refused is also reported as empty.
    holders = {detail["loc"][:depth] for detail in details for depth in range(len(detail["loc"]))}
    for detail in details:
        if detail["type"] == "too_short" and detail["loc"] in holders:
            continue
        path = ".".join(str(part + 1) if isinstance(part, int) else part for part in detail["loc"])
        cause = _WORDING.get(detail["type"], detail["msg"].removeprefix("Value error, "))
        found.append((path, cause if cause.endswith((".", "?")) else f"{cause}."))
    return found


def check_size(spec: object) -> None:
    """Refuse a spec past the limits without expanding it: YAML aliases can make one endless."""
    level: list[Any] = [spec]
    seen = 0
    for _ in range(MAX_DEPTH):
        groups = [v.values() if isinstance(v, dict) else v for v in level if _is_group(v)]
        seen += sum(map(len, groups))
        if seen > MAX_VALUES:
            raise BadInput(f"A judge's definition may hold at most {MAX_VALUES:,} values.")
        level = [value for group in groups for value in group]
        if not level:
            return
    raise BadInput(f"A judge's definition may nest at most {MAX_DEPTH} levels deep.")


def _is_group(value: object) -> bool:
    return isinstance(value, dict | list | tuple)


def _kind_of(fields: dict[str, Any]) -> str:
    if fields.get("kind"):
        return str(fields["kind"])
    if ("criteria" in fields) == ("prompt" in fields):
        raise BadInput("A judge needs a `kind`, or else either `criteria` or `prompt`.")
    return "criteria" if "criteria" in fields else "template"

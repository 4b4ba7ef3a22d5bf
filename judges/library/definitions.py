"""A definition names the judges that it is made of; a spec holds them inline.

The registry is imported where it is used, as it loads pydantic, which `report` does without.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import orjson

from judges.core.errors import BadInput

if TYPE_CHECKING:
    from judges.core.judge import Judge

Definition = dict[str, Any]
Finder = Callable[[str], Definition | str]

MAX_STEPS = 100
MAX_NAME = 100
PREFERENCE, DEFAULT_PREFERENCE = "preference", "better"
# The kinds that ask a model about one output, each with its default threshold if it has one.
GRADED_KINDS = {
    "criteria": 0.5,
    "template": 0.5,
    "faithfulness": 1.0,
    "context-relevance": 0.5,
    "context-recall": 1.0,
    "answer-relevance": None,
    "refusal": None,
    "goal-reached": None,
}


def is_preference(definition: Definition) -> bool:
    """Whether it chooses between two outputs, where other judges score one."""
    return definition.get("kind") == PREFERENCE


def members(definition: Definition) -> list[Any]:
    """A cascade's or panel's members, each a name or a definition. Other kinds have none."""
    listed = definition.get("judges") if definition.get("kind") in ("cascade", "panel") else None
    return list(listed) if isinstance(listed, list | tuple) else []


def parts(definition: Definition) -> Iterator[Definition]:
    """The definition, and each one that is written inside it."""
    yield definition
    for member in members(definition):
        if isinstance(member, dict):
            yield from parts(member)


def deciding_steps(spec: Definition) -> Iterator[Definition]:
    """The judges whose verdict becomes this one's unchanged."""
    if spec["kind"] != "cascade":
        yield spec
    elif not spec.get("negate"):
        for member in members(spec):
            yield from deciding_steps(member)


def models_named(definition: Definition) -> set[str]:
    """The models that it and the judges written inside it name for themselves."""
    return {part["model"] for part in parts(definition) if isinstance(part.get("model"), str)}


def uses_grader(spec: Definition) -> bool:
    """Whether it may ask the run's grader. A script's own kind is unknown to other processes."""
    from judges.core import registry

    try:
        return "" in registry.build(spec).most_calls()
    except BadInput:
        return False


def without_file(definition: Definition) -> Definition:
    """The judge's own fields, without the mark that `read_judge_file` may add."""
    return {key: value for key, value in definition.items() if key != "from_file"}


def named(definition: Definition) -> list[str]:
    """The names of the library's judges that it lists as members, inline ones' included."""
    return [m for part in parts(definition) for m in members(part) if isinstance(m, str)]


def inlined(definition: Definition, find: Finder) -> Definition:
    """The spec: each name replaced by the definition that `find` gives for it, at any depth."""
    from judges.core import registry

    registry.check_size(definition)
    steps = 0

    def expand(member: Any, path: list[str]) -> Any:
        nonlocal steps
        if (steps := steps + 1) > MAX_STEPS:
            raise BadInput(f"A judge may be made of at most {MAX_STEPS} others.")
        if isinstance(member, str):
            if member in path:
                raise loop_error([*path[path.index(member) :], member])
            member, path = find(member), [*path, member]
        if isinstance(member, dict) and members(member):
            return member | {"judges": [expand(inner, path) for inner in members(member)]}
        return member

    spec: Definition = expand(definition, [definition.get("name", "")])
    return spec


def loop_error(names: list[str]) -> BadInput:
    return BadInput(f"A judge cannot contain itself: {' → '.join(names)}.")


def canonical(definition: Definition, judge: "Judge") -> Definition:
    """The shortest way to write the definition from which this judge was built."""
    from judges.core import registry

    short = registry.spec_of(judge)
    if written := members(definition):
        pairs = zip(written, getattr(judge, "judges", ()), strict=True)
        short["judges"] = [
            given if isinstance(given, str) else canonical(_as_mapping(given), built)
            for given, built in pairs
        ]
    return short


def check_storable(definition: Definition) -> None:
    """Raise BadInput for a name or a value that a database or a page could not hold."""
    name = definition.get("name", "")
    # Emoji and some scripts need the joiners, which Python counts as unprintable.
    printable = name.replace("\u200c", "").replace("\u200d", "").isprintable()
    if not name or name != name.strip() or not printable or len(name) > MAX_NAME:
        raise BadInput(f"A judge needs a name of one line and at most {MAX_NAME} characters.")
    try:
        text = orjson.dumps(definition)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"Judge '{name}' cannot be stored: {error}.") from None
    if b"\\u0000" in text.replace(b"\\\\", b""):
        raise BadInput(f"Judge '{name}' holds a NUL character.")


def _as_mapping(member: Any) -> Definition:
    return member if isinstance(member, dict) else {}

"""A stand-in model, `scripted:PATH`, that replies from a file and needs no key or network."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.text import open_text

PREFIX = "scripted:"
_CONDITIONS = ("when", "input", "output")


def is_scripted(model: str) -> bool:
    return model.startswith(PREFIX)


def script_path(model: str) -> Path:
    return typed_path(model.removeprefix(PREFIX))


def shown(model: str) -> str:
    """A model's name for any reader: a script's says nothing of the server's folders."""
    is_absolute = model.startswith((f"{PREFIX}/", f"{PREFIX}~"))
    return f"{PREFIX}{Path(model).name}" if is_absolute else model


def meant(typed: str, *offered: str) -> str:
    """The offered model that is `shown` as what a person typed, or else what they typed."""
    return next((model for model in offered if shown(model) == typed), typed)


def checked_script(model: str) -> str:
    """The same model with its path made absolute, for workers. Raises BadInput."""
    path = script_path(model).resolve()
    Script(path)
    return f"{PREFIX}{path}"


@dataclass(frozen=True, slots=True)
class Rule:
    anywhere: tuple[str, ...]
    in_case: tuple[str, ...]
    reply: str


class Script:
    """Rules from a YAML or JSON list, or from JSON Lines. Raises BadInput for a faulty file."""

    def __init__(self, path: Path) -> None:
        rules = [_rule(entry, f"{path}, rule {n}") for n, entry in enumerate(_entries(path), 1)]
        self._rules = sorted(rules, key=lambda rule: -len("".join(rule.anywhere + rule.in_case)))

    def reply(self, messages: list[str]) -> str | None:
        """The reply of the most specific rule that fits.

        The case is the last message: those before it may quote other cases as examples.
        """
        prompt, case = "\n".join(messages), messages[-1]
        for rule in self._rules:
            if all(p in prompt for p in rule.anywhere) and all(p in case for p in rule.in_case):
                return rule.reply
        return None


def _entries(path: Path) -> list[Any]:
    # Late, as every command imports this module and few read YAML.
    from judges.core.yaml_text import load_yaml

    try:
        with open_text(path.open("rb")) as file:
            text = file.read()
    except (OSError, UnicodeError) as error:
        raise BadInput(f"The scripted replies in {path} cannot be read: {error}") from None
    if path.suffix == ".jsonl":
        lines = enumerate(text.split("\n"), 1)
        return [_json(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    documents = load_yaml(text, str(path))
    if len(documents) != 1 or not isinstance(documents[0], list):
        raise BadInput(f"{path} should hold one list of rules, each with a `reply`.")
    return documents[0]


def _json(line: str, place: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{place}: not JSON ({error.msg}).") from None


def _rule(entry: Any, place: str) -> Rule:
    if not isinstance(entry, dict) or "reply" not in entry:
        raise BadInput(f"{place}: a rule needs a `reply`.")
    if unknown := entry.keys() - {"reply", *_CONDITIONS}:
        raise BadInput(f"{place}: `{unknown.pop()}` is none of when, input, output and reply.")
    when, question, output = (_phrases(entry.get(key, [])) for key in _CONDITIONS)
    return Rule(when, question + output, _text(entry["reply"]))


def _phrases(given: Any) -> tuple[str, ...]:
    return tuple(map(_text, given if isinstance(given, list) else [given]))


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str | float) else json.dumps(value, ensure_ascii=False)

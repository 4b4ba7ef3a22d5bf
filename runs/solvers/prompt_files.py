"""Prompts as a command, a script or a request gives them: a file, a dict, a template or a name."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from judges.core.errors import BadInput
from judges.core.paths import typed_path
from judges.core.text import UNKNOWN_ENCODING, open_text
from judges.core.yaml_text import MAX_CHARACTERS, load_yaml
from judges.library.files import file_content
from runs.solvers.prompts import NamedPrompt, PromptChoice, checked

_STRUCTURED = (".yaml", ".yml", ".json")
_PLAIN = (".txt", ".md", ".prompt")
# What other tools call the same fields.
_OTHER_NAMES = {
    "prompt": "template",
    "user": "template",
    "system_prompt": "system",
    "params": "parameters",
}


def prompt_from(given: Any, *, may_read_files: bool) -> PromptChoice:
    """Text with a brace is a template. Other text, if it names no file, is a stored prompt's."""
    if isinstance(given, Mapping):
        return _defined(given)
    if isinstance(given, str) and "{" in given:
        return checked({"template": given})
    if isinstance(given, str | Path) and may_read_files:
        path = typed_path(given)
        is_there = path.exists() and not path.is_dir()
        if is_there or isinstance(given, Path) or path.suffix.lower() in _STRUCTURED + _PLAIN:
            return _read(path)
    if not (given and isinstance(given, PromptChoice)):
        raise BadInput("A prompt is a file, a stored prompt's name, a template or its fields.")
    return given


def _read(path: Path) -> PromptChoice:
    content = file_content(path)
    if len(content) > MAX_CHARACTERS:
        raise BadInput(f"{path} is longer than {MAX_CHARACTERS:,} characters.")
    if path.suffix.lower() in _STRUCTURED:
        documents = load_yaml(content, str(path))
        if len(documents) != 1 or not isinstance(fields := documents[0], dict):
            raise BadInput(f"{path} should hold a template and, if wanted, system and parameters.")
    else:
        try:
            fields = {"template": open_text(io.BytesIO(content)).read()}
        except UnicodeError:
            raise BadInput(f"{path}: {UNKNOWN_ENCODING}") from None
        if "\0" in fields["template"]:
            raise BadInput(f"{path} is not text.")
    # An editor, or YAML's `|`, ends the text with a line break that its author did not mean.
    fields = {
        key: text.rstrip("\n") if isinstance(text, str) else text for key, text in fields.items()
    }
    return _defined(fields | {"name": fields.get("name") or path.stem}, str(path))


def _defined(given: Mapping[str, Any], source: str = "") -> PromptChoice:
    """With a name it is stored. With none, only its run keeps it."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if (field := _OTHER_NAMES.get(key, key)) in fields:
            raise BadInput(f"{source or 'The prompt'} gives its {field} twice.")
        if value is not None:
            fields[field] = value
    name = fields.pop("name", "")
    if not isinstance(name, str | int | float):
        raise BadInput(f"{source or 'The prompt'} needs text as its name.")
    spec = checked(fields, source)
    return NamedPrompt(str(name), spec) if name != "" else spec

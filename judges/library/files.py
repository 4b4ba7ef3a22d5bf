"""Judges as YAML (or JSON): one definition, a list of them, or several documents."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from judges.core import registry
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.yaml_text import MAX_CHARACTERS, dump_yaml, load_yaml
from judges.library import definitions
from judges.library.definitions import Definition


def read_definitions(path: Path) -> list[Definition]:
    return parse_definitions(file_content(path), str(path))


def file_content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def parse_definitions(content: str | bytes, source: str, **if_nameless: str) -> list[Definition]:
    """A lone definition with no name is named after its file, and given `if_nameless`."""
    documents = load_yaml(content, source)
    listed = [d for group in documents for d in (group if isinstance(group, list) else [group])]
    if not listed or not all(isinstance(definition, dict) for definition in listed):
        raise BadInput(f"{source} should hold a judge's fields, or a list of judges.")
    if len(listed) == 1 and not listed[0].get("name"):
        listed[0] |= {"name": Path(source).stem, **if_nameless}
    seen = set()
    for number, definition in enumerate(listed, 1):
        registry.check_size(definition)
        if not isinstance(name := definition.get("name"), str):
            raise BadInput(f"{source}: judge {number} needs a name, as text.")
        if name in seen:
            raise BadInput(f"{source} defines '{name}' twice.")
        seen.add(name)
    return listed


def judge_named(choice: Any) -> Any:
    """A file's definition if this names a file; anything else as it is."""
    is_file = isinstance(choice, Path | str) and Path(choice).suffix in (".yaml", ".yml", ".json")
    return read_judge_file(choice) if is_file else choice


def read_judge_file(path: str | Path) -> Definition:
    """The one judge that a file is for, with any members that the file defines put inline.

    If the file gives it no name, `from_file` tells it from the judges of files with the same name.
    """
    place = digest(Path(path).resolve().as_uri())
    found = parse_definitions(file_content(Path(path)), str(path), from_file=place)
    listed = {definition["name"]: definition for definition in found}
    members_first(list(listed.values()))
    check_fields(listed.values(), path)
    used = {name for definition in listed.values() for name in definitions.named(definition)}
    first, *others = [name for name in listed if name not in used]
    if others:
        raise BadInput(
            f"{path} holds several judges ({', '.join([first, *others])}). Import it with "
            "`evalsite import`, then name the ones that you want."
        )
    return definitions.inlined(listed[first], lambda name: listed.get(name, name))


def check_fields(listed: Iterable[Definition], path: str | Path) -> None:
    """Refuse, in the file's name, what is wrong in any library: another may have more kinds."""
    for part in (part for definition in listed for part in definitions.parts(definition)):
        if not definitions.members(part) and part.get("kind") in (None, *registry.kinds()):
            try:
                registry.build(definitions.without_file(part))
            except BadInput as error:
                raise BadInput(f"{path}: {error}") from None


def members_first(listed: list[Definition]) -> list[Definition]:
    by_name = {definition["name"]: definition for definition in listed}
    graph = {name: definitions.named(definition) for name, definition in by_name.items()}
    try:
        return [by_name[name] for name in TopologicalSorter(graph).static_order() if name in graph]
    except CycleError as error:
        raise definitions.loop_error(error.args[1][::-1]) from None


def as_yaml(definition: Definition) -> str:
    return dump_yaml(_ordered(definition))


def export_yaml(listed: list[Definition]) -> str:
    return "---\n".join(map(as_yaml, listed))


def _ordered(definition: Definition) -> Definition:
    """The definition with its fields in their usual order, which PostgreSQL does not keep."""
    known = definition.get("kind") in registry.kinds()
    fields = registry.kind_class(definition["kind"]).model_fields if known else {}
    order = ["name", "kind", *(field.alias or name for name, field in fields.items())]
    return {key: definition[key] for key in order if key in definition} | definition

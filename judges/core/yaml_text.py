"""YAML in which text stays text: `no`, `007`, `1.50` and `2024-01-01` are read as written."""

import io
import re
from typing import Any

import yaml
from yaml.parser import ParserError
from yaml.reader import ReaderError
from yaml.scanner import ScannerError

from judges.core.errors import BadInput
from judges.core.text import UNKNOWN_ENCODING, open_text, unfenced

MAX_CHARACTERS = 2_000_000

_CORE = "tag:yaml.org,2002:"


class _Decimal(float):
    """A number whose `str` is as it was written, in case text was meant."""

    def __init__(self, written: str) -> None:
        self._written = written

    def __str__(self) -> str:
        return self._written


class _Loader(yaml.SafeLoader):
    """Gives a plain scalar a type only if that can be turned back into the same text."""

    def construct_lossless(self, node: yaml.ScalarNode) -> Any:
        try:
            if node.tag == _CORE + "float":
                return _Decimal(node.value)
            value = yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        except ValueError:
            return node.value
        exact = isinstance(value, int) and str(value).lower() == node.value
        return value if exact else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                problem = "a value that starts with a brace needs quotes around it"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is repeated", key.start_mark)
            seen.add(key.value)
            # Every key is text, `<<` included: merges can be nested to fill all memory.
            key.tag = _CORE + "str"
        return super().construct_mapping(node, deep)


for _type in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(_CORE + _type, _Loader.construct_lossless)
_Loader.add_constructor(_CORE + "value", lambda _, node: node.value)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(_CORE + "str", text, "|" if "\n" in text else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)

# JSON's 1e-9 is text to YAML 1.1.
_EXPONENT = re.compile(r"-?[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]{1,2}$")
for _class in (_Loader, _Dumper):
    _class.add_implicit_resolver(_CORE + "float", _EXPONENT, list("-0123456789"))


def load_yaml(text: str | bytes, source: str) -> list[Any]:
    """The documents in the text, or in a file's bytes. `source` names it."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"{source} is longer than {MAX_CHARACTERS:,} characters.")
    try:
        file = open_text(io.BytesIO(text)) if isinstance(text, bytes) else io.StringIO(text)
        return [each for each in yaml.load_all(unfenced(file).read(), _Loader) if each is not None]
    except UnicodeError:
        raise BadInput(f"{source}: {UNKNOWN_ENCODING}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{source}{line}: {error.problem}.{hint(error)}") from None
    except ReaderError as error:
        place = f"position {error.position}: {error.reason}"
        raise BadInput(f"{source} is not text ({place}).") from None
    except RecursionError:
        raise BadInput(f"{source} is nested too deeply.") from None


def hint(error: yaml.MarkedYAMLError) -> str:
    """The usual causes of a syntax error, which PyYAML's own words do not name."""
    if not isinstance(error, ScannerError | ParserError):
        return ""
    return (
        " Use ordinary spaces, not tabs or no-break spaces; leave out Markdown fences; and quote"
        " text that holds ': ' or starts with a sign."
    )


def dump_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=96)

"""The parts of a stored CREATE statement that an engine's catalogue gives only as text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

LEXEME = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|\w+|\S""",
    re.DOTALL,
)
_VALUE = re.compile(r"('[^']*'|\"[^\"]*\")|\bVALUE\b", re.IGNORECASE)
_RANGE = re.compile(r"(.+) AND \((.+?) >= (.+)\) AND \(\2 < (.+)\)")


@dataclass
class Clauses:
    """`checks` also ties each generated column to its expression."""

    collations: dict[str, str] = field(default_factory=dict)
    checks: list[str] = field(default_factory=list)


def table_clauses(ddl: str, quote: Callable[[str], str]) -> Clauses:
    """Collations are keyed by the column's name in lower case."""
    clauses = Clauses()
    if not re.search(r"\b(check|collate|as)\b", ddl, re.IGNORECASE):
        return clauses
    body = next((item for item in _items(ddl) if item.startswith("(")), "()")
    column = previous = ""
    for item in _items(body[1:-1]):
        if item == ",":
            column = ""
        elif not column:
            column = _unquoted(item)
        elif previous == "collate":
            clauses.collations[column.lower()] = _unquoted(item)
        elif previous == "check" and item.startswith("("):
            clauses.checks.append(item[1:-1].strip())
        elif previous == "as" and item.startswith("("):
            clauses.checks.append(formula_check(quote(column), item))
        previous = item.lower()
    return clauses


def formula_check(name: str, formula: str) -> str:
    """The condition that a generated column meets."""
    return f"coalesce({name} = {formula}, {name} IS NULL AND {formula} IS NULL)"


def domain_check(column: str, check: str) -> str:
    """A domain's condition, for one of its columns."""
    return _VALUE.sub(lambda found: found[1] or column, check)


def list_check(key: str, values: str) -> str:
    """The condition that a partition's key is among its values, of which NULL may be one."""
    if "NULL" in map(str.upper, _items(values)):
        return f"({key}) IS NULL OR coalesce(({key}) IN ({values}), FALSE)"
    return f"({key}) IS NOT NULL AND ({key}) IN ({values})"


def any_partition_check(bounds: Sequence[str]) -> str:
    """The condition that one of these partitions takes a row. Ranges that meet are joined."""
    found = {each: _RANGE.fullmatch(each) for each in bounds}
    either = [each for each in found if not found[each]]
    ends = {each.group(1, 2, 3): each[4] for each in found.values() if each}
    inner = {(start, key, high) for (start, key, _), high in ends.items()}
    for start, key, low in [each for each in ends if each not in inner]:
        high = low
        while (start, key, high) in ends:
            high = ends.pop((start, key, high))
        either.append(f"{start} AND ({key} >= {low}) AND ({key} < {high})")
    return " OR ".join(f"({each})" for each in either)


def mysql_partitions_check(method: str, key: str, bounds: Sequence[str]) -> str:
    """The condition that one of a table's partitions takes a row. Empty if they may take any."""
    if any(bound in ("", "DEFAULT") or mentions(bound, "MAXVALUE") for bound in bounds or [""]):
        return ""
    if method.startswith("RANGE"):
        return f"({key}) < ({bounds[-1]})"
    values = ", ".join(bounds)
    return f"({key}) IN ({values})" if "," in _items(key) else list_check(key, values)


def view_query(ddl: str) -> str:
    """The query of a CREATE VIEW, under the column names that the view gives it."""
    keyword = next(match for match in LEXEME.finditer(ddl) if match[0].lower() == "as")
    *_, names = _items(ddl[: keyword.start()])
    query = ddl[keyword.end() :].strip().removesuffix(";")
    if names.startswith("("):
        return f"WITH named{names} AS ({query}\n) SELECT * FROM named"
    return query


def _items(text: str) -> Iterator[str]:
    """Words, signs, quoted names and whole parenthesised groups, without comments."""
    level = start = 0
    for match in LEXEME.finditer(text):
        lexeme = match[0]
        if lexeme == "(":
            start = start if level else match.start()
            level += 1
        elif lexeme == ")" and level:
            level -= 1
            if not level:
                yield text[start : match.end()]
        elif not level and not lexeme.startswith(("--", "/*")):
            yield lexeme


def _unquoted(name: str) -> str:
    return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in "\"'`[" else name


def mentions(text: str, name: str) -> bool:
    """Whether the name stands in the text, in any case, and not as part of a longer word."""
    name, text = name.lower(), text.lower()
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))

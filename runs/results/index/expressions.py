"""Expressions that must mean the same on SQLite and on PostgreSQL."""

import re
from typing import Any

from django.db.models import BooleanField, Expression, F, Func, Q, TextField, Value
from django.db.models.functions import Cast, Coalesce, NullIf

from runs.suites.bulk import as_json

DATABASE = "database"


class MetadataText(Func):
    """A field of a JSON column as text, and empty where it is absent.

    Django's own key lookups take a name such as `2024` for a place in a list.
    """

    output_field = TextField()

    def __init__(self, column: str, name: str) -> None:
        super().__init__(F(column))
        self.name = name

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        text = "IIF(f.type IN ('true', 'false'), f.type, CAST(f.value AS TEXT))"
        found = f"SELECT {text} FROM json_each({column}) f WHERE f.key = %s"
        return f"COALESCE(({found}), '')", [self.name]

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        return f"COALESCE({column} ->> %s::text, '')", [self.name]


def case_field(name: str, through: str = "") -> Func:
    """A case's metadata field, or its database. `through` is the path to the case, as `case__`."""
    text = MetadataText(f"{through}metadata", name)
    if name != DATABASE:
        return text
    return Coalesce(NullIf(through + DATABASE, Value("")), text, output_field=TextField())


class Contains(Func):
    """Whether a column holds this text, in any letter case."""

    output_field = BooleanField()

    def __init__(self, column: str | Expression, text: str) -> None:
        super().__init__(column)
        self.text = text

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        if self.text.isascii():
            return f"{column} LIKE %s ESCAPE '\\'", [
                f"%{connection.ops.prep_for_like_query(self.text)}%"
            ]
        # LIKE ignores the case of ASCII letters only, and GLOB is slow if it opens with a choice.
        rest = "".join(_glob(_cases(letter)) for letter in self.text[1:])
        patterns = [f"*{_glob(first)}{rest}*" for first in _cases(self.text[0])]
        return f"({' OR '.join(f'{column} GLOB %s' for _ in patterns)})", patterns

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        # This folds only ASCII letters, in a third of the time that a regular expression takes.
        holds = f'strpos(lower({column} COLLATE "C"), %s) > 0'
        plain = "".join(c if c.isascii() or len(_cases(c)) == 1 else "\0" for c in self.text)
        longest = max(plain.encode().lower().decode().split("\0"), key=len)
        if plain == self.text:
            return holds, [longest]
        matches, pattern = f"{column} ~* %s", re.escape(self.text)
        if len(longest) < 2:
            return matches, [pattern]
        return f"CASE WHEN {holds} THEN {matches} ELSE false END", [longest, pattern]


def case_contains(text: str, through: str = "") -> Q:
    """Whether this is a case's id, or is in its input or its expected answer."""
    expected = Contains(Cast(f"{through}expected", TextField()), as_json(text)[1:-1])
    return Q((f"{through}key", text)) | Q(Contains(f"{through}input", text)) | Q(expected)


def _cases(letter: str) -> str:
    return "".join({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1})


def _glob(letters: str) -> str:
    """The pattern for any one of these."""
    return f"[{letters}]" if len(letters) > 1 or letters in "*?[" else letters

"""The numbers that a script's own engine would give to rows inserted without one."""

import re
from collections.abc import Callable, Sequence
from itertools import count

from sqlglot import exp

from judges.core.sql.dialects import DdlRules
from judges.core.sql.errors import Untranslatable
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.reading.drafts import Draft, DraftColumn
from judges.core.sql.schema.reading.statements import Words

_LARGEST = 2**63 - 1
# What makes a sequence go on from somewhere other than 1.
_MOVES = re.compile(
    r"\bsetval\b(?![^,]*,\s*1\s*,\s*false)|\b(re)?start\s+(with\s+)?(?!1\b)\d", re.IGNORECASE
)
_SEQUENCE = re.compile(r"nextval\W+(?:\w+\W*\.\W*)?(\w+)", re.IGNORECASE)


class Numbering:
    """Keeps a DuckDB sequence for each numbered column. `execute` runs a statement."""

    def __init__(self, rules: DdlRules, execute: Callable[[str], None]) -> None:
        self._rules, self._execute = rules, execute
        self._names = map("numbers_{}".format, count())
        self._sequences: dict[DraftColumn, str] = {}
        # The columns whose latest rows came with numbers of their own.
        self._given: set[DraftColumn] = set()
        self._moves: list[str] = []

    def default(self, column: DraftColumn) -> str:
        if column not in self._sequences:
            self._sequences[column] = name = next(self._names)
            self._execute(
                f"CREATE SEQUENCE {name} START {column.first_number} INCREMENT {column.step} "
                f"MINVALUE {-_LARGEST} MAXVALUE {_LARGEST}"
            )
        return f"nextval('{self._sequences[column]}')"

    def follow(self, statement: Words) -> None:
        """Remember a statement that moves a sequence. Reads it to its end."""
        may_move = any(map(statement.has, ("SEQUENCE", "SETVAL", "RESTART")))
        if may_move and _MOVES.search(text := statement.rest()):
            self._moves.append(text)

    def prepare(
        self,
        draft: Draft,
        column: DraftColumn,
        cells: Sequence[exp.Expr] | None,
        highest: Callable[[], int],
    ) -> None:
        """Before an INSERT. `cells` are its VALUES for the column, or None if it omits that."""
        blank = [cell for cell in cells or () if self._is_blank(cell)]
        if cells is not None and not blank:
            self._given.add(column)
            return
        follows = self._rules.numbers_follow_highest
        if (follows and len(blank) < len(cells or ())) or self._is_moved(draft, column):
            raise Untranslatable(
                f"the numbers that it gives {column.name} cannot be told. Write them out"
            )
        for cell in blank:
            cell.replace(exp.var("DEFAULT"))
        if follows and (column in self._given or draft.next_number):
            after = highest() + column.step
            column.first_number = max(column.first_number, draft.next_number, after)
            draft.next_number = 0
            self._given.discard(column)
            self._sequences.pop(column, None)

    def _is_blank(self, cell: exp.Expr) -> bool:
        """MySQL numbers a row for NULL as for DEFAULT."""
        if isinstance(cell, exp.Null):
            return self._rules.mysql_scripts
        return not isinstance(cell, exp.Literal) and cell.name.upper() == "DEFAULT"

    def _is_moved(self, draft: Draft, column: DraftColumn) -> bool:
        table, named = draft.place.name, _SEQUENCE.search(column.default)
        sequence = named[1] if named else f"{table}_{column.name}_seq"
        return any(
            mentions(text, sequence) or (mentions(text, table) and mentions(text, column.name))
            for text in self._moves
        )
